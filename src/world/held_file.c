#include "world/held_file.h"

#include "io/parallel.h"
#include "os/fs.h"

enum {
    RUN_BYTES = 256 << 10,    /* of one read: it stays in the processor's cache until it has been compared */
    THREADED_BYTES = 4 << 20, /* beside comparing this much, starting a thread costs little */
};

typedef struct {
    uint64_t offset;
    uint32_t len;
    const ph_piece *piece; /* that was there before, or NULL */
    const ph_fingerprint *fingerprint;
    uint8_t *copy; /* unless it is still that piece */
} stretch;

struct ph_held_file {
    char *path;
    ph_buf stretches;
    ph_buf runs; /* the index of each one's first stretch, and then the count of stretches */
};

static stretch *stretch_at(const ph_held_file *held, size_t index) {
    return (stretch *)held->stretches.data + index;
}

static size_t run_start(const ph_held_file *held, size_t run) {
    return ((const size_t *)held->runs.data)[run];
}

static size_t count_runs(const ph_held_file *held) {
    return held->runs.len / sizeof(size_t) - 1;
}

static void add_stretch(ph_held_file *held, stretch next) {
    size_t index = held->stretches.len / sizeof next;
    if (!index || next.offset - stretch_at(held, run_start(held, count_runs(held)))->offset >= RUN_BYTES)
        ph_buf_put(&held->runs, &index, sizeof index);
    ph_buf_put(&held->stretches, &next, sizeof next);
}

static void add_unknown(ph_held_file *held, uint64_t from, uint64_t to) {
    for (; from < to; from += RUN_BYTES)
        add_stretch(held, (stretch){.offset = from, .len = (uint32_t)PH_MIN(to - from, RUN_BYTES)});
}

/* The first piece starts with the entry's header, which is not in the file. */
static void lay_out(ph_held_file *held, uint64_t size, const ph_entry *earlier) {
    const ph_fingerprint *fingerprints = earlier ? ph_entry_fingerprints(earlier) : NULL;
    uint64_t offset = 0;
    if (fingerprints) {
        const ph_piece_list *pieces = &earlier->pieces;
        offset = PH_MIN(size, pieces->at[0].len - (pieces->bytes - earlier->stamp.size));
        add_unknown(held, 0, offset);
        for (size_t i = 1; i < pieces->count && offset + pieces->at[i].len <= size; offset += pieces->at[i++].len)
            add_stretch(held, (stretch){offset, pieces->at[i].len, &pieces->at[i], &fingerprints[i], NULL});
    }
    add_unknown(held, offset, size);
    ph_buf_put(&held->runs, &(size_t){held->stretches.len / sizeof(stretch)}, sizeof(size_t));
}

/* Returns whether all of it was there. */
static bool read_run(const ph_held_file *held, size_t run, uv_file file, ph_buf *out) {
    const stretch *first = stretch_at(held, run_start(held, run)),
                  *last = stretch_at(held, run_start(held, run + 1) - 1);
    size_t len = last->offset + last->len - first->offset;
    out->len = 0;
    return file >= 0 && ph_fs_read(file, ph_buf_reserve(out, len), len, (int64_t)first->offset) == (int64_t)len;
}

typedef struct {
    const ph_held_file *held;
    uv_file file;
    _Atomic int64_t room_bytes;
    atomic_bool failed;
    ph_buf buffers[PH_PARALLEL_MAX_THREADS];
    ph_fingerprinter *fingerprinters[PH_PARALLEL_MAX_THREADS];
} taking;

static void take_run(void *context, size_t run, unsigned thread) {
    taking *self = context;
    if (self->failed || !read_run(self->held, run, self->file, &self->buffers[thread])) {
        self->failed = true;
        return;
    }
    if (!self->fingerprinters[thread])
        self->fingerprinters[thread] = ph_fingerprinter_new();
    const uint8_t *data = self->buffers[thread].data;
    for (size_t i = run_start(self->held, run); i < run_start(self->held, run + 1); i++) {
        stretch *each = stretch_at(self->held, i);
        if (!each->piece ||
            !ph_fingerprint_fits(self->fingerprinters[thread], (ph_bytes){data, each->len}, each->fingerprint)) {
            each->copy = ph_memdup(data, each->len);
            if (atomic_fetch_sub(&self->room_bytes, (int64_t)each->len) < (int64_t)each->len)
                self->failed = true;
        }
        data += each->len;
    }
}

ph_held_file *ph_held_file_take(const char *path, uint64_t size, const ph_entry *earlier, uint64_t *room_bytes) {
    if (size > *room_bytes && !(earlier && ph_entry_fingerprints(earlier)))
        return NULL;
    ph_held_file *held = ph_alloc(sizeof *held);
    held->path = ph_strdup(path);
    lay_out(held, size, earlier);
    taking self = {.held = held, .file = ph_fs_open(path, PH_FS_READ), .room_bytes = (int64_t)*room_bytes};
    ph_parallel_for(count_runs(held), size >= THREADED_BYTES, take_run, &self);
    ph_fs_close(self.file);
    for (size_t i = 0; i < PH_PARALLEL_MAX_THREADS; i++) {
        ph_buf_free(&self.buffers[i]);
        ph_fingerprinter_free(self.fingerprinters[i]);
    }
    if (self.failed) {
        ph_held_file_free(held);
        return NULL;
    }
    *room_bytes = (uint64_t)self.room_bytes;
    return held;
}

/* The game has written there since, so only the store has the piece now. It may be one that is not yet committed. */
static int put_stored(ph_store *store, ph_cutter *cutter, const ph_piece *piece, ph_error *error) {
    ph_buf content = {0};
    int status = ph_piece_read(store, &piece->hash, &content, error);
    if (status == PH_ERR_NOT_FOUND && !(status = ph_pack_commit(cutter->writer, error)))
        status = ph_piece_read(store, &piece->hash, &content, error);
    ph_buf_put(&cutter->window, content.data, content.len);
    ph_buf_free(&content);
    return status;
}

int ph_held_file_cut(const ph_held_file *held, ph_store *store, ph_cutter *cutter, ph_error *error) {
    uv_file file = ph_fs_open(held->path, PH_FS_READ);
    ph_buf now = {0};
    int status = 0;
    for (size_t run = 0; !status && run < count_runs(held); run++) {
        bool is_there = read_run(held, run, file, &now);
        size_t at = 0;
        for (size_t i = run_start(held, run); !status && i < run_start(held, run + 1); i++) {
            const stretch *each = stretch_at(held, i);
            if (each->copy)
                ph_buf_put(&cutter->window, each->copy, each->len);
            else if (is_there && ph_fingerprint_fits(cutter->fingerprinter, (ph_bytes){now.data + at, each->len},
                                                     each->fingerprint))
                ph_buf_put(&cutter->window, now.data + at, each->len);
            else
                status = put_stored(store, cutter, each->piece, error);
            at += each->len;
        }
        if (!status)
            status = ph_cutter_advance(cutter, false, error);
    }
    ph_buf_free(&now);
    ph_fs_close(file);
    return status ? status : ph_cutter_advance(cutter, true, error);
}

void ph_held_file_free(ph_held_file *held) {
    if (!held)
        return;
    for (size_t i = 0; i < held->stretches.len / sizeof(stretch); i++)
        free(stretch_at(held, i)->copy);
    ph_buf_free(&held->stretches);
    ph_buf_free(&held->runs);
    free(held->path);
    free(held);
}
