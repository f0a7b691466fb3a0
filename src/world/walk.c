#include "world/walk.h"

#include "world/db.h"
#include "world/history.h"
#include "world/pages.h"

typedef struct {
    ph_hash hash;
    bool sound;
} visited;

static bool recall(const ph_map *map, const ph_hash *hash, bool *sound) {
    const visited *known = ph_map_get(map, hash);
    *sound &= !known || known->sound;
    return known;
}

static void remember(ph_map *map, const ph_hash *hash, bool sound) {
    if (!map->key_bytes)
        *map = PH_MAP(visited, hash);
    if (!ph_map_get(map, hash))
        ph_map_add(map, ph_memdup(&(visited){*hash, sound}, sizeof(visited)));
}

/* Turns the failures that only say something about one piece into *sound = false. */
static int absorb(ph_walk *walk, int status, const ph_piece *piece, bool *sound) {
    if (status != PH_ERR_DAMAGED && status != PH_ERR_NOT_FOUND && status != PH_ERR_MALFORMED)
        return status;
    if (status != PH_ERR_MALFORMED)
        ph_piece_list_add(&walk->unsound, piece);
    *sound = false;
    return 0;
}

int ph_walk_pieces(ph_walk *walk, const ph_piece_list *pieces, bool *sound, ph_error *error) {
    int status = ph_progress_advance(walk->progress, 0, error);
    *sound = true;
    for (size_t i = 0; !status && i < pieces->count; i++) {
        const ph_piece *piece = &pieces->at[i];
        if (recall(&walk->pieces, &piece->hash, sound))
            continue;
        bool good = true;
        if (walk->visit)
            status = absorb(walk, walk->visit(walk, piece, error), piece, &good);
        remember(&walk->pieces, &piece->hash, good);
        *sound &= good;
    }
    return status;
}

static int walk_page(ph_walk *walk, const ph_piece *page, bool *sound, ph_error *error) {
    if (recall(&walk->pages, &page->hash, sound))
        return 0;
    ph_piece_list pieces = {0};
    bool good = true;
    int status = absorb(walk, ph_pages_read_page(walk->store, &page->hash, &pieces, error), page, &good);
    if (!status && good)
        status = ph_walk_pieces(walk, &pieces, &good, error);
    remember(&walk->pages, &page->hash, good);
    *sound &= good;
    ph_piece_list_free(&pieces);
    return status;
}

int ph_walk_version(ph_walk *walk, const ph_hash *list, bool *sound, ph_error *error) {
    ph_piece_list pages = {0};
    *sound = true;
    int status = absorb(walk, ph_pages_read_table(walk->store, list, &pages, error), &(ph_piece){*list, 0}, sound);
    for (size_t i = 0; !status && i < pages.count; i++)
        status = walk_page(walk, &pages.at[i], sound, error);
    remember(&walk->tables, list, *sound);
    ph_piece_list_free(&pages);
    return status;
}

/* A version's head, or an archive's manifest. */
static int walk_row(ph_walk *walk, bool is_head, ph_bytes encoded, bool *sound, ph_error *error) {
    ph_head head;
    ph_manifest manifest;
    if (is_head ? !ph_head_decode_trusted(&head, encoded) : !ph_manifest_decode(&manifest, encoded))
        return ph_db_damaged(walk->store, error);
    if (is_head)
        return ph_walk_version(walk, &head.list, sound, error);
    int status = ph_walk_pieces(walk, &manifest.pieces, sound, error);
    ph_piece_list_free(&manifest.pieces);
    return status;
}

typedef struct {
    bool is_head;
    int64_t row, held;
} verdict;

int ph_walk_store(ph_walk *walk, const ph_hash *world, ph_walk_mode mode, ph_error *error) {
    ph_store *store = walk->store;
    ph_buf verdicts = {0};
    sqlite3_stmt *query =
        ph_db_query(store,
                    "SELECT 1, rowid, held, statement FROM heads WHERE held > 0 AND (?1 = x'' OR world = ?1) UNION ALL "
                    "SELECT 0, rowid, held, manifest FROM archives WHERE ?1 = x'' OR world = ?1",
                    "b", world ? ph_hash_bytes(world) : (ph_bytes){0});
    int status = 0;
    while (!status && ph_db_row(store, query)) {
        verdict found = {sqlite3_column_int(query, 0), sqlite3_column_int64(query, 1), sqlite3_column_int(query, 2)};
        bool sound = false;
        if (mode != PH_WALK_ALL && found.held == PH_HELD_PARTLY)
            continue;
        status = walk_row(walk, found.is_head, ph_db_bytes(query, 3), &sound, error);
        if (mode == PH_WALK_JUDGE && sound != (found.held == PH_HELD_WHOLE)) {
            found.held = sound ? PH_HELD_WHOLE : PH_HELD_DAMAGED;
            ph_buf_put(&verdicts, &found, sizeof found);
        }
    }
    int ended = ph_db_end(store, query, error);
    status = status ? status : ended;
    for (size_t i = 0; !status && i < verdicts.len / sizeof(verdict); i++) {
        const verdict *found = (const verdict *)verdicts.data + i;
        status = ph_db_run(store, error,
                           found->is_head ? "UPDATE heads SET held = ? WHERE rowid = ? AND held > 0"
                                          : "UPDATE archives SET held = ? WHERE rowid = ?",
                           "ii", found->held, found->row);
    }
    ph_buf_free(&verdicts);
    return status;
}

bool ph_walk_reached(const ph_walk *walk, const ph_hash *hash) {
    return ph_map_get(&walk->pieces, hash) || ph_map_get(&walk->pages, hash) || ph_map_get(&walk->tables, hash);
}

void ph_walk_free(ph_walk *walk) {
    ph_map_free_all(&walk->pieces);
    ph_map_free_all(&walk->pages);
    ph_map_free_all(&walk->tables);
    ph_piece_list_free(&walk->unsound);
}
