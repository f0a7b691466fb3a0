/* A pass scans the folder and reads the files whose stamps are new. When a scan finds every stamp as the one before
 * left it, no file changed between its reading and that scan, so the folder held all that was read when the scan began.
 * A file whose stamp cannot be trusted is read in every pass, and must come out the same.
 */
#include "world/capture.h"

#include "base/text.h"
#include "io/parallel.h"
#include "os/clock.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "world/archive.h"
#include "world/held_file.h"

enum {
    /* Two writes within one tick of the file system's clock get one stamp, so reading waits for the tick to end. */
    TICK_MS = 20,
    COARSE_TICK_MS = 2000, /* FAT, and others that count in seconds */
    /* Each of these is shorter than the one before, and leaves less for the pause. */
    PASSES_BEFORE_PAUSE = 4,
    PAUSED_PASSES = 3,
    MAX_HELD_BYTES = 128 << 20, /* in memory; files beyond it are stored while the game waits */
    /* Excluded files that come and go change their folder's stamp, so after this many passes that alone is rest. */
    QUIET_PASSES = 3,
    /* Where the game cannot be paused: how long to wait for a quiet moment, and how much to store in vain. */
    MIN_PASSES = 5,
    PATIENCE_MS = 10000,
    MAX_WASTED_BYTES = 256 << 20,
    READ_BYTES = 256 << 10,   /* stays in the processor's cache from reading to hashing */
    THREADED_BYTES = 8 << 20, /* less than this is not worth a core that the game may want */
};

/* A file of the new scan that must be read. */
typedef struct {
    ph_entry *entry;
    const ph_entry *known; /* or NULL */
    bool only_doubted;     /* nothing shows that it has changed */
    ph_held_file *held;    /* in a paused pass */
} reading;

typedef enum { SAME, FOLDER_STAMPS_DIFFER, DIFFERS } difference;

typedef struct {
    ph_tree found;
    reading *readings;
    size_t count;
    difference how; /* from the known tree */
} pass;

typedef struct {
    ph_store *store;
    ph_tree *tree;
    ph_pack_writer *writer;
    const ph_scan_rules *rules;
    const ph_snapshot_options *options;
    ph_cutter cutters[PH_PARALLEL_MAX_THREADS];
    uv_mutex_t lock; /* of the writer, and of `failure` */
    ph_error failure;
    atomic_bool has_failed;
    pass *current;
    unsigned quiet_passes;
    char restless[256]; /* the last thing seen to change */
} capture;

static uint64_t written(const capture *self) {
    return self->writer ? ph_pack_written(self->writer) : 0;
}

static uint64_t now_ms(void) {
    return uv_hrtime() / 1000000;
}

static char *path_of(const capture *self, const ph_entry *entry) {
    return ph_path_join(self->rules->save->folder, ph_entry_disk_path(entry));
}

/* A file that has gone or shrunk since the scan is left without pieces, for the next pass. */
static int read_file(const capture *self, const reading *job, ph_cutter *cutter, ph_error *error) {
    ph_entry *entry = job->entry;
    char *path = path_of(self, entry);
    uv_file file = ph_fs_open(path, PH_FS_READ);
    bool moved = ph_fs_is_missing(file) || file == UV_EISDIR;
    int status = file < 0 && !moved ? ph_fs_fail(error, file, "read", path) : 0;
    if (file >= 0 && entry->trust == PH_STAMP_GOOD && (ph_fs_injected.times_lag || !ph_fs_arm_times(file, path)))
        entry->trust = PH_STAMP_LAGS;
    ph_cutter_begin(cutter, entry, job->known);
    uint64_t left = entry->stamp.size;
    while (!status && !moved && !self->has_failed && (left || cutter->window.len)) {
        size_t step = PH_MIN(left, READ_BYTES);
        int64_t got =
            ph_fs_read(file, ph_buf_reserve(&cutter->window, step), step, (int64_t)(entry->stamp.size - left));
        if (got < 0 && got != UV_EISDIR && got != UV_ESPIPE) {
            status = ph_fs_fail(error, (int)got, "read", path);
        } else if (!(moved = step && got <= 0)) {
            cutter->window.len += got;
            left -= got;
            if (!(status = ph_cutter_advance(cutter, !left, error)))
                status = ph_progress_advance(self->options->progress, got, error);
        }
    }
    if (moved) {
        ph_entry_forget_pieces(entry);
        status = ph_progress_advance(self->options->progress, left, error);
    }
    ph_fs_close(file);
    free(path);
    return status;
}

static void read_one(void *context, size_t index, unsigned thread) {
    capture *self = context;
    const reading *job = &self->current->readings[index];
    ph_error error;
    int status = self->has_failed || job->held ? 0 : read_file(self, job, &self->cutters[thread], &error);
    if (!status)
        return;
    uv_mutex_lock(&self->lock);
    if (!self->has_failed) {
        self->failure = error;
        self->failure.code = status;
    }
    self->has_failed = true;
    uv_mutex_unlock(&self->lock);
}

