#include "wire/lan.h"

#include <sodium.h>

#define MAGIC "\xf7PHL\x01"
enum { SEARCH = 1, FOUND, WRONG_KEY, MEMBER };
enum {
    TYPE_AT = sizeof MAGIC - 1,
    NONCE_AT = TYPE_AT + 1,
    BODY_AT = NONCE_AT + PH_LAN_NONCE_BYTES,
    TAG_BYTES = 16,
    SALT_BYTES = 8,
    CARD_AT = BODY_AT + 2 * TAG_BYTES,
    CARD_BYTES = 2 + PH_NODE_ID_BYTES,
    PLACE_BYTES = 2 + PH_LAN_SERVER_BYTES,
};
_Static_assert(BODY_AT + SALT_BYTES + crypto_secretbox_MACBYTES + PLACE_BYTES <= PH_LAN_DATAGRAM_BYTES, "fits");

static void put_header(uint8_t *out, uint8_t type, const uint8_t *nonce) {
    memset(out, 0, PH_LAN_DATAGRAM_BYTES);
    memcpy(out, MAGIC, TYPE_AT);
    out[TYPE_AT] = type;
    memcpy(out + NONCE_AT, nonce, PH_LAN_NONCE_BYTES);
}

static uint8_t type_of(ph_bytes datagram) {
    return datagram.len >= PH_LAN_DATAGRAM_BYTES && memcmp(datagram.data, MAGIC, TYPE_AT) == 0 ? datagram.data[TYPE_AT]
                                                                                               : 0;
}

static void put_card(uint8_t out[CARD_BYTES], const ph_lan_card *card) {
    ph_store_be(out, 2, card->port);
    memcpy(out + 2, &card->node, sizeof card->node);
}

static ph_lan_card card_of(const uint8_t in[CARD_BYTES]) {
    ph_lan_card card = {.port = (uint16_t)ph_load_be(in, 2)};
    memcpy(&card.node, in + 2, sizeof card.node);
    return card;
}

static void put_question(uint8_t *out, const uint8_t *nonce, const char *room_id, const uint8_t key[32]) {
    put_header(out, SEARCH, nonce);
    crypto_generichash(out + BODY_AT, TAG_BYTES, (const uint8_t *)room_id, strlen(room_id), nonce, PH_LAN_NONCE_BYTES);
    crypto_generichash(out + BODY_AT + TAG_BYTES, TAG_BYTES, out, BODY_AT + TAG_BYTES, key, 32);
}

void ph_lan_search_put(uint8_t out[PH_LAN_DATAGRAM_BYTES], const uint8_t nonce[PH_LAN_NONCE_BYTES], const char *room_id,
                       const uint8_t key[32], const ph_lan_card *card) {
    uint8_t plain[CARD_BYTES], sealing[32];
    put_question(out, nonce, room_id, key);
    put_card(plain, card);
    crypto_generichash(sealing, sizeof sealing, out, CARD_AT, key, 32);
    crypto_secretbox_easy(out + CARD_AT, plain, sizeof plain, nonce, sealing);
}

ph_lan_verdict ph_lan_search_parse(ph_bytes datagram, const char *room_id, const uint8_t key[32],
                                   uint8_t nonce[PH_LAN_NONCE_BYTES], ph_lan_card *card) {
    *card = (ph_lan_card){0};
    if (type_of(datagram) != SEARCH)
        return PH_LAN_UNRELATED;
    uint8_t expected[PH_LAN_DATAGRAM_BYTES], plain[CARD_BYTES], sealing[32];
    memcpy(nonce, datagram.data + NONCE_AT, PH_LAN_NONCE_BYTES);
    put_question(expected, nonce, room_id, key);
    if (memcmp(datagram.data + BODY_AT, expected + BODY_AT, TAG_BYTES) != 0)
        return PH_LAN_UNRELATED;
    if (sodium_memcmp(datagram.data, expected, CARD_AT) != 0)
        return PH_LAN_WRONG_KEY;
    crypto_generichash(sealing, sizeof sealing, expected, CARD_AT, key, 32);
    if (!crypto_secretbox_open_easy(plain, datagram.data + CARD_AT, crypto_secretbox_MACBYTES + sizeof plain, nonce,
                                    sealing))
        *card = card_of(plain);
    return PH_LAN_MATCH;
}

/* Several members answer one search, so each salts the key that seals its answer. */
static void answer_key(uint8_t out[32], const uint8_t *answer, const uint8_t key[32]) {
    crypto_generichash(out, 32, answer, BODY_AT + SALT_BYTES, key, 32);
}

void ph_lan_answer_put(uint8_t out[PH_LAN_DATAGRAM_BYTES], const uint8_t nonce[PH_LAN_NONCE_BYTES],
                       const uint8_t key[32], const ph_lan_place *place) {
    put_header(out, !place ? WRONG_KEY : place->card.port ? MEMBER : FOUND, nonce);
    if (!place)
        return;
    uint8_t plain[PLACE_BYTES] = {0}, sealing[32];
    ph_store_be(plain, 2, place->port);
    memcpy(plain + 2, place->server, strnlen(place->server, PH_LAN_SERVER_BYTES - 1));
    if (place->card.port)
        put_card(plain, &place->card);
    randombytes_buf(out + BODY_AT, SALT_BYTES);
    answer_key(sealing, out, key);
    crypto_secretbox_easy(out + BODY_AT + SALT_BYTES, plain, sizeof plain, nonce, sealing);
}

ph_lan_verdict ph_lan_answer_parse(ph_bytes datagram, const uint8_t nonce[PH_LAN_NONCE_BYTES], const uint8_t key[32],
                                   ph_lan_place *place) {
    uint8_t type = type_of(datagram), plain[PLACE_BYTES], sealing[32];
    if (type < FOUND || type > MEMBER || memcmp(datagram.data + NONCE_AT, nonce, PH_LAN_NONCE_BYTES) != 0)
        return PH_LAN_UNRELATED;
    if (type == WRONG_KEY)
        return PH_LAN_WRONG_KEY;
    answer_key(sealing, datagram.data, key);
    if (crypto_secretbox_open_easy(plain, datagram.data + BODY_AT + SALT_BYTES,
                                   crypto_secretbox_MACBYTES + sizeof plain, nonce, sealing))
        return PH_LAN_UNRELATED;
    if (type == MEMBER) {
        *place = (ph_lan_place){.card = card_of(plain)};
        return PH_LAN_MATCH;
    }
    *place = (ph_lan_place){.port = (uint16_t)ph_load_be(plain, 2)};
    memcpy(place->server, plain + 2, PH_LAN_SERVER_BYTES - 1);
    return PH_LAN_MATCH;
}
