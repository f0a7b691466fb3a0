/* A pass scans the folder and reads the files whose stamps are new. When a scan finds every stamp as the one before
 * left it, no file changed between its reading and that scan, so the folder held all that was read when the scan began.
 */
#include "world/capture.h"

#include "base/text.h"
#include "os/clock.h"
#include "os/disk.h"
#include "os/file.h"
#include "world/archive.h"
#include "world/chunker.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <uv.h>

enum {
    /* Two writes within one tick of the file system's clock get one stamp, so reading waits for the tick to end. */
    TICK_MS = 20,
    COARSE_TICK_MS = 2000, /* FAT, and others that count in seconds */
    PASSES_BEFORE_PAUSE = 4,
    PAUSED_PASSES = 3,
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
    const ph_snapshot_options *options;
    bool paused;
    ph_buf window;
    char restless[256]; /* the last thing seen to change */
} capture;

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
        if (!known)
            status = ph_pack_put(self->writer, &piece, content, error);
    }
    ph_buf_consume(&self->window, self->window.len - rest.len);
    return status;
}

/* A file that has gone or shrunk since the scan is left without pieces, for the next pass. */
static int read_file(capture *self, ph_entry *entry, const ph_piece_list *before, ph_error *error) {
    char *path = ph_format("%s/%s", self->options->folder, entry->path);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), status = 0;
    bool moved = fd < 0 && (errno == ENOENT || errno == ENOTDIR);
    if (fd >= 0)
        ph_file_start_flush(fd);
    else if (!moved)
        status = ph_file_fail(error, "read", path);
    earlier_cuts earlier = {.pieces = before};
    self->window.len = 0;
    ph_archive_put_entry(&self->window, entry->path, entry->stamp.size);
    uint64_t left = entry->stamp.size;
    while (!status && !moved && (left || self->window.len)) {
        size_t step = PH_MIN(left, READ_BYTES);
        ssize_t got = step ? read(fd, ph_buf_reserve(&self->window, step), step) : 0;
        if (got < 0 && errno != EISDIR) {
            status = ph_file_fail(error, "read", path);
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
    if (fd >= 0)
        close(fd);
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

/* An entry of the new scan that is not as it was known. */
typedef struct {
    ph_entry *entry;
    const ph_piece_list *before;
} change;

/* Moves what still holds from the known tree into `found`, and lists the rest. Returns whether the two differ. */
static bool compare(capture *self, ph_tree *found, ph_buf *changes) {
    static const ph_piece_list none;
    const ph_tree *tree = self->tree;
    for (size_t i = 0, k = 0; i < found->count; i++) {
        ph_entry *entry = &found->at[i];
        while (k < tree->count && ph_archive_path_compare(tree->at[k].path, entry->path) < 0)
            k++;
        ph_entry *known = k < tree->count && strcmp(tree->at[k].path, entry->path) == 0 ? &tree->at[k] : NULL;
        if (is_current(known, entry)) {
            entry->pieces = known->pieces;
            entry->remembered = known->remembered;
            entry->uncertain = known->uncertain;
            known->pieces = none;
        } else {
            ph_buf_put(changes, &(change){entry, known ? &known->pieces : &none}, sizeof(change));
            ph_text_clean(self->restless, sizeof self->restless, ph_text_bytes(entry->path));
        }
    }
    return changes->len || found->count != tree->count;
}

static int read_changes(capture *self, const change *changes, size_t count, ph_error *error) {
    bool coarse = false;
    for (size_t i = 0; i < count; i++) {
        ph_entry *entry = changes[i].entry;
        /* A paused game writes nothing now, and is not kept waiting for a long tick. */
        if (has_recent_coarse_stamp(entry))
            *(self->paused ? &entry->uncertain : &coarse) = true;
        ph_progress_expect(self->options->progress, entry->folder ? 0 : entry->stamp.size);
    }
    uv_sleep(coarse ? COARSE_TICK_MS : TICK_MS);
    int status = 0;
    for (size_t i = 0; !status && i < count; i++)
        if (!changes[i].entry->folder)
            status = read_file(self, changes[i].entry, changes[i].before, error);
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
    ph_buf changes = {0};
    int status = ph_tree_scan(&found, self->options->folder, self->options->progress, error);
    if (!status)
        status = check_size(&found, self->options->folder, error);
    *rested = !status && !compare(self, &found, &changes);
    if (!status && !*rested)
        status = read_changes(self, (const change *)changes.data, changes.len / sizeof(change), error);
    ph_tree_free(self->tree);
    *self->tree = found;
    ph_buf_free(&changes);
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

int ph_capture(ph_tree *tree, ph_pack_writer *writer, const ph_snapshot_options *options, uint64_t *paused_ms,
               ph_error *error) {
    capture self = {.tree = tree, .writer = writer, .options = options};
    bool rested;
    int status = run_pass(&self, &rested, error);
    uint64_t deadline_ms = now_ms() + PATIENCE_MS, most_written = ph_pack_written(writer) + MAX_WASTED_BYTES;
    for (int passes = 1; !status && !rested; passes++) {
        if (passes >= MIN_PASSES && (now_ms() > deadline_ms || ph_pack_written(writer) > most_written))
            status = ph_fail_because(error, PH_ERR_BUSY, "restless_folder",
                                     "No version was made, because %s/%s never stopped changing.", options->folder,
                                     self.restless);
        else if (passes == PASSES_BEFORE_PAUSE)
            status = run_paused(&self, &rested, paused_ms, error);
        else
            status = run_pass(&self, &rested, error);
    }
    ph_buf_free(&self.window);
    return status;
}
