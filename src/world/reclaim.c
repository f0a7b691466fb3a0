/* Drops unneeded pieces from the index while nobody holds a pin. Then, with others let in again, moves what is left of
 * mostly empty packs into new ones. At every moment each piece in the index is durable where the index says. */
#include "world/db.h"
#include "world/packs.h"
#include "world/prune.h"
#include "world/verify.h"
#include "world/walk.h"

enum {
    MAX_WASTE_PERCENT = 20,
    /* Each snapshot makes a pack, so small ones are joined once there are many. */
    SMALL_PACK_BYTES = 1 << 20,
    MAX_SMALL_PACKS = 100,
    COMMIT_BYTES = 32 << 20, /* the most that moving needs of the disk at once */
};

typedef struct {
    ph_pack_file file;
    uint64_t live_bytes;
    bool rewrite;
    ph_buf live; /* of one to rewrite: its pieces */
} pack_use;

typedef struct {
    pack_use *packs; /* by id */
    size_t count;
} survey;

static pack_use *find_pack(const survey *all, int64_t id) {
    return bsearch(&id, all->packs, all->count, sizeof *all->packs, ph_by_first_int64);
}

static survey list_complete_packs(const ph_store *store) {
    size_t count;
    ph_pack_file *files = ph_packs_list(store, &count);
    survey all = {ph_alloc((count + 1) * sizeof *all.packs), 0};
    for (size_t i = 0; i < count; i++)
        if (!ph_pack_is_being_written(store, files[i].id))
            all.packs[all.count++].file = files[i];
    free(files);
    return all;
}

static int drop_unreached(const ph_walk *walk, survey *all, ph_error *error) {
    ph_store *store = walk->store;
    int status = ph_db_begin(store, error);
    sqlite3_stmt *query = ph_db_query(store, "SELECT hash, pack, stored FROM pieces", "");
    while (!status && ph_db_row(store, query)) {
        ph_hash hash = ph_db_hash(query, 0);
        pack_use *pack = find_pack(all, sqlite3_column_int64(query, 1));
        if (!ph_walk_reached(walk, &hash))
            status = ph_db_run(store, error, "DELETE FROM pieces WHERE hash = ?", "h", &hash);
        else if (pack)
            pack->live_bytes += sqlite3_column_int64(query, 2);
    }
    int ended = ph_db_end(store, query, error);
    return ph_db_finish(store, status ? status : ended, error);
}

static void remove_pack(const ph_store *store, const pack_use *pack) {
    char *path = ph_pack_path(store, pack->file.id);
    ph_fs_remove(path);
    free(path);
}

/* Removes the empty packs. Returns whether any other is to be rewritten. */
static bool choose_packs(const ph_store *store, survey *all, ph_progress *progress) {
    size_t small = 0;
    bool any = false;
    for (size_t i = 0; i < all->count; i++)
        small += all->packs[i].live_bytes && all->packs[i].file.bytes < SMALL_PACK_BYTES;
    for (pack_use *pack = all->packs; pack < all->packs + all->count; pack++) {
        uint64_t used_bytes = pack->live_bytes + strlen(PH_PACK_HEADER);
        if (!pack->live_bytes) {
            remove_pack(store, pack);
        } else if (100 * used_bytes < (100 - MAX_WASTE_PERCENT) * pack->file.bytes ||
                   (small > MAX_SMALL_PACKS && pack->file.bytes < SMALL_PACK_BYTES)) {
            any = pack->rewrite = true;
            ph_progress_expect(progress, pack->live_bytes);
        }
    }
    return any;
}

typedef struct {
    int64_t start;
    ph_piece piece;
} live_piece;

static int list_live_pieces(ph_store *store, survey *all, ph_error *error) {
    sqlite3_stmt *query = ph_db_query(store, "SELECT hash, pack, start, len FROM pieces", "");
    while (ph_db_row(store, query)) {
        pack_use *pack = find_pack(all, sqlite3_column_int64(query, 1));
        live_piece live = {sqlite3_column_int64(query, 2), {ph_db_hash(query, 0), sqlite3_column_int(query, 3)}};
        if (pack && pack->rewrite)
            ph_buf_put(&pack->live, &live, sizeof live);
    }
    return ph_db_end(store, query, error);
}

static int move_pieces(ph_store *store, ph_pack_writer *writer, pack_use *pack, ph_progress *progress,
                       ph_error *error) {
    live_piece *live = (live_piece *)pack->live.data;
    size_t count = pack->live.len / sizeof *live;
    if (count)
        qsort(live, count, sizeof *live, ph_by_first_int64);
    ph_piece_list bad = {0};
    ph_buf packed = {0};
    int status = 0;
    for (size_t i = 0; !status && i < count; i++) {
        status = ph_piece_read_packed(store, &live[i].piece.hash, &packed, error);
        if (status == PH_ERR_DAMAGED || status == PH_ERR_NOT_FOUND) {
            ph_piece_list_add(&bad, &live[i].piece);
            status = 0;
        } else if (!status && !(status = ph_pack_move(writer, &live[i].piece, ph_buf_bytes(&packed), error))) {
            status = ph_progress_advance(progress, packed.len, error);
        }
    }
    if (!status && bad.count)
        status = ph_store_condemn(store, &bad, error);
    ph_piece_list_free(&bad);
    ph_buf_free(&packed);
    return status;
}

static int rewrite_packs(ph_store *store, survey *all, ph_progress *progress, ph_error *error) {
    ph_pack_writer *writer = ph_pack_writer_new(store);
    uint64_t committed_bytes = 0;
    int status = list_live_pieces(store, all, error);
    for (size_t i = 0, removed = 0; !status && i < all->count; i++) {
        if (all->packs[i].rewrite)
            status = move_pieces(store, writer, &all->packs[i], progress, error);
        if (status || (i + 1 < all->count && ph_pack_written(writer) - committed_bytes < COMMIT_BYTES))
            continue;
        status = ph_pack_commit(writer, error);
        committed_bytes = ph_pack_written(writer);
        for (; !status && removed <= i; removed++)
            if (all->packs[removed].rewrite)
                remove_pack(store, &all->packs[removed]);
    }
    ph_pack_writer_free(writer);
    return status;
}

int ph_store_reclaim(ph_store *store, ph_progress *progress, ph_error *error) {
    if (store->pins || ph_file_lock_take(store->lock, PH_SLOT_PIECES, true))
        return ph_fail(error, PH_ERR_BUSY, "The store is in use; its space will be freed later.");
    survey all = list_complete_packs(store);
    ph_walk walk = {.store = store, .progress = progress};
    int status = ph_walk_store(&walk, NULL, PH_WALK_ALL, error);
    if (!status)
        status = drop_unreached(&walk, &all, error);
    ph_walk_free(&walk);
    /* The pin takes the place of our lock, with no moment between them. */
    if (!status && choose_packs(store, &all, progress) && !(status = ph_pieces_pin(store, progress, error))) {
        status = rewrite_packs(store, &all, progress, error);
        ph_pieces_unpin(store);
    }
    ph_file_lock_release(store->lock, PH_SLOT_PIECES);
    for (size_t i = 0; i < all.count; i++)
        ph_buf_free(&all.packs[i].live);
    free(all.packs);
    return status;
}
