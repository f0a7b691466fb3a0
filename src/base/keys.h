/* Hashes, Ed25519 keys and the node ids that follow from them. */
#pragma once

#include "base/bytes.h"

#define PH_HASH_BYTES 32
#define PH_KEY_BYTES 32
#define PH_SIGNATURE_BYTES 64
#define PH_NODE_ID_BYTES 16
#define PH_NODE_ID_TEXT_BYTES (2 * PH_NODE_ID_BYTES + 1)

typedef struct {
    uint8_t public_key[PH_KEY_BYTES];
    uint8_t secret[64]; /* libsodium's form: the 32-byte seed, then the public key */
} ph_keypair;

/* The first 15 bytes of the key's SHA-256, so that an id certifies itself, and one byte that tells the processes of
 * one user apart. */
typedef struct {
    uint8_t bytes[PH_NODE_ID_BYTES];
} ph_node_id;

void ph_sha256(uint8_t out[PH_HASH_BYTES], const void *bytes, size_t len);

void ph_keypair_from_seed(ph_keypair *pair, const uint8_t seed[32]);
void ph_keypair_generate(ph_keypair *pair);
void ph_sign(uint8_t signature[PH_SIGNATURE_BYTES], ph_bytes message, const ph_keypair *pair);
bool ph_verify(const uint8_t signature[PH_SIGNATURE_BYTES], ph_bytes message, const uint8_t public_key[PH_KEY_BYTES]);

ph_node_id ph_node_id_of(const uint8_t public_key[PH_KEY_BYTES], uint8_t process);
bool ph_node_id_certifies(const ph_node_id *id, const uint8_t public_key[PH_KEY_BYTES]);

static inline int ph_node_id_compare(const ph_node_id *a, const ph_node_id *b) {
    return memcmp(a->bytes, b->bytes, PH_NODE_ID_BYTES);
}

static inline bool ph_node_id_equal(const ph_node_id *a, const ph_node_id *b) {
    return ph_node_id_compare(a, b) == 0;
}

static inline bool ph_node_id_is_set(const ph_node_id *id) {
    return !ph_node_id_equal(id, &(ph_node_id){0});
}
