/* A pass scans the folder and reads the files whose stamps are new. When a scan finds every stamp as the one before
 * left it, no file changed between its reading and that scan, so the folder held all that was read when the scan began.
 * A file whose stamp cannot be trusted is read in every pass, and must come out the same.
 */
#include "world/capture.h"

#include "base/text.h"
#include "os/clock.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "world/archive.h"
#include "world/chunker.h"

#include <uv.h>

enum {
    /* Two writes within one tick of the file system's clock get one stamp, so reading waits for the tick to end. */
    TICK_MS = 20,
    COARSE_TICK_MS = 2000, /* FAT, and others that count in seconds */
    PASSES_BEFORE_PAUSE = 4,
    PAUSED_PASSES = 3,
    /* Excluded files that come and go change their folder's stamp, so after this many passes that alone is rest. */
    QUIET_PASSES = 3,
    /* Where the game cannot be paused: how long to wait for a quiet moment, and how much to store in vain. */
    MIN_PASSES = 5,
    PATIENCE_MS = 10000,
    MAX_WASTED_BYTES = 256 << 20,
    READ_BYTES = 256 << 10, /* stays in the processor's cache from reading to hashing */
};

#define MAX_PIECE_BYTES PH_CHUNK_MAX_BYTES(PH_CHUNK_FINE_BITS)

typedef struct {
    ph_tree *tree;
    ph_pack_writer *writer;
    const ph_scan_rules *rules;
    const ph_snapshot_options *options;
    bool paused;
    unsigned quiet_passes;
    ph_buf window;
    char restless[256]; /* the last thing seen to change */
} capture;

static uint64_t written(const capture *self) {
    return self->writer ? ph_pack_written(self->writer) : 0;
}

static uint64_t now_ms(void) {
    return uv_hrtime() / 1000000;
}

/* Where a file's pieces ended when it was last read. */
typedef struct {
    const ph_piece_list *pieces;
    size_t next;
    uint64_t offset;
} earlier_cuts;

/* A cut depends only on the piece's own bytes, so a piece that is still there need not be searched for, or stored. The
 * last piece ended with the file instead. */
static const ph_piece *unchanged_piece(earlier_cuts *earlier, uint64_t offset, ph_bytes data) {
    while (earlier->next < earlier->pieces->count && earlier->offset < offset)
        earlier->offset += earlier->pieces->at[earlier->next++].len;
    if (earlier->offset != offset || earlier->next + 1 >= earlier->pieces->count)
        return NULL;
    const ph_piece *piece = &earlier->pieces->at[earlier->next];
    if (piece->len > data.len)
        return NULL;
    ph_hash hash = ph_hash_of((ph_bytes){data.data, piece->len});
    return ph_hash_equal(&hash, &piece->hash) ? piece : NULL;
}

/* Takes pieces off the window while their ends are certain. */
static int cut_window(capture *self, ph_entry *entry, earlier_cuts *earlier, bool at_end, ph_error *error) {
    ph_reader rest = ph_reader_of(self->window.data, self->window.len);
    int status = 0;
    while (!status && rest.len >= (at_end ? 1 : MAX_PIECE_BYTES)) {
        ph_bytes data = {rest.data, rest.len};
        const ph_piece *known = unchanged_piece(earlier, entry->pieces.bytes, data);
        ph_bytes content = ph_read_bytes(&rest, known ? known->len : ph_chunk_length(data, PH_CHUNK_FINE_BITS));
        ph_piece piece = known ? *known : ph_piece_of(content);
        ph_piece_list_add(&entry->pieces, &piece);
        if (!known && self->writer)
            status = ph_pack_put(self->writer, &piece, content, error);
    }
    ph_buf_consume(&self->window, self->window.len - rest.len);
    return status;
}

