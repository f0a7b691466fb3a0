#include "world/verify.h"

#include "world/db.h"
#include "world/history.h"
#include "world/packs.h"
#include "world/walk.h"

static int is_present(ph_walk *walk, const ph_piece *piece, ph_error *error) {
    ph_place place;
    int status = ph_piece_find(walk->store, &piece->hash, &place, error);
    return status || place.len ? status : PH_ERR_NOT_FOUND;
}

/* It may have been stored again since it was found bad, so it is read once more. */
static int drop_if_bad(ph_store *store, const ph_piece_list *pieces, ph_error *error) {
    ph_buf content = {0};
    int status = 0;
    for (size_t i = 0; !status && i < pieces->count; i++)
        if (ph_piece_read_packed(store, &pieces->at[i].hash, &content, NULL) == PH_ERR_DAMAGED)
            status = ph_db_run(store, error, "DELETE FROM pieces WHERE hash = ?", "h", &pieces->at[i].hash);
    ph_buf_free(&content);
    return status;
}

int ph_store_condemn(ph_store *store, const ph_piece_list *pieces, ph_error *error) {
    ph_walk walk = {.store = store, .visit = is_present};
    int status = ph_db_begin(store, error);
    if (!status && !(status = drop_if_bad(store, pieces, error)) &&
        !(status = ph_walk_store(&walk, NULL, PH_WALK_JUDGE, error)))
        status = drop_if_bad(store, &walk.unsound, error);
    ph_walk_free(&walk);
    return ph_db_finish(store, status, error);
}

typedef struct {
    ph_walk walk;
    ph_verified *verified;
    ph_buf content;
} check;

static int count_bytes(ph_walk *walk, const ph_piece *piece, ph_error *error PH_UNUSED) {
    ph_progress_expect(walk->progress, piece->len);
    return 0;
}

static int read_back(ph_walk *walk, const ph_piece *piece, ph_error *error) {
    check *self = PH_OWNER(walk, check, walk);
    self->verified->pieces++;
    self->verified->bytes += piece->len;
    int status = ph_progress_advance(walk->progress, piece->len, error);
    return status ? status : ph_piece_read_packed(walk->store, &piece->hash, &self->content, error);
}

static int check_index(ph_store *store, ph_error *error) {
    sqlite3_stmt *query = ph_db_query(store, "PRAGMA quick_check(1)", "");
    if (ph_db_row(store, query) && !ph_bytes_equal(ph_db_bytes(query, 0), ph_text_bytes("ok")))
        store->failure = SQLITE_CORRUPT;
    return ph_db_end(store, query, error);
}

static int count_versions(ph_store *store, ph_verified *verified, ph_error *error) {
    sqlite3_stmt *query = ph_db_query(store,
                                      "SELECT count(*), sum(held = ?2) FROM (SELECT held FROM heads WHERE world = ?1"
                                      " UNION ALL SELECT held FROM archives WHERE world = ?1) WHERE held >= ?2",
                                      "hi", &verified->world.id, (int64_t)PH_HELD_DAMAGED);
    if (ph_db_row(store, query)) {
        verified->versions = sqlite3_column_int64(query, 0);
        verified->damaged_versions = sqlite3_column_int64(query, 1);
    }
    return ph_db_end(store, query, error);
}

int ph_store_verify(ph_store *store, const ph_hash *world, ph_progress *progress, ph_verified *verified,
                    ph_error *error) {
    *verified = (ph_verified){0};
    int status;
    if ((status = ph_store_world(store, world, &verified->world, error)) || (status = check_index(store, error)) ||
        (status = ph_pieces_pin(store, progress, error)))
        return status;
    ph_walk sizing = {.store = store, .visit = count_bytes, .progress = progress};
    status = ph_walk_store(&sizing, world, PH_WALK_KEPT, error);
    ph_walk_free(&sizing);
    check self = {{.store = store, .visit = read_back, .progress = progress}, verified, {0}};
    if (!status)
        status = ph_walk_store(&self.walk, world, PH_WALK_JUDGE, error);
    verified->damaged_pieces = self.walk.unsound.count;
    if (!status && verified->damaged_pieces)
        status = ph_store_condemn(store, &self.walk.unsound, error);
    ph_walk_free(&self.walk);
    ph_buf_free(&self.content);
    ph_pieces_unpin(store);
    return status ? status : count_versions(store, verified, error);
}
