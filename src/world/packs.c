#include "world/packs.h"

#include "os/clock.h"
#include "os/fs_path.h"
#include "world/db.h"

#include <inttypes.h>

int ph_pieces_pin(ph_store *store, ph_progress *progress, ph_error *error) {
    int status = store->pins ? 0 : ph_db_lock(store, PH_SLOT_PIECES, false, progress, error);
    store->pins += !status;
    return status;
}

void ph_pieces_unpin(ph_store *store) {
    if (!--store->pins)
        ph_file_lock_release(store->lock, PH_SLOT_PIECES);
}

char *ph_pack_path(const ph_store *store, int64_t id) {
    return ph_format("%s/%012" PRIx64 ".pack", store->packs_path, id);
}

int ph_by_first_int64(const void *a, const void *b) {
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

ph_pack_file *ph_packs_list(const ph_store *store, size_t *count) {
    ph_buf found = {0};
    ph_fs_listing listing;
    ph_fs_list(store->packs_path, &listing);
    for (size_t i = 0; i < listing.count; i++) {
        char *end, *path = ph_path_join(store->packs_path, listing.names[i]);
        ph_fs_info info;
        int64_t id = strtoll(listing.names[i], &end, 16);
        if (strcmp(end, ".pack") == 0 && ph_fs_stat(path, &info) == 0)
            ph_buf_put(&found, &(ph_pack_file){id, info.size, info.changed_ns}, sizeof(ph_pack_file));
        free(path);
    }
    ph_fs_listing_free(&listing);
    *count = found.len / sizeof(ph_pack_file);
    if (*count)
        qsort(found.data, *count, sizeof(ph_pack_file), ph_by_first_int64);
    return (ph_pack_file *)found.data;
}

bool ph_pack_is_being_written(const ph_store *store, int64_t id) {
    char *path = ph_pack_path(store, id);
    ph_file_lock *lock;
    bool is_held = ph_file_lock_open(&lock, path, false) || ph_file_lock_take(lock, 0, false);
    ph_file_lock_close(lock);
    free(path);
    return is_held;
}

int ph_pack_note_sound(ph_store *store, const ph_pack_file *pack, ph_error *error) {
    uint8_t key[8], value[25] = {PH_SOUND_PACK_FORMAT};
    ph_store_be(key, sizeof key, (uint64_t)pack->id);
    ph_store_be(value + 1, 8, pack->bytes);
    ph_store_be(value + 9, 8, pack->changed_ns);
    ph_store_be(value + 17, 8, ph_unix_ms());
    return ph_record_put(store, &(ph_hash){0}, PH_SOUND_PACK_KIND, (ph_bytes){key, sizeof key},
                         (ph_bytes){value, sizeof value}, error);
}

uint64_t ph_packs_bytes(const ph_store *store) {
    size_t count;
    uint64_t bytes = 0;
    ph_pack_file *packs = ph_packs_list(store, &count);
    for (size_t i = 0; i < count; i++)
        bytes += packs[i].bytes;
    free(packs);
    return bytes;
}

int ph_piece_find(ph_store *store, const ph_hash *hash, ph_place *place, ph_error *error) {
    sqlite3_stmt *query = ph_db_query(store, "SELECT pack, start, stored, len FROM pieces WHERE hash = ?", "h", hash);
    *place = (ph_place){0};
    if (ph_db_row(store, query))
        *place = (ph_place){sqlite3_column_int64(query, 0), sqlite3_column_int64(query, 1),
                            sqlite3_column_int64(query, 2), sqlite3_column_int64(query, 3)};
    if (place->len > PH_PIECE_MAX_BYTES || place->stored > place->len)
        store->failure = SQLITE_CORRUPT;
    return ph_db_end(store, query, error);
}

/* A piece that was compressed is left in store->scratch. */
bool ph_piece_check(ph_store *store, const ph_piece *piece, ph_bytes packed) {
    ph_bytes content = packed;
    if (packed.len < piece->len) {
        if (!store->decompressor)
            store->decompressor = ph_must_have(ZSTD_createDCtx());
        store->scratch.len = 0;
        size_t got = ZSTD_decompressDCtx(store->decompressor, ph_buf_reserve(&store->scratch, piece->len), piece->len,
                                         packed.data, packed.len);
        store->scratch.len = ZSTD_isError(got) ? 0 : got;
        content = ph_buf_bytes(&store->scratch);
    }
    ph_hash hash = ph_hash_of(content);
    return content.len == piece->len && ph_hash_equal(&hash, &piece->hash);
}

static uv_file open_pack(ph_store *store, int64_t id) {
    if (store->open_pack_file >= 0 && store->open_pack == id)
        return store->open_pack_file;
    ph_fs_close(store->open_pack_file);
    char *path = ph_pack_path(store, store->open_pack = id);
    store->open_pack_file = ph_fs_open(path, PH_FS_READ);
    free(path);
    return store->open_pack_file;
}

static int read_at(ph_store *store, const ph_hash *hash, const ph_place *place, ph_buf *out, ph_error *error) {
    out->len = 0;
    uv_file file = open_pack(store, place->pack);
    int64_t got = file < 0 ? file : ph_fs_read(file, ph_buf_reserve(out, place->stored), place->stored, place->start);
    out->len = PH_MAX(got, 0);
    if (out->len == place->stored && ph_piece_check(store, &(ph_piece){*hash, place->len}, ph_buf_bytes(out)))
        return 0;
    char *path = ph_pack_path(store, place->pack);
    /* Running out of descriptors, say, is no reason to give a piece up. */
    int status = got < 0 && got != UV_ENOENT && got != UV_EIO ? ph_fs_fail(error, (int)got, "read", path)
                                                              : ph_fail(error, PH_ERR_DAMAGED, "%s is damaged.", path);
    free(path);
    return status;
}

static int read_checked(ph_store *store, const ph_hash *hash, ph_buf *out, ph_place *place, ph_error *error) {
    int status = ph_piece_find(store, hash, place, error);
    for (int64_t tried = -1; !status && place->len && place->pack != tried;) {
        int outcome = read_at(store, hash, place, out, error);
        if (outcome != PH_ERR_DAMAGED)
            return outcome;
        /* Another process may have just moved it to a new pack. */
        tried = place->pack;
        status = ph_piece_find(store, hash, place, error);
    }
    if (status)
        return status;
    return place->len ? PH_ERR_DAMAGED : ph_fail(error, PH_ERR_NOT_FOUND, "A piece is missing from %s.", store->folder);
}

int ph_piece_read_packed(ph_store *store, const ph_hash *hash, ph_buf *out, ph_error *error) {
    ph_place place;
    return read_checked(store, hash, out, &place, error);
}

int ph_piece_read(ph_store *store, const ph_hash *hash, ph_buf *out, ph_error *error) {
    ph_place place;
    int status = read_checked(store, hash, out, &place, error);
    if (!status && place.stored < place.len) {
        ph_buf packed = *out;
        *out = store->scratch;
        store->scratch = packed;
    }
    return status;
}
