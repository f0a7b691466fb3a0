#include "wire/carrier.h"

#include <sodium.h>

enum { CHALLENGE = 0xa7, ANSWER = 0xa8, NONCE_BYTES = 12, TAG_BYTES = 16, EPHEMERAL_BYTES = 44, PREFIX_BYTES = 12 };

static const uint8_t x25519_prefix[PREFIX_BYTES] = {0x30, 0x2a, 0x30, 0x05, 0x06, 0x03,
                                                    0x2b, 0x65, 0x6e, 0x03, 0x21, 0x00};

void ph_challenge_put(ph_buf *out, const uint8_t challenge[PH_CHALLENGE_BYTES]) {
    ph_buf_put_be(out, 1, CHALLENGE);
    ph_buf_put(out, challenge, PH_CHALLENGE_BYTES);
}

const uint8_t *ph_challenge_parse(ph_bytes record) {
    return record.len == 1 + PH_CHALLENGE_BYTES && record.data[0] == CHALLENGE ? record.data + 1 : NULL;
}

static ph_buf signed_part(const uint8_t *challenge, const ph_node_id *id, ph_bytes route, ph_bytes key) {
    ph_buf part = {0};
    ph_buf_put(&part, challenge, PH_CHALLENGE_BYTES);
    ph_buf_put(&part, id, sizeof *id);
    ph_buf_put(&part, route.data, route.len);
    ph_buf_put(&part, key.data, key.len);
    return part;
}

void ph_answer_put(ph_buf *out, const uint8_t challenge[PH_CHALLENGE_BYTES], const ph_node_id *id, ph_bytes route,
                   const ph_keypair *keypair) {
    uint8_t spki[PH_SPKI_BYTES], signature[PH_SIGNATURE_BYTES];
    ph_bytes key = ph_key_spki(spki, keypair->public_key);
    ph_buf part = signed_part(challenge, id, route, key);
    ph_sign(signature, ph_buf_bytes(&part), keypair);
    ph_buf_free(&part);
    ph_buf_put_be(out, 1, ANSWER);
    ph_buf_put(out, id, sizeof *id);
    ph_buf_put_sized(out, 2, route);
    ph_buf_put_sized(out, 2, key);
    ph_buf_put_sized(out, 2, (ph_bytes){signature, sizeof signature});
}

bool ph_answer_parse(ph_bytes record, const uint8_t challenge[PH_CHALLENGE_BYTES], ph_answer *answer) {
    ph_reader reader = ph_reader_of(record.data, record.len);
    bool is_answer = ph_read_be(&reader, 1) == ANSWER;
    ph_read_into(&reader, &answer->id, sizeof answer->id);
    answer->route = ph_read_sized(&reader, 2);
    ph_bytes key = ph_read_sized(&reader, 2), signature = ph_read_sized(&reader, 2);
    answer->key = ph_key_raw(key);
    ph_buf part = signed_part(challenge, &answer->id, answer->route, key);
    bool holds =
        is_answer && !reader.failed && !reader.len && ph_signature_holds(signature, ph_buf_bytes(&part), answer->key);
    ph_buf_free(&part);
    return holds;
}

static void own_ephemeral(const ph_circuit *circuit, uint8_t out[EPHEMERAL_BYTES]) {
    memcpy(out, x25519_prefix, PREFIX_BYTES);
    crypto_scalarmult_base(out + PREFIX_BYTES, circuit->secret);
}

void ph_circuit_put_hello(ph_buf *out, const ph_circuit *circuit, const ph_keypair *keypair) {
    uint8_t spki[PH_SPKI_BYTES], ephemeral[EPHEMERAL_BYTES], signature[PH_SIGNATURE_BYTES];
    own_ephemeral(circuit, ephemeral);
    ph_sign(signature, (ph_bytes){ephemeral, sizeof ephemeral}, keypair);
    ph_buf_put_sized(out, 4, ph_key_spki(spki, keypair->public_key));
    ph_buf_put_sized(out, 4, (ph_bytes){ephemeral, sizeof ephemeral});
    ph_buf_put_sized(out, 4, (ph_bytes){signature, sizeof signature});
}

