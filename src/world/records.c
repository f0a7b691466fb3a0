/* The records of world/store.h: small values that other modules keep beside a world. */
#include "world/db.h"

int ph_record_put(ph_store *store, const ph_hash *world, const char *kind, ph_bytes key, ph_bytes value,
                  ph_error *error) {
    return ph_db_run(store, error, "REPLACE INTO records VALUES(?, ?, ?, ?)", "htbb", world, kind, key, value);
}

int ph_record_get(ph_store *store, const ph_hash *world, const char *kind, ph_bytes key, ph_buf *value,
                  ph_error *error) {
    sqlite3_stmt *query = ph_db_query(store, "SELECT value FROM records WHERE world = ? AND kind = ? AND key = ?",
                                      "htb", world, kind, key);
    bool found = ph_db_row(store, query);
    if (found) {
        ph_bytes bytes = ph_db_bytes(query, 0);
        ph_buf_put(value, bytes.data, bytes.len);
    }
    int status = ph_db_end(store, query, error);
    return status || found ? status : ph_fail(error, PH_ERR_NOT_FOUND, "The store has no such %s record.", kind);
}

int ph_record_delete(ph_store *store, const ph_hash *world, const char *kind, ph_bytes key, ph_error *error) {
    return ph_db_run(store, error, "DELETE FROM records WHERE world = ? AND kind = ? AND key = ?", "htb", world, kind,
                     key);
}

int ph_record_each(ph_store *store, const ph_hash *world, const char *kind, ph_record_fn *visit, void *context,
                   ph_error *error) {
    sqlite3_stmt *query =
        world ? ph_db_query(store, "SELECT world, key, value FROM records WHERE kind = ? AND world = ? ORDER BY rowid",
                            "th", kind, world)
              : ph_db_query(store, "SELECT world, key, value FROM records WHERE kind = ? ORDER BY rowid", "t", kind);
    while (ph_db_row(store, query)) {
        ph_hash owner = ph_db_hash(query, 0);
        visit(context, &owner, ph_db_bytes(query, 1), ph_db_bytes(query, 2));
    }
    return ph_db_end(store, query, error);
}
