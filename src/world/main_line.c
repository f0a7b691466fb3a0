#include "world/main_line.h"

#include "world/db.h"

bool ph_main_line_has(ph_store *store, const ph_hash *world, uint64_t number, const ph_hash *id) {
    sqlite3_stmt *query = ph_db_query(store, "SELECT 1 FROM main_line WHERE world = ? AND number = ? AND id = ?", "hih",
                                      world, number, id);
    bool found = ph_db_row(store, query);
    return ph_db_end(store, query, NULL) == 0 && found;
}

/* Adds `from` and its ancestors, until one is there already or is missing. Whatever then lies below is another line's.
 */
static int extend(ph_store *store, const ph_hash *world, const ph_hash *from, ph_error *error) {
    sqlite3_stmt *query = ph_db_query(
        store,
        "REPLACE INTO main_line WITH RECURSIVE back(number, id, parent) AS (SELECT number, id, parent FROM heads WHERE "
        "id = ?2"
        " UNION ALL SELECT h.number, h.id, h.parent FROM back JOIN heads h ON h.id = back.parent AND h.number = "
        "back.number - 1"
        " WHERE NOT EXISTS(SELECT 1 FROM main_line l WHERE l.world = ?1 AND l.number = h.number AND l.id = h.id))"
        " SELECT ?1, number, id, parent FROM back RETURNING number, parent",
        "hh", world, from);
    uint64_t lowest = UINT64_MAX;
    ph_hash parent = {{0}};
    while (ph_db_row(store, query)) {
        if ((uint64_t)sqlite3_column_int64(query, 0) < lowest) {
            lowest = (uint64_t)sqlite3_column_int64(query, 0);
            parent = ph_db_hash(query, 1);
        }
    }
    int status = ph_db_end(store, query, error);
    if (status || lowest == UINT64_MAX || ph_main_line_has(store, world, lowest - 1, &parent))
        return status;
    return ph_db_run(store, error, "DELETE FROM main_line WHERE world = ? AND number < ?", "hi", world, lowest);
}

static int find_first(ph_store *store, const ph_hash *world, uint64_t *first, ph_hash *parent, ph_error *error) {
    sqlite3_stmt *query =
        ph_db_query(store, "SELECT number, parent FROM main_line WHERE world = ? ORDER BY number LIMIT 1", "h", world);
    *first = 0;
    if (ph_db_row(store, query)) {
        *first = (uint64_t)sqlite3_column_int64(query, 0);
        *parent = ph_db_hash(query, 1);
    }
    return ph_db_end(store, query, error);
}

/* IF NOT EXISTS would have SQLite parse its statements anew each time. */
static int make_index(ph_store *store, ph_error *error) {
    sqlite3_stmt *query = ph_db_query(store, "SELECT 1 FROM sqlite_temp_master WHERE name = 'main_line'", "");
    bool exists = ph_db_row(store, query);
    int status = ph_db_end(store, query, error);
    return status || exists ? status
                            : ph_db_run(store, error,
                                        "CREATE TEMP TABLE main_line(world BLOB, number INT, id BLOB, parent BLOB,"
                                        " PRIMARY KEY(world, number)) WITHOUT ROWID",
                                        "");
}

int ph_main_line_follow(ph_store *store, const ph_head *newest, uint64_t *first, ph_error *error) {
    const ph_hash *world = &newest->world;
    ph_hash before;
    int status;
    if ((status = make_index(store, error)) ||
        (status = ph_db_run(store, error, "DELETE FROM main_line WHERE world = ? AND number > ?", "hi", world,
                            newest->number)) ||
        (!ph_main_line_has(store, world, newest->number, &newest->id) &&
         (status = extend(store, world, &newest->id, error))) ||
        (status = find_first(store, world, first, &before, error)) || *first <= 1)
        return status;
    /* The heads that were missing may have come since. */
    status = extend(store, world, &before, error);
    return status ? status : find_first(store, world, first, &before, error);
}
