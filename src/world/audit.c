#include "world/audit.h"

#include "os/clock.h"
#include "world/db.h"
#include "world/verify.h"

/* A disk can also lose bytes without a trace. */
#define REREAD_AFTER_MS (7 * 24 * 3600000ULL)

static const ph_hash no_world;

typedef struct {
    ph_pack_file file;
    enum { DOUBTED, SOUND, BEING_WRITTEN } state;
} pack_state;

typedef struct {
    pack_state *packs; /* by id */
    size_t count;
    ph_buf gone; /* the keys of records whose packs are */
    bool has_old;
} audit;

static pack_state *find_pack(const audit *self, int64_t id) {
    return bsearch(&id, self->packs, self->count, sizeof *self->packs, ph_by_first_int64);
}

static void compare_record(void *context, const ph_hash *world PH_UNUSED, ph_bytes key, ph_bytes value) {
    audit *self = context;
    ph_reader reader = ph_reader_of(value.data, value.len);
    if (key.len != 8)
        return;
    pack_state *pack = find_pack(self, (int64_t)ph_load_be(key.data, 8));
    if (!pack) {
        ph_buf_put(&self->gone, key.data, key.len);
    } else if (ph_read_be(&reader, 1) == PH_SOUND_PACK_FORMAT && ph_read_be(&reader, 8) == pack->file.bytes &&
               ph_read_be(&reader, 8) == pack->file.changed_ns) {
        bool is_due = !self->has_old && ph_read_be(&reader, 8) + REREAD_AFTER_MS < ph_unix_ms();
        self->has_old |= is_due;
        pack->state = is_due ? DOUBTED : SOUND;
    }
}

typedef struct {
    int64_t pack, start;
    ph_piece piece;
} located;

static int by_place(const void *a, const void *b) {
    int order = ph_by_first_int64(a, b);
    return order ? order : ph_by_first_int64(&((const located *)a)->start, &((const located *)b)->start);
}

static int list_doubted(ph_store *store, const audit *self, ph_buf *found, ph_error *error) {
    sqlite3_stmt *query = ph_db_query(store, "SELECT pack, start, hash, len FROM pieces", "");
    while (ph_db_row(store, query)) {
        const pack_state *pack = find_pack(self, sqlite3_column_int64(query, 0));
        located each = {sqlite3_column_int64(query, 0),
                        sqlite3_column_int64(query, 1),
                        {ph_db_hash(query, 2), (uint32_t)sqlite3_column_int(query, 3)}};
        if (!pack || pack->state == DOUBTED)
            ph_buf_put(found, &each, sizeof each);
    }
    if (found->len)
        qsort(found->data, found->len / sizeof(located), sizeof(located), by_place);
    return ph_db_end(store, query, error);
}

static int read_doubted(ph_store *store, const audit *self, ph_progress *progress, ph_error *error) {
    ph_buf found = {0}, content = {0};
    ph_piece_list bad = {0};
    int status = list_doubted(store, self, &found, error);
    /* A pack that is open here can still be read after it has been deleted. */
    ph_fs_close(store->open_pack_file);
    store->open_pack_file = -1;
    for (size_t i = 0; !status && i < found.len / sizeof(located); i++) {
        const ph_piece *piece = &((const located *)found.data)[i].piece;
        status = ph_piece_read_packed(store, &piece->hash, &content, error);
        if (status == PH_ERR_DAMAGED)
            ph_piece_list_add(&bad, piece);
        if (!status || status == PH_ERR_DAMAGED || status == PH_ERR_NOT_FOUND)
            status = ph_progress_advance(progress, 0, error);
    }
    if (!status && bad.count)
        status = ph_store_condemn(store, &bad, error);
    ph_piece_list_free(&bad);
    ph_buf_free(&content);
    ph_buf_free(&found);
    return status;
}

static int update_records(ph_store *store, const audit *self, ph_error *error) {
    int status = ph_db_begin(store, error);
    for (size_t i = 0; !status && i < self->count; i++)
        if (self->packs[i].state == DOUBTED)
            status = ph_pack_note_sound(store, &self->packs[i].file, error);
    for (size_t at = 0; !status && at < self->gone.len; at += 8)
        status = ph_record_delete(store, &no_world, PH_SOUND_PACK_KIND, (ph_bytes){self->gone.data + at, 8}, error);
    return ph_db_finish(store, status, error);
}

int ph_store_audit(ph_store *store, ph_progress *progress, ph_error *error) {
    audit self = {0};
    ph_pack_file *files = ph_packs_list(store, &self.count);
    self.packs = ph_alloc((self.count + 1) * sizeof *self.packs);
    for (size_t i = 0; i < self.count; i++)
        self.packs[i].file = files[i];
    free(files);
    int status = ph_record_each(store, &no_world, PH_SOUND_PACK_KIND, compare_record, &self, error);
    bool any = self.gone.len;
    for (pack_state *each = self.packs; each < self.packs + self.count; each++) {
        if (each->state == DOUBTED && ph_pack_is_being_written(store, each->file.id))
            each->state = BEING_WRITTEN;
        any |= each->state == DOUBTED;
    }
    if (!status && any && !(status = read_doubted(store, &self, progress, error)))
        status = update_records(store, &self, error);
    ph_buf_free(&self.gone);
    free(self.packs);
    return status;
}
