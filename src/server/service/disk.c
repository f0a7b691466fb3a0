#include "server/service/disk.h"

#include "base/text.h"
#include "io/timer.h"
#include "os/file.h"
#include "os/fs.h"

#include <sqlite3.h>

#define FORMAT_VERSION 1
#define GATHER_MS 50  /* changes share one transaction */
#define RETRY_MS 5000 /* a full disk does not clear sooner */
/* If the disk fails for so long that this much waits, later changes are kept in memory only. */
#define MAX_WAITING_BYTES (64 << 20)
#define TOMBSTONE_MAX_BYTES 4096
#define TOMBSTONE_SUFFIX ".tombstone"

struct ph_disk {
    uv_loop_t *loop;
    const ph_events *events;
    char *path, *tombstones;
    sqlite3 *db;
    sqlite3_stmt *put, *remove;
    ph_timer *timer;
    uv_work_t work;
    ph_buf waiting;
    ph_buf writing; /* the worker's while `busy`, like the database and `failure` */
    ph_error failure;
    bool busy, closing, warned;
};

static int fail_with(const ph_disk *disk, ph_error *error) {
    int cause = sqlite3_errcode(disk->db);
    if (cause == SQLITE_BUSY)
        return ph_fail(error, PH_ERR_BUSY, "%s is in use by another server. Give each its own persist_dir.",
                       disk->path);
    if (cause == SQLITE_CORRUPT || cause == SQLITE_NOTADB)
        return ph_fail(error, PH_ERR_DAMAGED,
                       "%s is damaged. Put back a copy, or move it away to start with nothing listed.", disk->path);
    return ph_fail(error, PH_ERR_IO, "Cannot use %s: %s.", disk->path, sqlite3_errmsg(disk->db));
}

static void destroy(ph_disk *disk) {
    sqlite3_finalize(disk->put);
    sqlite3_finalize(disk->remove);
    sqlite3_close(disk->db);
    ph_timer_close(disk->timer);
    ph_buf_free(&disk->waiting);
    ph_buf_free(&disk->writing);
    free(disk->path);
    free(disk->tombstones);
    free(disk);
}

static int write_tombstone(ph_disk *disk, ph_bytes world, ph_bytes value) {
    char hex[2 * PH_HASH_BYTES + 1];
    char *path = ph_format("%s/%s" TOMBSTONE_SUFFIX, disk->tombstones, ph_hex(hex, world.data, PH_HASH_BYTES));
    int status = value.len ? ph_file_replace(path, value, &disk->failure) : 0;
    if (!value.len)
        ph_fs_remove(path);
    free(path);
    return status;
}

static int write_row(ph_disk *disk, ph_rows rows, ph_bytes key, ph_bytes value) {
    sqlite3_stmt *statement = value.len ? disk->put : disk->remove;
    sqlite3_bind_int(statement, 1, rows);
    sqlite3_bind_blob(statement, 2, key.data, (int)key.len, SQLITE_STATIC);
    if (value.len)
        sqlite3_bind_blob(statement, 3, value.data, (int)value.len, SQLITE_STATIC);
    int status = sqlite3_step(statement) == SQLITE_DONE ? 0 : fail_with(disk, &disk->failure);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement); /* the statement outlives what was bound */
    return status;
}

