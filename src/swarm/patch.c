#include "swarm/patch.h"

#include "world/packs.h"

enum {
    MAX_PREFIX_BYTES = 512 << 10, /* eight of the longest pieces */
    LEVEL = 3,                    /* the lowest that finds a match after kilobytes of noise */
};

bool ph_patcher_load(ph_patcher *patcher, ph_store *store, ph_bytes hashes) {
    patcher->prefix.len = 0;
    for (size_t at = 0; at + PH_HASH_BYTES <= hashes.len; at += PH_HASH_BYTES) {
        ph_hash hash = ph_hash_from((ph_bytes){hashes.data + at, PH_HASH_BYTES});
        ph_place place;
        if (ph_piece_find(store, &hash, &place, NULL) || patcher->prefix.len + place.len > MAX_PREFIX_BYTES ||
            ph_piece_read(store, &hash, &patcher->piece, NULL))
            return false;
        ph_buf_put(&patcher->prefix, patcher->piece.data, patcher->piece.len);
    }
    return patcher->prefix.len > 0;
}

/* Only a clear gain counts, so that the answer does not tell whether some unrelated piece is here. */
bool ph_patch_make(ph_patcher *patcher, ph_bytes content, size_t packed_bytes, ph_buf *out) {
    if (!patcher->compressor)
        patcher->compressor = ph_must_have(ZSTD_createCCtx());
    ZSTD_CCtx_reset(patcher->compressor, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(patcher->compressor, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_refPrefix(patcher->compressor, patcher->prefix.data, patcher->prefix.len);
    size_t room = ZSTD_compressBound(content.len);
    out->len = 0;
    size_t len = ZSTD_compress2(patcher->compressor, ph_buf_reserve(out, room), room, content.data, content.len);
    out->len = ZSTD_isError(len) || len >= packed_bytes - packed_bytes / 16 ? 0 : len;
    return out->len > 0;
}

bool ph_patch_apply(ph_patcher *patcher, ph_bytes patch, size_t max_bytes, ph_buf *out) {
    if (!patcher->decompressor)
        patcher->decompressor = ph_must_have(ZSTD_createDCtx());
    ZSTD_DCtx_reset(patcher->decompressor, ZSTD_reset_session_only);
    ZSTD_DCtx_refPrefix(patcher->decompressor, patcher->prefix.data, patcher->prefix.len);
    out->len = 0;
    size_t len =
        ZSTD_decompressDCtx(patcher->decompressor, ph_buf_reserve(out, max_bytes), max_bytes, patch.data, patch.len);
    out->len = ZSTD_isError(len) ? 0 : len;
    return out->len > 0;
}

void ph_patcher_free(ph_patcher *patcher) {
    ZSTD_freeCCtx(patcher->compressor);
    ZSTD_freeDCtx(patcher->decompressor);
    ph_buf_free(&patcher->prefix);
    ph_buf_free(&patcher->piece);
    *patcher = (ph_patcher){0};
}
