#include "wire/signing.h"

ph_bytes ph_key_spki(uint8_t out[PH_SPKI_BYTES], const uint8_t key[PH_KEY_BYTES]) {
    memcpy(out, ph_spki_prefix, sizeof ph_spki_prefix);
    memcpy(out + sizeof ph_spki_prefix, key, PH_KEY_BYTES);
    return (ph_bytes){out, PH_SPKI_BYTES};
}

const uint8_t *ph_key_raw(ph_bytes key) {
    if (key.len == PH_SPKI_BYTES && memcmp(key.data, ph_spki_prefix, sizeof ph_spki_prefix) == 0)
        return key.data + sizeof ph_spki_prefix;
    return key.len == PH_KEY_BYTES ? key.data : NULL;
}

bool ph_signature_holds(ph_bytes signature, ph_bytes message, const uint8_t *key) {
    return key && signature.len == PH_SIGNATURE_BYTES && ph_verify(signature.data, message, key);
}

ph_bytes ph_signed_range(ph_bytes raw, ph_bytes first_signature) {
    /* An empty signature does not point into `raw`, and holds for nothing. */
    return (ph_bytes){raw.data, first_signature.len ? (size_t)(first_signature.data - raw.data) - 4 : 0};
}

ph_bytes ph_canonical_sign(ph_buf *out, const ph_schema *schema, const void *value, const ph_keypair *first,
                           const ph_keypair *second) {
    size_t start = out->len;
    ph_canonical_encode_unsigned(out, schema, value);
    size_t signed_bytes = out->len - start;
    const ph_keypair *signers[] = {first, second};
    for (size_t i = 0; i < PH_COUNT(signers) && signers[i]; i++) {
        uint8_t signature[PH_SIGNATURE_BYTES];
        ph_sign(signature, (ph_bytes){out->data + start, signed_bytes}, signers[i]);
        ph_buf_put_sized(out, 4, (ph_bytes){signature, sizeof signature});
    }
    return (ph_bytes){out->data + start, out->len - start};
}

ph_bytes ph_canonical_signature(uint8_t out[PH_SIGNATURE_BYTES], const ph_schema *schema, const void *value,
                                const ph_keypair *pair) {
    ph_buf bytes = {0};
    ph_canonical_encode_unsigned(&bytes, schema, value);
    ph_sign(out, ph_buf_bytes(&bytes), pair);
    ph_buf_free(&bytes);
    return (ph_bytes){out, PH_SIGNATURE_BYTES};
}
