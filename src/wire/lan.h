/* The datagrams of a search on the LAN. Without the code they show that a search goes on, and for which room id. */
#pragma once

#include "base/keys.h"

/* Searches and answers are all this long, so that an answer is never larger than what asked for it. */
#define PH_LAN_DATAGRAM_BYTES 320
#define PH_LAN_NONCE_BYTES 24
#define PH_LAN_SERVER_BYTES 256

typedef enum { PH_LAN_UNRELATED, PH_LAN_WRONG_KEY, PH_LAN_MATCH } ph_lan_verdict;

/* A member's own UDP socket, at the address that sends this. A port of 0 is no card. */
typedef struct {
    ph_node_id node;
    uint16_t port;
} ph_lan_card;

/* A member's card; else a server's name; or, where that is empty too, a server's port at the address that answers. */
typedef struct {
    uint16_t port;
    char server[PH_LAN_SERVER_BYTES];
    ph_lan_card card;
} ph_lan_place;

/* A nonce goes with one card only. */
void ph_lan_search_put(uint8_t out[PH_LAN_DATAGRAM_BYTES], const uint8_t nonce[PH_LAN_NONCE_BYTES], const char *room_id,
                       const uint8_t key[32], const ph_lan_card *card);
/* Fills `nonce` unless the datagram is unrelated, and `card` with none unless it matches and has one. */
ph_lan_verdict ph_lan_search_parse(ph_bytes datagram, const char *room_id, const uint8_t key[32],
                                   uint8_t nonce[PH_LAN_NONCE_BYTES], ph_lan_card *card);

/* With no `place`, the answer says that the search had the wrong key. */
void ph_lan_answer_put(uint8_t out[PH_LAN_DATAGRAM_BYTES], const uint8_t nonce[PH_LAN_NONCE_BYTES],
                       const uint8_t key[32], const ph_lan_place *place);
ph_lan_verdict ph_lan_answer_parse(ph_bytes datagram, const uint8_t nonce[PH_LAN_NONCE_BYTES], const uint8_t key[32],
                                   ph_lan_place *place);
