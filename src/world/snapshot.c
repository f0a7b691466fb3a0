#include "world/snapshot.h"

#include "os/clock.h"
#include "world/archive.h"
#include "world/capture.h"
#include "world/chunker.h"
#include "world/db.h"
#include "world/history.h"
#include "world/marker.h"
#include "world/pages.h"
#include "world/prune.h"
#include "world/tree_cache.h"

static int put_bytes(ph_pack_writer *writer, const ph_buf *bytes, ph_piece_list *pieces, ph_error *error) {
    int status = 0;
    for (ph_reader rest = ph_reader_of(bytes->data, bytes->len); !status && rest.len;) {
        ph_bytes content = ph_read_bytes(&rest, ph_chunk_length((ph_bytes){rest.data, rest.len}, PH_CHUNK_FINE_BITS));
        ph_piece piece = ph_piece_of(content);
        ph_piece_list_add(pieces, &piece);
        status = ph_pack_put(writer, &piece, content, error);
    }
    return status;
}

/* The reserved entry, or nothing where no folder is empty. */
static ph_buf extras_entry(const ph_tree *tree) {
    ph_buf records = {0}, entry = {0};
    for (size_t i = 0; i < tree->count; i++) {
        if (tree->at[i].empty) {
            ph_buf_put_be(&records, 1, PH_EXTRA_EMPTY_FOLDER);
            ph_buf_put_sized(&records, 4, ph_text_bytes(tree->at[i].path));
        }
    }
    if (records.len) {
        ph_archive_put_entry(&entry, PH_ARCHIVE_EXTRAS, records.len);
        ph_buf_put(&entry, records.data, records.len);
    }
    ph_buf_free(&records);
    return entry;
}

/* Joins the files' pieces into an archive, and describes it in *head. */
static int assemble(ph_pack_writer *writer, const ph_tree *tree, ph_head *head, ph_error *error) {
    ph_piece_list pieces = {0};
    ph_buf header = {0}, extras = extras_entry(tree);
    for (size_t i = 0; i < tree->count; i++)
        head->files += !tree->at[i].folder;
    ph_archive_put_header(&header, head->files + (extras.len > 0));
    int status = put_bytes(writer, &header, &pieces, error);
    bool too_many_folders = extras.len > PH_ARCHIVE_MAX_EXTRAS_BYTES;
    for (size_t i = 0; !status && i <= tree->count; i++) {
        if (i == tree->count || ph_archive_path_compare(tree->at[i].path, PH_ARCHIVE_EXTRAS) > 0) {
            status = put_bytes(writer, &extras, &pieces, error);
            extras.len = 0;
        }
        for (size_t k = 0; i < tree->count && k < tree->at[i].pieces.count; k++)
            ph_piece_list_add(&pieces, &tree->at[i].pieces.at[k]);
    }
    if (!status && (too_many_folders || pieces.count > PH_WORLD_MAX_PIECES || pieces.bytes > PH_WORLD_MAX_BYTES))
        status = ph_fail(error, PH_ERR_TOO_LARGE, "This world is too large to be kept. Is it the save's own folder?");
    if (!status)
        status = ph_pages_put(writer, &pieces, &head->list, error);
    head->root = ph_piece_list_root(&pieces);
    head->bytes = pieces.bytes;
    head->pieces = pieces.count;
    ph_piece_list_free(&pieces);
    ph_buf_free(&header);
    ph_buf_free(&extras);
    return status;
}

static uint64_t latest_change_ms(const ph_tree *tree) {
    uint64_t latest_ns = 0;
    for (size_t i = 0; i < tree->count; i++)
        if (!tree->at[i].folder)
            latest_ns = PH_MAX(latest_ns, tree->at[i].stamp.changed_ns);
    return latest_ns / 1000000;
}

/* The marker is written first. If we die before the store has the head, the next snapshot takes it from there; the
 * other way round, the next would start a second line from the same parent. */
static int record(ph_store *store, const ph_snapshot_options *options, const ph_tree *tree, ph_marker *marker,
                  ph_snapshot *snapshot, ph_error *error) {
    ph_head *head = &snapshot->head;
    if (marker->has_base && !options->even_if_unchanged && ph_hash_equal(&head->list, &marker->base.list)) {
        *head = marker->base;
        return 0;
    }
    head->world = marker->world.id;
    head->created_ms = ph_unix_ms();
    head->restores = marker->restored;
    ph_folder_change change = {snapshot->new_bytes, latest_change_ms(tree)};
    int status = ph_lineage_sign(store, &marker->base, &options->facts, &change, options->author, head, error);
    if (status)
        return status;
    marker->has_base = true;
    marker->base = *head;
    marker->restored = (ph_hash){0};
    return ph_marker_write(options->folder, marker, error);
}

static int hold(ph_store *store, ph_snapshot *snapshot, ph_error *error) {
    ph_version version;
    int status = ph_history_add(store, &snapshot->head, error);
    if (status || (status = ph_history_get(store, &snapshot->head.id, &version, error)))
        return status;
    snapshot->created = version.held != PH_HELD_WHOLE;
    if (!snapshot->created) {
        snapshot->new_bytes = 0;
        return 0;
    }
    return ph_history_hold(store, &snapshot->head.id, PH_HELD_WHOLE, snapshot->new_bytes, error);
}

static int take_pinned(ph_store *store, const ph_snapshot_options *options, ph_snapshot *snapshot, ph_error *error) {
    ph_pack_writer *writer = ph_pack_writer_new(store);
    ph_tree tree = {0};
    ph_marker marker;
    ph_hash cached;
    int status;
    if ((status = ph_marker_claim(store, options->folder, options->author, &marker, error)) ||
        (status = ph_tree_cache_load(store, &marker.world.id, &tree, &cached, error)) ||
        (status = ph_capture(&tree, writer, options, &snapshot->paused_ms, error)) ||
        (status = assemble(writer, &tree, &snapshot->head, error)) || (status = ph_pack_commit(writer, error)))
        goto done;
    snapshot->world = marker.world;
    snapshot->new_bytes = ph_pack_written(writer);
    snapshot->skipped = tree.skipped;
    memcpy(snapshot->first_skipped, tree.first_skipped, sizeof snapshot->first_skipped);
    if ((status = record(store, options, &tree, &marker, snapshot, error)))
        goto done;
    if (!(status = ph_db_begin(store, error)) && !(status = hold(store, snapshot, error)))
        status = ph_tree_cache_save(store, &snapshot->head, &tree, &cached, error);
    status = ph_db_finish(store, status, error);
done:
    ph_tree_free(&tree);
    ph_pack_writer_free(writer);
    return status;
}

int ph_snapshot_take_locked(ph_store *store, const ph_snapshot_options *options, ph_snapshot *snapshot,
                            ph_error *error) {
    *snapshot = (ph_snapshot){0};
    int status = ph_pieces_pin(store, options->progress, error);
    if (status)
        return status;
    status = take_pinned(store, options, snapshot, error);
    ph_pieces_unpin(store);
    return status;
}

int ph_snapshot_take(ph_store *store, const ph_snapshot_options *options, ph_snapshot *snapshot, ph_error *error) {
    char *real_path;
    int status = ph_save_folder_resolve(store, options->folder, &real_path, error);
    if (!status && !(status = ph_save_folder_lock(store, real_path, options->progress, error))) {
        status = ph_snapshot_take_locked(store, options, snapshot, error);
        ph_save_folder_unlock(store, real_path);
    }
    free(real_path);
    if (status == PH_ERR_DISK_FULL)
        ph_store_reclaim(store, options->progress, NULL);
    return status;
}
