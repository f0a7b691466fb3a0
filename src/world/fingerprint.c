#include "world/fingerprint.h"

#include <gnutls/crypto.h>
#include <sodium.h>
#include <uv.h>

static uint8_t key[16];

static void choose_key(void) {
    randombytes_buf(key, sizeof key);
}

ph_fingerprinter *ph_fingerprinter_new(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, choose_key);
    gnutls_aead_cipher_hd_t handle;
    if (gnutls_aead_cipher_init(&handle, GNUTLS_CIPHER_AES_128_GCM, &(gnutls_datum_t){key, sizeof key}))
        abort(); /* out of memory */
    return (ph_fingerprinter *)handle;
}

void ph_fingerprinter_free(ph_fingerprinter *fingerprinter) {
    if (fingerprinter)
        gnutls_aead_cipher_deinit((gnutls_aead_cipher_hd_t)fingerprinter);
}

/* GMAC. One nonce does for all, since no tag is ever shown. */
ph_fingerprint ph_fingerprint_of(ph_fingerprinter *fingerprinter, ph_bytes content) {
    static const uint8_t nonce[12];
    ph_fingerprint tag;
    size_t len = sizeof tag;
    if (gnutls_aead_cipher_encrypt((gnutls_aead_cipher_hd_t)fingerprinter, nonce, sizeof nonce, content.data,
                                   content.len, sizeof tag, nonce, 0, tag.bytes, &len))
        abort();
    return tag;
}

bool ph_fingerprint_fits(ph_fingerprinter *fingerprinter, ph_bytes content, const ph_fingerprint *expected) {
    ph_fingerprint found = ph_fingerprint_of(fingerprinter, content);
    return memcmp(&found, expected, sizeof found) == 0;
}