/* All but those that are held. */
static int read_files(capture *self, pass *p, ph_error *error) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < p->count; i++)
        bytes += p->readings[i].held ? 0 : p->readings[i].entry->stamp.size;
    ph_progress_expect(self->options->progress, bytes);
    self->current = p;
    ph_parallel_for(p->count, bytes >= THREADED_BYTES, read_one, self);
    self->current = NULL;
    if (self->has_failed && error)
        *error = self->failure;
    return self->has_failed ? self->failure.code : 0;
}

static bool same_stamp(const ph_entry *a, const ph_entry *b) {
    return a->folder == b->folder && memcmp(&a->stamp, &b->stamp, sizeof a->stamp) == 0;
}

static void note_change(capture *self, pass *p, const ph_entry *entry, difference how) {
    if (how >= p->how)
        ph_text_clean(self->restless, sizeof self->restless, ph_text_bytes(entry->path));
    p->how = PH_MAX(p->how, how);
}

static bool is_trusted(const capture *self, const ph_entry *known, const ph_entry *found) {
    if (known->folder || known->trust != PH_STAMP_GOOD)
        return known->folder;
    char *path = path_of(self, found);
    bool lags = ph_fs_injected.times_lag || ph_fs_times_may_lag(path);
    free(path);
    return !lags;
}

/* Moves what still holds from the known tree into the new one, and lists the files to read. */
static void compare(capture *self, pass *p) {
    const ph_tree *tree = self->tree;
    ph_buf readings = {0};
    p->how = p->found.count == tree->count ? SAME : DIFFERS;
    for (size_t i = 0, k = 0; i < p->found.count; i++) {
        ph_entry *entry = &p->found.at[i];
        while (k < tree->count && ph_archive_path_compare(tree->at[k].path, entry->path) < 0)
            k++;
        ph_entry *known = k < tree->count && strcmp(tree->at[k].path, entry->path) == 0 ? &tree->at[k] : NULL;
        bool current = known && same_stamp(known, entry) && (known->folder || known->pieces.count);
        if (current && is_trusted(self, known, entry)) {
            entry->pieces = known->pieces;
            entry->fingerprints = known->fingerprints;
            entry->remembered = known->remembered;
            known->pieces = (ph_piece_list){0};
            known->fingerprints = (ph_buf){0};
        } else if (entry->folder) {
            note_change(self, p, entry, known && known->folder ? FOLDER_STAMPS_DIFFER : DIFFERS);
        } else {
            bool only_doubted = current || (known && known->trust == PH_STAMP_FORGOTTEN);
            ph_buf_put(&readings, &(reading){entry, known, only_doubted, NULL}, sizeof(reading));
            if (!only_doubted)
                note_change(self, p, entry, DIFFERS);
        }
    }
    p->readings = (reading *)readings.data;
    p->count = readings.len / sizeof(reading);
}

static int begin_pass(capture *self, pass *p, ph_error *error) {
    *p = (pass){.how = DIFFERS};
    int status = ph_tree_scan(&p->found, self->rules, self->options->progress, error);
    uint64_t bytes = 0;
    for (size_t i = 0; i < p->found.count; i++)
        bytes += p->found.at[i].stamp.size;
    if (!status && bytes > PH_WORLD_MAX_BYTES)
        status = ph_fail(error, PH_ERR_TOO_LARGE,
                         "%s holds more than %d GiB, which is the limit. Is it the save's own folder?",
                         self->rules->save->path, (int)(PH_WORLD_MAX_BYTES >> 30));
    if (!status)
        compare(self, p);
    return status;
}

static void end_pass(capture *self, pass *p) {
    for (size_t i = 0; i < p->count; i++)
        ph_held_file_free(p->readings[i].held);
    free(p->readings);
    ph_tree_free(self->tree);
    *self->tree = p->found;
}

static void await_tick(const pass *p) {
    bool coarse = false;
    for (size_t i = 0; i < p->count; i++) {
        const ph_stamp *stamp = &p->readings[i].entry->stamp;
        coarse |= stamp->modified_ns % 1000000000 == 0 && stamp->changed_ns % 10000000 == 0 &&
                  stamp->modified_ns / 1000000 + 2 * COARSE_TICK_MS > ph_unix_ms();
    }
    if (p->count || p->how)
        uv_sleep(coarse ? COARSE_TICK_MS : TICK_MS);
}

static void settle_doubts(capture *self, pass *p) {
    for (const reading *each = p->readings; each && each < p->readings + p->count; each++) {
        if (!each->only_doubted)
            continue;
        if (ph_entry_same_pieces(each->entry, each->known))
            each->entry->remembered =
                each->known->remembered && each->known->trust != PH_STAMP_GOOD && each->entry->trust != PH_STAMP_GOOD;
        else
            note_change(self, p, each->entry, DIFFERS);
    }
}

