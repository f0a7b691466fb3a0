/* The inside of a ph_store, for the files of world/ alone: its SQLite index and its locks. */
#pragma once

#include "base/map.h"
#include "os/file_lock.h"
#include "os/fs.h"
#include "world/progress.h"
#include "world/store.h"

#include <sqlite3.h>
#include <zstd.h>

struct ph_store {
    char *folder, *index_path, *packs_path;
    sqlite3 *db;
    ph_map statements;
    int failure; /* SQLite's first complaint since the last ph_db_end */
    unsigned transactions, pins;
    ph_file_lock *lock;
    /* For reading pieces. */
    int64_t open_pack;
    uv_file open_pack_file;
    ZSTD_DCtx *decompressor;
    ph_buf scratch;
};

/* `sql` must be a constant, since its statement is kept. Each letter of `types` binds one argument, which must outlive
 * the query: i an int64_t, t a string, b a ph_bytes, h a pointer to 32 bytes. A failure here or in ph_db_row shows as
 * a query with no more rows, and is reported by ph_db_end. */
sqlite3_stmt *ph_db_query(ph_store *store, const char *sql, const char *types, ...);
bool ph_db_row(ph_store *store, sqlite3_stmt *query);
int ph_db_end(ph_store *store, sqlite3_stmt *query, ph_error *error);
/* All three, for a statement without results. */
int ph_db_run(ph_store *store, ph_error *error, const char *sql, const char *types, ...);

void ph_db_close(ph_store *store);

ph_bytes ph_db_bytes(sqlite3_stmt *query, int column);
ph_hash ph_db_hash(sqlite3_stmt *query, int column);
int ph_db_damaged(const ph_store *store, ph_error *error);

/* Transactions nest. Call ph_db_finish whatever ph_db_begin returned: it commits if `status` is 0, and returns the
 * status of the whole. */
int ph_db_begin(ph_store *store, ph_error *error);
int ph_db_finish(ph_store *store, int status, ph_error *error);

/* Slots of the lock file. Those above these stand for save folders, and then for worlds that are in use. */
enum { PH_SLOT_PIECES, PH_SLOT_SETUP, PH_SLOT_FOLDERS };
#define PH_SLOT_WORLDS (1ULL << 57)

/* Waits for the slot; PH_ERR_CANCELLED if `progress` says so first. */
int ph_db_lock(ph_store *store, uint64_t slot, bool exclusive, ph_progress *progress, ph_error *error);
