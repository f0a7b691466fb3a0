/* A SHA-256 as a value. It names worlds, versions, piece lists and pieces. All zero is "none". */
#pragma once

#include "base/keys.h"

#define PH_HASH_TEXT_BYTES (2 * PH_HASH_BYTES + 1)

typedef struct {
    uint8_t bytes[PH_HASH_BYTES];
} ph_hash;

static inline ph_hash ph_hash_of(ph_bytes content) {
    ph_hash hash;
    ph_sha256(hash.bytes, content.data, content.len);
    return hash;
}

static inline ph_bytes ph_hash_bytes(const ph_hash *hash) {
    return (ph_bytes){hash->bytes, PH_HASH_BYTES};
}

/* None, unless `bytes` has a hash's length. */
static inline ph_hash ph_hash_from(ph_bytes bytes) {
    ph_hash hash = {0};
    if (bytes.len == PH_HASH_BYTES)
        memcpy(hash.bytes, bytes.data, PH_HASH_BYTES);
    return hash;
}

static inline bool ph_hash_equal(const ph_hash *a, const ph_hash *b) {
    return memcmp(a->bytes, b->bytes, PH_HASH_BYTES) == 0;
}

static inline bool ph_hash_is_set(const ph_hash *hash) {
    return !ph_hash_equal(hash, &(ph_hash){0});
}

/* A hash of bytes that come in parts. */
typedef struct ph_hasher ph_hasher;

ph_hasher *ph_hasher_new(void);
void ph_hasher_add(ph_hasher *hasher, ph_bytes part);
/* Frees the hasher. */
ph_hash ph_hasher_finish(ph_hasher *hasher);
