/* A piece as its difference from older ones that both sides hold: a zstd frame with those as its prefix. Blocks; see
 * world/store.h. */
#pragma once

#include "world/store.h"

#include <zstd.h>

/* All zero is ready. */
typedef struct {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    ph_buf prefix, piece;
} ph_patcher;

/* Reads the pieces with these hashes, for the calls below. False unless all are here, and not too large. */
bool ph_patcher_load(ph_patcher *patcher, ph_store *store, ph_bytes hashes);
/* Both replace what *out holds. The first is false unless the patch is clearly shorter than `packed_bytes`. */
bool ph_patch_make(ph_patcher *patcher, ph_bytes content, size_t packed_bytes, ph_buf *out);
bool ph_patch_apply(ph_patcher *patcher, ph_bytes patch, size_t max_bytes, ph_buf *out);
void ph_patcher_free(ph_patcher *patcher);