/* A file that has gone or shrunk since the scan is left without pieces, for the next pass. */
static int read_file(capture *self, ph_entry *entry, const ph_piece_list *before, ph_error *error) {
    char *path = ph_path_join(self->rules->save->folder, ph_entry_disk_path(entry));
    uv_file file = ph_fs_open(path, PH_FS_READ);
    bool moved = ph_fs_is_missing(file) || file == UV_EISDIR;
    int status = file < 0 && !moved ? ph_fs_fail(error, file, "read", path) : 0;
    if (file >= 0 && (ph_fs_injected.times_lag || !ph_fs_arm_times(file, path)))
        entry->trust = self->paused ? PH_STAMP_GOOD_FOR_NOW : PH_STAMP_LAGS;
    earlier_cuts earlier = {.pieces = before};
    self->window.len = 0;
    ph_archive_put_entry(&self->window, entry->path, entry->stamp.size);
    uint64_t left = entry->stamp.size;
    while (!status && !moved && (left || self->window.len)) {
        size_t step = PH_MIN(left, READ_BYTES);
        int64_t got = ph_fs_read(file, ph_buf_reserve(&self->window, step), step, (int64_t)(entry->stamp.size - left));
        if (got < 0 && got != UV_EISDIR && got != UV_ESPIPE) {
            status = ph_fs_fail(error, (int)got, "read", path);
        } else if (!(moved = step && got <= 0)) {
            self->window.len += got;
            left -= got;
            if (!(status = cut_window(self, entry, &earlier, !left, error)))
                status = ph_progress_advance(self->options->progress, got, error);
        }
    }
    if (moved) {
        ph_piece_list_free(&entry->pieces);
        status = ph_progress_advance(self->options->progress, left, error);
    }
    ph_fs_close(file);
    free(path);
    return status;
}

static bool is_current(const ph_entry *known, const ph_entry *found) {
    return known && known->folder == found->folder && memcmp(&known->stamp, &found->stamp, sizeof found->stamp) == 0 &&
           (known->folder || known->pieces.count);
}

static bool has_recent_coarse_stamp(const ph_entry *entry) {
    return entry->stamp.modified_ns % 1000000000 == 0 && entry->stamp.changed_ns % 10000000 == 0 &&
           entry->stamp.modified_ns / 1000000 + 2 * COARSE_TICK_MS > ph_unix_ms();
}

/* A file of the new scan that must be read. */
typedef struct {
    ph_entry *entry;
    const ph_entry *known; /* or NULL */
    bool only_doubted;     /* nothing shows that it has changed */
} reading;

typedef enum { SAME, FOLDER_STAMPS_DIFFER, DIFFERS } difference;

static void note_change(capture *self, const ph_entry *entry, difference how, difference *found) {
    if (how >= *found)
        ph_text_clean(self->restless, sizeof self->restless, ph_text_bytes(entry->path));
    *found = PH_MAX(*found, how);
}

static bool is_trusted(const capture *self, const ph_entry *known, const ph_entry *found) {
    if (known->folder || known->trust != PH_STAMP_GOOD)
        return known->folder || (known->trust == PH_STAMP_GOOD_FOR_NOW && self->paused);
    char *path = ph_path_join(self->rules->save->folder, ph_entry_disk_path(found));
    bool lags = ph_fs_injected.times_lag || ph_fs_times_may_lag(path);
    free(path);
    return !lags;
}

/* Moves what still holds from the known tree into `found`, and lists the files to read. */
static difference compare(capture *self, ph_tree *found, ph_buf *readings) {
    const ph_tree *tree = self->tree;
    difference result = found->count == tree->count ? SAME : DIFFERS;
    for (size_t i = 0, k = 0; i < found->count; i++) {
        ph_entry *entry = &found->at[i];
        while (k < tree->count && ph_archive_path_compare(tree->at[k].path, entry->path) < 0)
            k++;
        ph_entry *known = k < tree->count && strcmp(tree->at[k].path, entry->path) == 0 ? &tree->at[k] : NULL;
        bool current = known && is_current(known, entry);
        if (current && is_trusted(self, known, entry)) {
            entry->pieces = known->pieces;
            entry->remembered = known->remembered;
            entry->trust = known->trust;
            known->pieces = (ph_piece_list){0};
        } else if (entry->folder) {
            note_change(self, entry, known && known->folder ? FOLDER_STAMPS_DIFFER : DIFFERS, &result);
        } else {
            bool only_doubted = current || (known && known->trust == PH_STAMP_FORGOTTEN);
            ph_buf_put(readings, &(reading){entry, known, only_doubted}, sizeof(reading));
            if (!only_doubted)
                note_change(self, entry, DIFFERS, &result);
        }
    }
    return result;
}

static bool same_pieces(const ph_piece_list *a, const ph_piece_list *b) {
    return a->count && a->count == b->count && memcmp(a->at, b->at, a->count * sizeof *a->at) == 0;
}

