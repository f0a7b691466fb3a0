#include "world/db.h"

#include <uv.h>

enum { LOCK_POLL_MS = 10 };

typedef struct {
    const char *sql;
    sqlite3_stmt *statement;
} prepared;

static void note(ph_store *store, int result) {
    if (!store->failure && result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE)
        store->failure = result;
}

static sqlite3_stmt *prepare(ph_store *store, const char *sql) {
    if (!store->statements.key_bytes)
        store->statements = PH_MAP(prepared, sql);
    prepared *kept = ph_map_get(&store->statements, &sql);
    if (!kept) {
        prepared made = {sql, NULL};
        note(store, sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &made.statement, NULL));
        if (!made.statement)
            return NULL;
        ph_map_add(&store->statements, kept = ph_memdup(&made, sizeof made));
    }
    return kept->statement;
}

static sqlite3_stmt *bind_all(ph_store *store, const char *sql, const char *types, va_list args) {
    sqlite3_stmt *query = prepare(store, sql);
    for (int at = 1; query && *types; at++, types++) {
        if (*types == 'i') {
            note(store, sqlite3_bind_int64(query, at, va_arg(args, int64_t)));
        } else if (*types == 't') {
            note(store, sqlite3_bind_text(query, at, va_arg(args, const char *), -1, SQLITE_STATIC));
        } else {
            ph_bytes blob = *types == 'b' ? va_arg(args, ph_bytes) : ph_hash_bytes(va_arg(args, const void *));
            note(store,
                 sqlite3_bind_blob64(query, at, blob.len ? (const void *)blob.data : "", blob.len, SQLITE_STATIC));
        }
    }
    return query;
}

sqlite3_stmt *ph_db_query(ph_store *store, const char *sql, const char *types, ...) {
    va_list args;
    va_start(args, types);
    sqlite3_stmt *query = bind_all(store, sql, types, args);
    va_end(args);
    return query;
}

bool ph_db_row(ph_store *store, sqlite3_stmt *query) {
    if (store->failure)
        return false;
    int result = sqlite3_step(query);
    note(store, result);
    return result == SQLITE_ROW;
}

int ph_db_damaged(const ph_store *store, ph_error *error) {
    return ph_fail(error, PH_ERR_DAMAGED,
                   "%s is damaged. Move the folder %s aside and try again: save folders are not touched, and worlds "
                   "come back from them and from your friends.",
                   store->index_path, store->folder);
}

int ph_db_end(ph_store *store, sqlite3_stmt *query, ph_error *error) {
    if (query) {
        sqlite3_reset(query);
        sqlite3_clear_bindings(query); /* the statement outlives what was bound */
    }
    int failure = store->failure;
    store->failure = 0;
    switch (failure) {
    case SQLITE_OK:
        return 0;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR: /* a table is missing */
        return ph_db_damaged(store, error);
    case SQLITE_FULL:
        return ph_fs_fail(error, UV_ENOSPC, "write", store->index_path);
    case SQLITE_BUSY:
        return ph_fail(error, PH_ERR_BUSY, "Another Porthole is keeping %s busy. Try again.", store->index_path);
    default:
        return ph_fail(error, PH_ERR_IO, "Cannot use %s: %s. Check its permissions, and that the disk has room.",
                       store->index_path, sqlite3_errstr(failure));
    }
}

int ph_db_run(ph_store *store, ph_error *error, const char *sql, const char *types, ...) {
    va_list args;
    va_start(args, types);
    sqlite3_stmt *query = bind_all(store, sql, types, args);
    va_end(args);
    ph_db_row(store, query);
    return ph_db_end(store, query, error);
}

ph_bytes ph_db_bytes(sqlite3_stmt *query, int column) {
    const uint8_t *data = sqlite3_column_blob(query, column);
    return (ph_bytes){data, (size_t)sqlite3_column_bytes(query, column)};
}

ph_hash ph_db_hash(sqlite3_stmt *query, int column) {
    return ph_hash_from(ph_db_bytes(query, column));
}

int ph_db_begin(ph_store *store, ph_error *error) {
    return store->transactions++ ? 0 : ph_db_run(store, error, "BEGIN IMMEDIATE", "");
}

int ph_db_finish(ph_store *store, int status, ph_error *error) {
    if (--store->transactions)
        return status;
    if (!status)
        status = ph_db_run(store, error, "COMMIT", "");
    if (!sqlite3_get_autocommit(store->db))
        ph_db_run(store, NULL, "ROLLBACK", "");
    return status;
}

int ph_db_lock(ph_store *store, uint64_t slot, bool exclusive, ph_progress *progress, ph_error *error) {
    int status = 0;
    for (int cause; !status && (cause = ph_file_lock_take(store->lock, slot, exclusive));) {
        if (cause != UV_EAGAIN)
            return ph_fs_fail(error, cause, "lock", store->folder);
        uv_sleep(LOCK_POLL_MS);
        status = ph_progress_advance(progress, 0, error);
    }
    return status;
}

void ph_db_close(ph_store *store) {
    size_t cursor = 0;
    for (prepared *kept; (kept = ph_map_next(&store->statements, &cursor));) {
        sqlite3_finalize(kept->statement);
        free(kept);
    }
    ph_map_free(&store->statements);
    sqlite3_close(store->db);
}
