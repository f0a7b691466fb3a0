#include "base/text.h"
#include "os/file.h"
#include "os/home.h"
#include "world/db.h"
#include "world/packs.h"

enum { FORMAT = 1, BUSY_TIMEOUT_MS = 60000 };

static const char SETTINGS[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -12288;"
                               "PRAGMA journal_size_limit = 4194304";

static const char SCHEMA[] =
    "BEGIN;"
    "CREATE TABLE worlds(id BLOB PRIMARY KEY, name TEXT, identity BLOB);"
    "CREATE TABLE records(world BLOB, kind TEXT, key BLOB, value BLOB, UNIQUE(kind, world, key));"
    "CREATE TABLE heads(id BLOB PRIMARY KEY, world BLOB, parent BLOB, number INT, epoch INT, root BLOB,"
    "    held INT DEFAULT 0, new_bytes INT DEFAULT 0, reported INT DEFAULT 0, statement BLOB);"
    "CREATE INDEX lines ON heads(world, number);"
    "CREATE INDEX held ON heads(world) WHERE held > 0;"
    "CREATE TABLE countersignatures(version BLOB, key BLOB, signature BLOB, PRIMARY KEY(version, key)) WITHOUT ROWID;"
    "CREATE TABLE archives(world BLOB, lane TEXT, version INT, root BLOB, bytes INT, pieces INT,"
    "    encrypted INT, held INT, manifest BLOB, UNIQUE(world, lane, version, root));"
    "CREATE INDEX roots ON archives(root);"
    "CREATE TABLE pieces(hash BLOB PRIMARY KEY, pack INT, start INT, stored INT, len INT) WITHOUT ROWID;"
    "PRAGMA user_version = 1;"
    "COMMIT";

static int execute(ph_store *store, const char *script, ph_error *error) {
    store->failure = sqlite3_exec(store->db, script, NULL, NULL, NULL);
    return ph_db_end(store, NULL, error);
}

static int open_index(ph_store *store, ph_error *error) {
    store->failure = sqlite3_open_v2(store->index_path, &store->db,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
    sqlite3_stmt *query = ph_db_query(store, "PRAGMA user_version", "");
    int format = ph_db_row(store, query) ? sqlite3_column_int(query, 0) : 0;
    int status = ph_db_end(store, query, error);
    if (status)
        return status;
    if (format > FORMAT)
        return ph_fail(error, PH_ERR_TOO_NEW, "%s was written by a newer Porthole. Update this one.",
                       store->index_path);
    /* A fresh index would call every pack unused, and the next clean-up would delete them. */
    if (!format && ph_packs_bytes(store))
        return ph_db_damaged(store, error);
    status = execute(store, SETTINGS, error);
    return status || format ? status : execute(store, SCHEMA, error);
}

int ph_store_open(ph_store **opened, const char *folder, ph_error *error) {
    ph_store *store = ph_alloc(sizeof *store);
    store->folder = folder ? ph_strdup(folder) : ph_home_path(PH_HOME_DATA, "store");
    store->index_path = ph_format("%s/index.db", store->folder);
    store->packs_path = ph_format("%s/packs", store->folder);
    store->open_pack_file = -1;
    char *lock_path = ph_format("%s/lock", store->folder);
    int status = ph_folder_make(store->packs_path, error);
    int cause = status ? 0 : ph_file_lock_open(&store->lock, lock_path, true);
    if (cause)
        status = ph_fs_fail(error, cause, "open", lock_path);
    if (!status && !(status = ph_db_lock(store, PH_SLOT_SETUP, true, NULL, error))) {
        status = open_index(store, error);
        ph_file_lock_release(store->lock, PH_SLOT_SETUP);
    }
    free(lock_path);
    if (status)
        ph_store_close(store);
    *opened = status ? NULL : store;
    return status;
}

void ph_store_close(ph_store *store) {
    if (!store)
        return;
    ph_db_close(store);
    ph_file_lock_close(store->lock);
    ph_fs_close(store->open_pack_file);
    ZSTD_freeDCtx(store->decompressor);
    ph_buf_free(&store->scratch);
    free(store->folder);
    free(store->index_path);
    free(store->packs_path);
    free(store);
}

int64_t ph_store_revision(ph_store *store) {
    sqlite3_stmt *query = ph_db_query(store, "PRAGMA data_version", "");
    int64_t revision = ph_db_row(store, query) ? sqlite3_column_int64(query, 0) : -1;
    ph_db_end(store, query, NULL);
    return revision;
}

int ph_store_add_world(ph_store *store, const ph_world *world, ph_error *error) {
    return ph_db_run(store, error,
                     "INSERT INTO worlds VALUES(?1, ?2, ?3) ON CONFLICT(id) DO UPDATE SET name = ?2, identity = ?3"
                     " WHERE length(identity) = 0",
                     "htb", &world->id, world->name, ph_statement_bytes(&world->identity));
}

static void read_world(sqlite3_stmt *query, ph_world *world) {
    if (ph_world_decode(world, ph_db_bytes(query, 2)))
        return;
    *world = (ph_world){.id = ph_db_hash(query, 0)};
    ph_text_clean(world->name, sizeof world->name, ph_db_bytes(query, 1));
}

int ph_store_world(ph_store *store, const ph_hash *id, ph_world *world, ph_error *error) {
    sqlite3_stmt *query = ph_db_query(store, "SELECT id, name, identity FROM worlds WHERE id = ?", "h", id);
    bool found = ph_db_row(store, query);
    if (found)
        read_world(query, world);
    int status = ph_db_end(store, query, error);
    if (status || found)
        return status;
    return ph_fail_because(error, PH_ERR_NO_SUCH_WORLD, "which_world", "That world is not kept here.");
}

int ph_store_worlds(ph_store *store, ph_world **worlds, size_t *count, ph_error *error) {
    ph_buf rows = {0};
    sqlite3_stmt *query = ph_db_query(store, "SELECT id, name, identity FROM worlds ORDER BY lower(name), id", "");
    for (ph_world world; ph_db_row(store, query); ph_buf_put(&rows, &world, sizeof world))
        read_world(query, &world);
    *worlds = (ph_world *)rows.data;
    *count = rows.len / sizeof **worlds;
    return ph_db_end(store, query, error);
}

int ph_store_forget(ph_store *store, const ph_hash *id, ph_error *error) {
    static const char *const steps[] = {
        "DELETE FROM countersignatures WHERE version IN (SELECT id FROM heads WHERE world = ?)",
        "DELETE FROM heads WHERE world = ?", "DELETE FROM archives WHERE world = ?",
        "DELETE FROM records WHERE world = ?", "DELETE FROM worlds WHERE id = ?"};
    int status = ph_db_begin(store, error);
    for (size_t i = 0; !status && i < PH_COUNT(steps); i++)
        status = ph_db_run(store, error, steps[i], "h", id);
    return ph_db_finish(store, status, error);
}