static void await_tick(const capture *self, const reading *readings, size_t count) {
    bool coarse = false;
    for (size_t i = 0; i < count; i++) {
        if (!has_recent_coarse_stamp(readings[i].entry))
            continue;
        /* A paused game writes nothing now, and is not kept waiting for a long tick. */
        if (self->paused)
            readings[i].entry->trust = PH_STAMP_GOOD_FOR_NOW;
        else
            coarse = true;
    }
    uv_sleep(coarse ? COARSE_TICK_MS : TICK_MS);
}

static int read_files(capture *self, const reading *readings, size_t count, difference *found, ph_error *error) {
    static const ph_piece_list none;
    for (size_t i = 0; i < count; i++)
        ph_progress_expect(self->options->progress, readings[i].entry->stamp.size);
    if (count || *found)
        await_tick(self, readings, count);
    int status = 0;
    for (size_t i = 0; !status && i < count; i++) {
        const reading *each = &readings[i];
        const ph_piece_list *before = each->known ? &each->known->pieces : &none;
        status = read_file(self, each->entry, before, error);
        if (!each->only_doubted)
            continue;
        if (same_pieces(before, &each->entry->pieces))
            each->entry->remembered =
                each->known->remembered && each->known->trust != PH_STAMP_GOOD && each->entry->trust != PH_STAMP_GOOD;
        else
            note_change(self, each->entry, DIFFERS, found);
    }
    return status;
}

static int check_size(const ph_tree *tree, const char *folder, ph_error *error) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < tree->count; i++)
        bytes += tree->at[i].stamp.size;
    if (bytes > PH_WORLD_MAX_BYTES)
        return ph_fail(error, PH_ERR_TOO_LARGE,
                       "%s holds more than %d GiB, which is the limit. Is it the save's own folder?", folder,
                       (int)(PH_WORLD_MAX_BYTES >> 30));
    return 0;
}

static int run_pass(capture *self, bool *rested, ph_error *error) {
    ph_tree found = {0};
    ph_buf readings = {0};
    difference how = DIFFERS;
    int status = ph_tree_scan(&found, self->rules, self->options->progress, error);
    if (!status && !(status = check_size(&found, self->rules->save->path, error))) {
        how = compare(self, &found, &readings);
        status = read_files(self, (const reading *)readings.data, readings.len / sizeof(reading), &how, error);
    }
    self->quiet_passes = how == DIFFERS ? 0 : self->quiet_passes + 1;
    *rested = !status && (how == SAME || (self->quiet_passes >= QUIET_PASSES && ph_scan_leaves_out(self->rules)));
    ph_tree_free(self->tree);
    *self->tree = found;
    ph_buf_free(&readings);
    return status;
}

static int run_paused(capture *self, bool *rested, uint64_t *paused_ms, ph_error *error) {
    const ph_snapshot_options *options = self->options;
    uint64_t started_ms = now_ms();
    if (!options->pause || !options->pause(options->context))
        return 0;
    self->paused = true;
    int status = 0;
    for (int pass = 0; !status && !*rested && pass < PAUSED_PASSES; pass++)
        status = run_pass(self, rested, error);
    options->resume(options->context);
    self->paused = false;
    *paused_ms = now_ms() - started_ms;
    return status;
}

int ph_capture(ph_tree *tree, ph_pack_writer *writer, const ph_scan_rules *rules, const ph_snapshot_options *options,
               uint64_t *paused_ms, ph_error *error) {
    capture self = {.tree = tree, .writer = writer, .rules = rules, .options = options};
    bool rested;
    int status = run_pass(&self, &rested, error);
    uint64_t deadline_ms = now_ms() + PATIENCE_MS, most_written = written(&self) + MAX_WASTED_BYTES;
    for (int passes = 1; !status && !rested; passes++) {
        if (passes >= MIN_PASSES && (now_ms() > deadline_ms || written(&self) > most_written))
            status = ph_fail_because(error, PH_ERR_BUSY, "restless_folder",
                                     "No version was made, because %s/%s never stopped changing.", rules->save->folder,
                                     self.restless);
        else if (passes == PASSES_BEFORE_PAUSE)
            status = run_paused(&self, &rested, paused_ms, error);
        else
            status = run_pass(&self, &rested, error);
    }
    ph_buf_free(&self.window);
    return status;
}
