#include "world/archives.h"

#include "base/text.h"
#include "world/db.h"
#include "world/packs.h"
#include "world/prune.h"

#define VERSION_RECORD_KIND "archive version"

static ph_bytes any_or(const ph_hash *world) {
    return world ? ph_hash_bytes(world) : (ph_bytes){0};
}

int ph_archives_put(ph_store *store, const ph_hash *world, const ph_manifest *manifest, ph_bytes encoded, ph_held held,
                    ph_error *error) {
    return ph_db_run(store, error,
                     "REPLACE INTO archives(world, lane, version, root, bytes, pieces, encrypted, held, manifest)"
                     " VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     "htihiiiib", world, manifest->lane, manifest->version, &manifest->root, manifest->pieces.bytes,
                     (int64_t)manifest->pieces.count, (int64_t)manifest->encrypted, (int64_t)held, encoded);
}

int ph_archives_list(ph_store *store, const ph_hash *world, ph_archive_row **rows, size_t *count, ph_error *error) {
    ph_buf all = {0};
    sqlite3_stmt *query = ph_db_query(store,
                                      "SELECT world, root, lane, version, bytes, pieces, encrypted, held FROM archives"
                                      " WHERE ?1 = x'' OR world = ?1 ORDER BY world, version DESC, rowid DESC",
                                      "b", any_or(world));
    while (ph_db_row(store, query)) {
        ph_archive_row row = {
            ph_db_hash(query, 0),           ph_db_hash(query, 1),           "",
            sqlite3_column_int64(query, 3), sqlite3_column_int64(query, 4), sqlite3_column_int(query, 5),
            sqlite3_column_int(query, 6),   sqlite3_column_int(query, 7)};
        ph_text_clean(row.lane, sizeof row.lane, ph_db_bytes(query, 2));
        ph_buf_put(&all, &row, sizeof row);
    }
    *rows = (ph_archive_row *)all.data;
    *count = all.len / sizeof **rows;
    return ph_db_end(store, query, error);
}

int ph_archives_encoded(ph_store *store, const ph_hash *world, const ph_hash *root, ph_buf *encoded, ph_error *error) {
    sqlite3_stmt *query = ph_db_query(
        store, "SELECT manifest FROM archives WHERE root = ?1 AND (?2 = x'' OR world = ?2) ORDER BY version DESC", "hb",
        root, any_or(world));
    bool found = ph_db_row(store, query);
    ph_bytes bytes = found ? ph_db_bytes(query, 0) : (ph_bytes){0};
    ph_buf_put(encoded, bytes.data, bytes.len);
    int status = ph_db_end(store, query, error);
    return status || found ? status : ph_fail(error, PH_ERR_NOT_FOUND, "That archive is not kept here.");
}

int ph_archives_get(ph_store *store, const ph_hash *world, const ph_hash *root, ph_manifest *manifest,
                    ph_error *error) {
    ph_buf encoded = {0};
    int status = ph_archives_encoded(store, world, root, &encoded, error);
    if (!status && !ph_manifest_decode(manifest, ph_buf_bytes(&encoded)))
        status = ph_db_damaged(store, error);
    manifest->region = manifest->chunk_index = (ph_bytes){0};
    ph_buf_free(&encoded);
    return status;
}

int ph_archives_drop(ph_store *store, const ph_hash *world, const ph_hash *root, ph_error *error) {
    return ph_db_run(store, error, "DELETE FROM archives WHERE world = ? AND root = ?", "hh", world, root);
}

int ph_archives_trim(ph_store *store, const ph_hash *world, const char *lane, size_t count, ph_error *error) {
    if (!count)
        return ph_db_run(store, error, "DELETE FROM archives WHERE world = ?1 AND (?2 = '' OR lane = ?2)", "ht", world,
                         lane ? lane : "");
    return ph_db_run(store, error,
                     "DELETE FROM archives WHERE world = ?1 AND lane = ?2 AND version < (SELECT version FROM archives"
                     " WHERE world = ?1 AND lane = ?2 AND held = ?3 ORDER BY version DESC LIMIT 1 OFFSET ?4)",
                     "htii", world, lane, (int64_t)PH_HELD_WHOLE, (int64_t)count - 1);
}

int ph_archives_retain(ph_store *store, const ph_hash *world, const char *lane, size_t count, ph_progress *progress,
                       ph_error *error) {
    int status = ph_archives_trim(store, world, lane, count, error);
    bool dropped_any = !status && sqlite3_changes(store->db) > 0;
    return dropped_any ? ph_store_prune(store, &(ph_hash){0}, PH_HISTORY_BUDGET_BYTES, progress, error) : status;
}

static int noted_version(ph_store *store, const ph_hash *world, uint64_t *version, ph_error *error) {
    ph_buf record = {0};
    int status = ph_record_get(store, &(ph_hash){0}, VERSION_RECORD_KIND, ph_hash_bytes(world), &record, error);
    *version = record.len >= 8 ? ph_load_be(record.data, 8) : 0;
    ph_buf_free(&record);
    return status == PH_ERR_NOT_FOUND ? 0 : status;
}

int ph_archives_last_version(ph_store *store, const ph_hash *world, uint64_t *version, ph_error *error) {
    int status = noted_version(store, world, version, error);
    if (status)
        return status;
    sqlite3_stmt *query = ph_db_query(store, "SELECT max(version) FROM archives WHERE world = ? AND lane = ?", "ht",
                                      world, PH_ARCHIVE_LANE);
    if (ph_db_row(store, query))
        *version = PH_MAX(*version, (uint64_t)sqlite3_column_int64(query, 0));
    return ph_db_end(store, query, error);
}

int ph_archives_note_version(ph_store *store, const ph_hash *world, uint64_t version, ph_error *error) {
    uint64_t noted;
    ph_buf record = {0};
    ph_buf_put_be(&record, 8, version);
    int status = noted_version(store, world, &noted, error);
    if (!status && version > noted)
        status = ph_record_put(store, &(ph_hash){0}, VERSION_RECORD_KIND, ph_hash_bytes(world), ph_buf_bytes(&record),
                               error);
    ph_buf_free(&record);
    return status;
}

int ph_pieces_bitmap(ph_store *store, const ph_piece_list *pieces, ph_buf *bitmap, size_t *held, ph_error *error) {
    size_t start = bitmap->len, bytes = pieces->count / 8 + 1;
    uint8_t *bits = memset(ph_buf_reserve(bitmap, bytes), 0, bytes);
    int status = 0;
    *held = 0;
    for (size_t i = 0; !status && i < pieces->count; i++) {
        ph_place place;
        status = ph_piece_find(store, &pieces->at[i].hash, &place, error);
        if (place.len && (place.len == pieces->at[i].len || !pieces->at[i].len)) {
            bits[i / 8] |= (uint8_t)(1 << i % 8);
            bitmap->len = start + i / 8 + 1;
            ++*held;
        }
    }
    return status;
}