const uint8_t *ph_circuit_take_hello(ph_circuit *circuit, ph_bytes record) {
    ph_reader reader = ph_reader_of(record.data, record.len);
    const uint8_t *key = ph_key_raw(ph_read_sized(&reader, 4));
    ph_bytes theirs = ph_read_sized(&reader, 4), signature = ph_read_sized(&reader, 4);
    uint8_t ours[EPHEMERAL_BYTES], material[32 + 2 * EPHEMERAL_BYTES];
    own_ephemeral(circuit, ours);
    if (theirs.len != EPHEMERAL_BYTES || memcmp(theirs.data, x25519_prefix, PREFIX_BYTES) != 0 ||
        memcmp(theirs.data, ours, sizeof ours) == 0 || !ph_signature_holds(signature, theirs, key) ||
        crypto_scalarmult(material, circuit->secret, theirs.data + PREFIX_BYTES) != 0)
        return NULL;
    bool ours_first = memcmp(ours, theirs.data, sizeof ours) < 0;
    memcpy(material + 32, ours_first ? ours : theirs.data, EPHEMERAL_BYTES);
    memcpy(material + 32 + EPHEMERAL_BYTES, ours_first ? theirs.data : ours, EPHEMERAL_BYTES);
    ph_sha256(circuit->key, material, sizeof material);
    sodium_memzero(material, sizeof material);
    /* Each side's nonces start with its ephemeral key, so two Portholes know the other's before the first message. */
    memcpy(circuit->prefix, ours + PREFIX_BYTES, sizeof circuit->prefix);
    memcpy(circuit->their_prefix, theirs.data + PREFIX_BYTES, sizeof circuit->their_prefix);
    return gnutls_aead_cipher_init(&circuit->cipher, GNUTLS_CIPHER_AES_256_GCM,
                                   &(gnutls_datum_t){circuit->key, sizeof circuit->key}) == 0
               ? key
               : NULL;
}

void ph_circuit_seal(ph_circuit *circuit, ph_bytes frame, ph_buf *out) {
    size_t len = frame.len + TAG_BYTES;
    uint8_t *nonce = ph_buf_reserve(out, NONCE_BYTES + len);
    memcpy(nonce, circuit->prefix, sizeof circuit->prefix);
    ph_store_be(nonce + sizeof circuit->prefix, 4, circuit->sent++);
    if (gnutls_aead_cipher_encrypt(circuit->cipher, nonce, NONCE_BYTES, NULL, 0, TAG_BYTES, frame.data, frame.len,
                                   nonce + NONCE_BYTES, &len) == 0)
        out->len += NONCE_BYTES + len;
}

static bool insert(uint64_t *table, size_t capacity, uint64_t value) {
    size_t at = value % capacity;
    while (table[at] && table[at] != value)
        at = (at + 1) % capacity;
    bool is_new = !table[at];
    table[at] = value;
    return is_new;
}

static bool is_first_sight(ph_circuit *circuit, const uint8_t *nonce) {
    if (2 * (size_t)circuit->received >= circuit->seen_capacity) {
        size_t capacity = PH_MAX(2 * circuit->seen_capacity, 64);
        uint64_t *table = ph_alloc(capacity * sizeof *table);
        for (size_t i = 0; i < circuit->seen_capacity; i++)
            if (circuit->seen[i])
                insert(table, capacity, circuit->seen[i]);
        free(circuit->seen);
        circuit->seen = table;
        circuit->seen_capacity = capacity;
    }
    uint8_t hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, nonce, NONCE_BYTES, circuit->secret);
    return insert(circuit->seen, circuit->seen_capacity, ph_load_be(hash, sizeof hash) | 1ULL << 63);
}

bool ph_circuit_open(ph_circuit *circuit, ph_bytes message, ph_buf *out) {
    if (message.len <= PH_CIRCUIT_OVERHEAD_BYTES || circuit->received == PH_CIRCUIT_MAX_MESSAGES ||
        memcmp(message.data, circuit->prefix, sizeof circuit->prefix) == 0)
        return false;
    bool counts = memcmp(message.data, circuit->their_prefix, sizeof circuit->their_prefix) == 0;
    if (counts ? ph_load_be(message.data + sizeof circuit->their_prefix, 4) != circuit->received
               : !is_first_sight(circuit, message.data))
        return false;
    size_t len = message.len - NONCE_BYTES;
    circuit->received++;
    if (gnutls_aead_cipher_decrypt(circuit->cipher, message.data, NONCE_BYTES, NULL, 0, TAG_BYTES,
                                   message.data + NONCE_BYTES, len, ph_buf_reserve(out, len), &len) != 0)
        return false;
    out->len += len;
    return true;
}

void ph_circuit_free(ph_circuit *circuit) {
    if (circuit->cipher)
        gnutls_aead_cipher_deinit(circuit->cipher);
    free(circuit->seen);
    sodium_memzero(circuit, sizeof *circuit);
}
