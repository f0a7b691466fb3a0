/* Ed25519 as Nodera spells it: 44-byte keys, and signatures over canonical bytes. */
#pragma once

#include "wire/codec.h"

#define PH_SPKI_BYTES 44

extern const uint8_t ph_spki_prefix[PH_SPKI_BYTES - PH_KEY_BYTES];

/* The key as it travels, written to `out`. */
ph_bytes ph_key_spki(uint8_t out[PH_SPKI_BYTES], const uint8_t key[PH_KEY_BYTES]);
/* The 32 bytes inside a key of either spelling; NULL if it is not one. */
const uint8_t *ph_key_raw(ph_bytes key);

/* False too for a NULL key or a signature of the wrong length. */
bool ph_signature_holds(ph_bytes signature, ph_bytes message, const uint8_t *key);
/* What the signatures inside a decoded canonical structure cover, from its `raw` and the first of them. */
ph_bytes ph_signed_range(ph_bytes raw, ph_bytes first_signature);

/* Appends a structure that ends with one SIGNATURE, or two if there is a `second`. Returns a view of what it added. */
ph_bytes ph_canonical_sign(ph_buf *out, const ph_schema *schema, const void *value, const ph_keypair *first,
                           const ph_keypair *second);
/* For a signature that travels beside a structure, or in its TLV form. Returns a view of `out`. */
ph_bytes ph_canonical_signature(uint8_t out[PH_SIGNATURE_BYTES], const ph_schema *schema, const void *value,
                                const ph_keypair *pair);
