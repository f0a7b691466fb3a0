#include "world/hash.h"

#include <gnutls/crypto.h>

ph_hasher *ph_hasher_new(void) {
    gnutls_hash_hd_t handle;
    if (gnutls_hash_init(&handle, GNUTLS_DIG_SHA256))
        abort(); /* out of memory */
    return (ph_hasher *)handle;
}

void ph_hasher_add(ph_hasher *hasher, ph_bytes part) {
    gnutls_hash((gnutls_hash_hd_t)hasher, part.data, part.len);
}

ph_hash ph_hasher_finish(ph_hasher *hasher) {
    ph_hash hash;
    gnutls_hash_deinit((gnutls_hash_hd_t)hasher, hash.bytes);
    return hash;
}