static int execute(ph_disk *disk, const char *sql, ph_error *error) {
    return sqlite3_exec(disk->db, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : fail_with(disk, error);
}

static void write_changes(uv_work_t *work) {
    ph_disk *disk = work->data;
    disk->failure.code = 0;
    int status = execute(disk, "BEGIN", &disk->failure);
    for (ph_reader reader = ph_reader_of(disk->writing.data, disk->writing.len); reader.len && !status;) {
        ph_rows rows = (ph_rows)ph_read_be(&reader, 1);
        ph_bytes key = ph_read_sized(&reader, 1), value = ph_read_sized(&reader, 4);
        status = rows == PH_ROWS_TOMBSTONES ? write_tombstone(disk, key, value) : write_row(disk, rows, key, value);
    }
    if (status || execute(disk, "COMMIT", &disk->failure))
        execute(disk, "ROLLBACK", NULL);
    else
        ph_buf_free(&disk->writing);
}

static void flush(void *context);

static void on_written(uv_work_t *work, int status PH_UNUSED) {
    ph_disk *disk = work->data;
    bool failed = disk->failure.code != 0;
    disk->busy = false;
    if (failed && !disk->warned)
        ph_emit_notice(disk->events, "not_saved", "%s Changes are lost at a restart until this is put right.",
                       disk->failure.message);
    disk->warned = failed;
    if (disk->closing && (failed || !disk->waiting.len))
        destroy(disk);
    else if (failed || disk->waiting.len)
        ph_timer_after(disk->timer, failed ? RETRY_MS : GATHER_MS);
}

/* What failed to be written goes again, before anything newer. */
static void flush(void *context) {
    ph_disk *disk = context;
    if (!disk->writing.len) {
        disk->writing = disk->waiting;
        disk->waiting = (ph_buf){0};
    }
    ph_timer_at(disk->timer, PH_NEVER);
    disk->busy = true;
    disk->work.data = disk;
    uv_queue_work(disk->loop, &disk->work, write_changes, on_written);
}

static void put(void *context, ph_rows rows, ph_bytes key, ph_bytes value) {
    ph_disk *disk = context;
    if (disk->waiting.len > MAX_WAITING_BYTES)
        return;
    ph_buf_put_be(&disk->waiting, 1, rows);
    ph_buf_put_sized(&disk->waiting, 1, key);
    ph_buf_put_sized(&disk->waiting, 4, value);
    if (!disk->busy && !ph_timer_is_set(disk->timer))
        ph_timer_after(disk->timer, GATHER_MS);
}

ph_journal ph_disk_journal(ph_disk *disk) {
    return disk ? (ph_journal){put, disk} : (ph_journal){0};
}

void ph_disk_close(ph_disk *disk) {
    if (!disk)
        return;
    disk->closing = true;
    if (!disk->busy && (disk->waiting.len || disk->writing.len))
        flush(disk);
    else if (!disk->busy)
        destroy(disk);
}

static int take_version(void *version, int columns PH_UNUSED, char **values, char **names PH_UNUSED) {
    return !ph_text_number(values[0], UINT32_MAX, version);
}

static int open_database(ph_disk *disk, ph_error *error) {
    uint64_t version = 0;
    if (sqlite3_open(disk->path, &disk->db) ||
        sqlite3_exec(disk->db, "PRAGMA user_version", take_version, &version, NULL))
        return fail_with(disk, error);
    if (version > FORMAT_VERSION)
        return ph_fail(error, PH_ERR_TOO_NEW,
                       "%s was written by a newer Porthole. Upgrade, or use another persist_dir.", disk->path);
    char *setup =
        ph_format("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                  "CREATE TABLE IF NOT EXISTS rows (kind INTEGER, key BLOB, value BLOB, PRIMARY KEY (kind, key));"
                  "PRAGMA user_version = %d",
                  FORMAT_VERSION);
    int status = execute(disk, setup, error);
    free(setup);
    if (!status &&
        (sqlite3_prepare_v2(disk->db, "REPLACE INTO rows VALUES (?, ?, ?)", -1, &disk->put, NULL) ||
         sqlite3_prepare_v2(disk->db, "DELETE FROM rows WHERE kind = ? AND key = ?", -1, &disk->remove, NULL)))
        return fail_with(disk, error);
    return status;
}

int ph_disk_open(uv_loop_t *loop, const char *folder, const char *name, const ph_events *events, ph_disk **disk,
                 ph_error *error) {
    ph_disk *made = ph_alloc(sizeof *made);
    *made = (ph_disk){.loop = loop,
                      .events = events,
                      .path = ph_format("%s/%s.sqlite", folder, name),
                      .tombstones = ph_format("%s/deleted-worlds", folder),
                      .timer = ph_timer_new(loop, flush, made)};
    int status = ph_folder_make(folder, error);
    if (!status)
        status = open_database(made, error);
    if (status)
        destroy(made);
    *disk = status ? NULL : made;
    return status;
}

static void load_tombstones(const ph_disk *disk, ph_row_fn *restore, void *context) {
    ph_fs_listing listing;
    ph_fs_list(disk->tombstones, &listing);
    for (size_t i = 0; i < listing.count; i++) {
        const char *suffix = strrchr(listing.names[i], '.');
        char *path = ph_format("%s/%s", disk->tombstones, listing.names[i]);
        ph_buf content = {0};
        if (suffix && strcmp(suffix, TOMBSTONE_SUFFIX) == 0 && !ph_file_read(path, TOMBSTONE_MAX_BYTES, &content, NULL))
            restore(context, PH_ROWS_TOMBSTONES, (ph_bytes){0}, ph_buf_bytes(&content));
        ph_buf_free(&content);
        free(path);
    }
    ph_fs_listing_free(&listing);
}

static ph_bytes column(sqlite3_stmt *row, int index) {
    const uint8_t *data = sqlite3_column_blob(row, index);
    return (ph_bytes){data, (size_t)sqlite3_column_bytes(row, index)};
}

int ph_disk_load(ph_disk *disk, ph_row_fn *restore, void *context, ph_error *error) {
    sqlite3_stmt *row;
    /* Within a kind in the order of writing, which for peers is the order in which they expire. */
    if (sqlite3_prepare_v2(disk->db, "SELECT kind, key, value FROM rows ORDER BY kind, rowid", -1, &row, NULL))
        return fail_with(disk, error);
    int step;
    while ((step = sqlite3_step(row)) == SQLITE_ROW)
        restore(context, (ph_rows)sqlite3_column_int(row, 0), column(row, 1), column(row, 2));
    int status = step == SQLITE_DONE ? 0 : fail_with(disk, error);
    sqlite3_finalize(row);
    load_tombstones(disk, restore, context);
    return status;
}