static int run_pass(capture *self, bool *rested, ph_error *error) {
    pass p;
    int status = begin_pass(self, &p, error);
    if (!status) {
        await_tick(&p);
        status = read_files(self, &p, error);
        settle_doubts(self, &p);
    }
    self->quiet_passes = p.how == DIFFERS ? 0 : self->quiet_passes + 1;
    *rested = !status && (p.how == SAME || (self->quiet_passes >= QUIET_PASSES && ph_scan_leaves_out(self->rules)));
    end_pass(self, &p);
    return status;
}

/* The game does not wait for a tick, or for its pages to be written, so these stamps are not trusted later. */
static int hold_files(capture *self, pass *p, ph_error *error) {
    uint64_t room_bytes = MAX_HELD_BYTES;
    for (reading *each = p->readings; each && each < p->readings + p->count; each++) {
        char *path = path_of(self, each->entry);
        each->entry->trust = PH_STAMP_LAGS;
        each->held = ph_held_file_take(path, each->entry->stamp.size, each->known, &room_bytes);
        free(path);
    }
    return read_files(self, p, error);
}

/* Something other than the game may be writing too. */
static int check_still(capture *self, pass *p, bool *rested, ph_error *error) {
    ph_tree again = {0};
    int status = ph_tree_scan(&again, self->rules, self->options->progress, error);
    *rested = !status && again.count == p->found.count;
    for (size_t i = 0; *rested && i < again.count; i++)
        *rested =
            strcmp(again.at[i].path, p->found.at[i].path) == 0 &&
            (same_stamp(&again.at[i], &p->found.at[i]) || (again.at[i].folder && ph_scan_leaves_out(self->rules)));
    for (size_t i = 0; i < p->count; i++)
        *rested &= p->readings[i].held || p->readings[i].entry->pieces.count;
    ph_tree_free(&again);
    return status;
}

static int run_paused_pass(capture *self, bool *rested, uint64_t *paused_ms, ph_error *error) {
    const ph_snapshot_options *options = self->options;
    uint64_t started_ms = now_ms();
    if (!options->pause(options->context))
        return run_pass(self, rested, error);
    pass p;
    int status = begin_pass(self, &p, error);
    if (!status && !(status = hold_files(self, &p, error)))
        status = check_still(self, &p, rested, error);
    options->resume(options->context);
    *paused_ms += PH_MAX(now_ms() - started_ms, 1);
    for (const reading *each = p.readings; !status && each && each < p.readings + p.count; each++) {
        if (!each->held)
            continue;
        ph_cutter_begin(self->cutters, each->entry, each->known);
        status = ph_held_file_cut(each->held, self->store, self->cutters, error);
    }
    end_pass(self, &p);
    return status;
}

static int run_passes(capture *self, uint64_t *paused_ms, ph_error *error) {
    bool rested, can_pause = self->options->pause;
    int status = run_pass(self, &rested, error);
    uint64_t deadline_ms = now_ms() + PATIENCE_MS, most_written = written(self) + MAX_WASTED_BYTES;
    for (int passes = 1; !status && !rested; passes++) {
        if (can_pause && passes >= PASSES_BEFORE_PAUSE && passes < PASSES_BEFORE_PAUSE + PAUSED_PASSES)
            status = run_paused_pass(self, &rested, paused_ms, error);
        else if (passes >= MIN_PASSES && (now_ms() > deadline_ms || written(self) > most_written))
            status = ph_fail_because(error, PH_ERR_BUSY, "restless_folder",
                                     "No version was made, because %s/%s never stopped changing.",
                                     self->rules->save->folder, self->restless);
        else
            status = run_pass(self, &rested, error);
    }
    return status;
}

int ph_capture(ph_store *store, ph_tree *tree, ph_pack_writer *writer, const ph_scan_rules *rules,
               const ph_snapshot_options *options, uint64_t *paused_ms, ph_error *error) {
    capture self = {.store = store, .tree = tree, .writer = writer, .rules = rules, .options = options};
    if (uv_mutex_init(&self.lock))
        abort(); /* out of memory */
    for (size_t i = 0; i < PH_COUNT(self.cutters); i++)
        self.cutters[i] =
            (ph_cutter){.writer = writer,
                        .writer_lock = &self.lock,
                        .fingerprinter = options->pause || options->last_read ? ph_fingerprinter_new() : NULL};
    *paused_ms = 0;
    int status = run_passes(&self, paused_ms, error);
    for (size_t i = 0; i < PH_COUNT(self.cutters); i++)
        ph_cutter_free(&self.cutters[i]);
    uv_mutex_destroy(&self.lock);
    return status;
}
