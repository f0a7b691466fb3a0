#include "base/keys.h"

#include <gnutls/crypto.h>
#include <sodium.h>

/* libsodium must be set up before its first use, in the tests and fuzzers too. */
__attribute__((constructor)) static void start_sodium(void) {
    if (sodium_init() < 0)
        abort();
}

/* GnuTLS uses the processor's SHA instructions; libsodium does not. */
void ph_sha256(uint8_t out[PH_HASH_BYTES], const void *bytes, size_t len) {
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, bytes, len, out) < 0)
        abort();
}

void ph_keypair_from_seed(ph_keypair *pair, const uint8_t seed[32]) {
    crypto_sign_seed_keypair(pair->public_key, pair->secret, seed);
}

void ph_keypair_generate(ph_keypair *pair) {
    crypto_sign_keypair(pair->public_key, pair->secret);
}

void ph_sign(uint8_t signature[PH_SIGNATURE_BYTES], ph_bytes message, const ph_keypair *pair) {
    crypto_sign_detached(signature, NULL, message.data, message.len, pair->secret);
}

bool ph_verify(const uint8_t signature[PH_SIGNATURE_BYTES], ph_bytes message, const uint8_t public_key[PH_KEY_BYTES]) {
    return crypto_sign_verify_detached(signature, message.data, message.len, public_key) == 0;
}

ph_node_id ph_node_id_of(const uint8_t public_key[PH_KEY_BYTES], uint8_t process) {
    uint8_t hash[PH_HASH_BYTES];
    ph_sha256(hash, public_key, PH_KEY_BYTES);
    ph_node_id id;
    memcpy(id.bytes, hash, PH_NODE_ID_BYTES - 1);
    id.bytes[PH_NODE_ID_BYTES - 1] = process;
    return id;
}

bool ph_node_id_certifies(const ph_node_id *id, const uint8_t public_key[PH_KEY_BYTES]) {
    ph_node_id expected = ph_node_id_of(public_key, id->bytes[PH_NODE_ID_BYTES - 1]);
    return ph_node_id_equal(id, &expected);
}
