/* Nodera's encrypted form of an archive: each piece under AES-256-GCM, with a key that comes from a password. */
#pragma once

#include "base/error.h"
#include "world/manifest.h"

#define PH_CIPHER_TAG_BYTES 16

typedef struct ph_cipher ph_cipher;

typedef struct {
    uint8_t bytes[32];
} ph_cipher_key;

/* With a new salt. */
ph_key_material ph_key_material_new(void);
/* Slow: run it on a thread of its own. PH_ERR_MALFORMED for settings out of bounds. */
int ph_cipher_derive(ph_cipher_key *key, const ph_key_material *material, ph_bytes password, ph_error *error);
/* For the manifest's state root and version. */
ph_cipher *ph_cipher_new(const ph_manifest *manifest, const ph_cipher_key *key);
/* NULL is fine. */
void ph_cipher_free(ph_cipher *cipher);
/* Both replace what *out holds. Opening fails under a wrong password. */
void ph_cipher_seal(ph_cipher *cipher, uint32_t index, ph_bytes plain, ph_buf *out);
bool ph_cipher_open(ph_cipher *cipher, uint32_t index, ph_bytes sealed, ph_buf *out);
