#include "world/tree_cache.h"

#include "world/archive.h"
#include "world/db.h"
#include "world/history.h"

#define ENTRY_KIND "tree-entry"
#define VERSION_KIND "tree-version"

static int cached_version(ph_store *store, const ph_hash *world, ph_hash *version, ph_error *error) {
    ph_buf value = {0};
    int status = ph_record_get(store, world, VERSION_KIND, (ph_bytes){0}, &value, error);
    *version = ph_hash_from(ph_buf_bytes(&value));
    ph_buf_free(&value);
    return status == PH_ERR_NOT_FOUND ? 0 : status;
}

/* A value is a hash of the rest, the stamp and the pieces: a flipped bit here must not get into a version. */
static void load_entry(void *context, const ph_hash *world PH_UNUSED, ph_bytes path, ph_bytes value) {
    ph_reader reader = ph_reader_of(value.data, value.len);
    ph_hash expected, found;
    ph_read_into(&reader, &expected, sizeof expected);
    found = ph_hash_of((ph_bytes){reader.data, reader.len});
    if (!ph_hash_equal(&found, &expected))
        return;
    ph_entry *entry = ph_tree_add(context, ph_memdup(path.data, path.len));
    entry->stamp.inode = ph_read_be(&reader, 8);
    entry->stamp.size = ph_read_be(&reader, 8);
    entry->stamp.modified_ns = ph_read_be(&reader, 8);
    entry->stamp.changed_ns = ph_read_be(&reader, 8);
    entry->remembered = ph_pieces_decode(&entry->pieces, (ph_bytes){reader.data, reader.len}, PH_PIECE_MAX_BYTES);
    entry->folder = !entry->pieces.count;
    if (!entry->folder && !entry->stamp.modified_ns && !entry->stamp.changed_ns)
        entry->trust = PH_STAMP_FORGOTTEN;
}

int ph_tree_cache_load(ph_store *store, const ph_hash *world, ph_tree *tree, ph_hash *version, ph_error *error) {
    ph_version cached = {0};
    int status = ph_db_begin(store, error);
    if (!status)
        status = cached_version(store, world, version, error);
    if (!status && (status = ph_history_get(store, version, &cached, error)) == PH_ERR_NO_SUCH_VERSION)
        status = 0;
    if (!status && cached.held == PH_HELD_WHOLE)
        status = ph_record_each(store, world, ENTRY_KIND, load_entry, tree, error);
    else
        *version = (ph_hash){0};
    status = ph_db_finish(store, status, error);
    ph_tree_sort(tree);
    return status;
}

static int save_entry(ph_store *store, const ph_hash *world, const ph_entry *entry, ph_error *error) {
    ph_stamp stamp = entry->trust == PH_STAMP_GOOD ? entry->stamp : (ph_stamp){0};
    ph_buf value = {0};
    ph_buf_put(&value, &(ph_hash){0}, PH_HASH_BYTES);
    ph_buf_put_be(&value, 8, stamp.inode);
    ph_buf_put_be(&value, 8, stamp.size);
    ph_buf_put_be(&value, 8, stamp.modified_ns);
    ph_buf_put_be(&value, 8, stamp.changed_ns);
    ph_pieces_encode(&value, entry->pieces.at, entry->pieces.count);
    ph_sha256(value.data, value.data + PH_HASH_BYTES, value.len - PH_HASH_BYTES);
    int status = ph_record_put(store, world, ENTRY_KIND, ph_text_bytes(entry->path), ph_buf_bytes(&value), error);
    ph_buf_free(&value);
    return status;
}

static int path_against_entry(const void *path, const void *entry) {
    return ph_archive_path_compare(path, ((const ph_entry *)entry)->path);
}

static int drop_vanished(ph_store *store, const ph_hash *world, const ph_tree *tree, ph_error *error) {
    sqlite3_stmt *query =
        ph_db_query(store, "SELECT rowid, key FROM records WHERE kind = '" ENTRY_KIND "' AND world = ?", "h", world);
    int status = 0;
    while (!status && ph_db_row(store, query)) {
        const unsigned char *path = sqlite3_column_text(query, 1);
        if (!path || !bsearch(path, tree->at, tree->count, sizeof *tree->at, path_against_entry))
            status = ph_db_run(store, error, "DELETE FROM records WHERE rowid = ?", "i",
                               (int64_t)sqlite3_column_int64(query, 0));
    }
    int ended = ph_db_end(store, query, error);
    return status ? status : ended;
}

int ph_tree_cache_save(ph_store *store, const ph_head *head, const ph_tree *tree, const ph_hash *loaded,
                       ph_error *error) {
    ph_hash current = {0};
    int status = ph_db_begin(store, error);
    if (!status)
        status = cached_version(store, &head->world, &current, error);
    /* A snapshot of another copy of the folder may have come between. */
    bool intact = ph_hash_equal(&current, loaded), other_version = !ph_hash_equal(&current, &head->id);
    if (!status && (other_version || !intact))
        status = drop_vanished(store, &head->world, tree, error);
    for (size_t i = 0; !status && i < tree->count; i++)
        if (!intact || !tree->at[i].remembered)
            status = save_entry(store, &head->world, &tree->at[i], error);
    if (!status && other_version)
        status = ph_record_put(store, &head->world, VERSION_KIND, (ph_bytes){0}, ph_hash_bytes(&head->id), error);
    return ph_db_finish(store, status, error);
}
