#include "world/cipher.h"

#include <argon2.h>
#include <gnutls/crypto.h>
#include <sodium.h>

enum { NONCE_BYTES = 12, KEY_BYTES = 32 };

struct ph_cipher {
    gnutls_aead_cipher_hd_t handle;
    ph_buf nonce_source; /* ends with the piece's index */
};

ph_key_material ph_key_material_new(void) {
    ph_key_material key = {.kdf = "argon2id", .salt_bytes = 16, .memory_kib = 32768, .iterations = 3, .lanes = 1};
    randombytes_buf(key.salt, key.salt_bytes);
    return key;
}

/* libsodium's Argon2 has one lane and one length of salt, and Nodera's form allows others. */
static bool derive(uint8_t key[KEY_BYTES], const ph_key_material *how, ph_bytes password) {
    if (strcmp(how->kdf, "argon2id") == 0)
        return how->memory_kib >= 16384 && how->iterations >= 2 && how->iterations <= 10 &&
               argon2id_hash_raw(how->iterations, (uint32_t)how->memory_kib, how->lanes, password.data, password.len,
                                 how->salt, how->salt_bytes, key, KEY_BYTES) == ARGON2_OK;
    gnutls_datum_t secret = {(uint8_t *)password.data, (unsigned)password.len};
    gnutls_datum_t salt = {(uint8_t *)how->salt, (unsigned)how->salt_bytes};
    return strcmp(how->kdf, "pbkdf2-hmac-sha256") == 0 && how->iterations >= 100000 &&
           gnutls_pbkdf2(GNUTLS_MAC_SHA256, &secret, &salt, how->iterations, key, KEY_BYTES) == 0;
}

int ph_cipher_derive(ph_cipher_key *key, const ph_key_material *material, ph_bytes password, ph_error *error) {
    return derive(key->bytes, material, password)
               ? 0
               : ph_fail(error, PH_ERR_MALFORMED, "This world is locked in a way that Porthole does not know.");
}

ph_cipher *ph_cipher_new(const ph_manifest *manifest, const ph_cipher_key *key) {
    ph_cipher made = {0};
    if (gnutls_aead_cipher_init(&made.handle, GNUTLS_CIPHER_AES_256_GCM,
                                &(gnutls_datum_t){(uint8_t *)key->bytes, KEY_BYTES}))
        abort(); /* only a lack of memory makes it fail */
    ph_buf_put_sized(&made.nonce_source, 4, ph_text_bytes("nodera.content-nonce.v1"));
    ph_buf_put_sized(&made.nonce_source, 4, ph_hash_bytes(&manifest->state_root));
    ph_buf_put_be(&made.nonce_source, 8, manifest->version);
    ph_buf_put_be(&made.nonce_source, 4, 0);
    return ph_memdup(&made, sizeof made);
}

void ph_cipher_free(ph_cipher *cipher) {
    if (!cipher)
        return;
    gnutls_aead_cipher_deinit(cipher->handle);
    ph_buf_free(&cipher->nonce_source);
    free(cipher);
}

static ph_hash nonce_of(ph_cipher *cipher, uint32_t index) {
    ph_store_be(cipher->nonce_source.data + cipher->nonce_source.len - 4, 4, index);
    return ph_hash_of(ph_buf_bytes(&cipher->nonce_source));
}

void ph_cipher_seal(ph_cipher *cipher, uint32_t index, ph_bytes plain, ph_buf *out) {
    ph_hash nonce = nonce_of(cipher, index);
    size_t len = plain.len + PH_CIPHER_TAG_BYTES;
    out->len = 0;
    if (gnutls_aead_cipher_encrypt(cipher->handle, nonce.bytes, NONCE_BYTES, NULL, 0, PH_CIPHER_TAG_BYTES, plain.data,
                                   plain.len, ph_buf_reserve(out, len), &len))
        abort(); /* only a buffer that is too short makes it fail */
    out->len = len;
}

bool ph_cipher_open(ph_cipher *cipher, uint32_t index, ph_bytes sealed, ph_buf *out) {
    ph_hash nonce = nonce_of(cipher, index);
    size_t len = sealed.len;
    out->len = 0;
    if (len < PH_CIPHER_TAG_BYTES ||
        gnutls_aead_cipher_decrypt(cipher->handle, nonce.bytes, NONCE_BYTES, NULL, 0, PH_CIPHER_TAG_BYTES, sealed.data,
                                   sealed.len, ph_buf_reserve(out, len), &len))
        return false;
    out->len = len;
    return true;
}
