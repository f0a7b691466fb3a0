/* Nodera's encrypted form of an archive: each piece under AES-256-GCM, with a key that comes from a password. */
#pragma once

#include "base/error.h"
#include "world/manifest.h"

#define PH_CIPHER_TAG_BYTES 16

typedef struct ph_cipher ph_cipher;

/* With a new salt. */
ph_key_material ph_key_material_new(void);
/* For the manifest's key material, state root and version. Slow. PH_ERR_MALFORMED for settings out of bounds. */
int ph_cipher_new(ph_cipher **cipher, const ph_manifest *manifest, ph_bytes password, ph_error *error);
/* NULL is fine. */
void ph_cipher_free(ph_cipher *cipher);
/* Both replace what *out holds. Opening fails under a wrong password. */
void ph_cipher_seal(ph_cipher *cipher, uint32_t index, ph_bytes plain, ph_buf *out);
bool ph_cipher_open(ph_cipher *cipher, uint32_t index, ph_bytes sealed, ph_buf *out);
