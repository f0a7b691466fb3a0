#include "world/history.h"

#include "world/db.h"
#include "world/main_line.h"

/* The column `epoch` holds a head's rank.played_s. */
#define VERSION_COLUMNS                                                                                                \
    "SELECT statement, held, new_bytes, (SELECT count(*) FROM countersignatures WHERE version = id), reported FROM "   \
    "heads "

/* Records that index what heads say of other versions: by a fork's shortened id; and where one puts a version back,
 * by its own id, giving its parent, and by the id of that version. */
#define SETTLED_KIND "settled"
#define WENT_BACK_KIND "went-back"
#define PUT_BACK_KIND "put-back"

static int no_such_version(ph_error *error) {
    return ph_fail(error, PH_ERR_NO_SUCH_VERSION, "That version is not kept here.");
}

static bool read_version(ph_store *store, sqlite3_stmt *query, ph_version *version) {
    if (!ph_db_row(store, query))
        return false;
    *version = (ph_version){.held = sqlite3_column_int(query, 1),
                            .new_bytes = sqlite3_column_int64(query, 2),
                            .copies = 1 + sqlite3_column_int(query, 3),
                            .told = sqlite3_column_int(query, 4)};
    if (!ph_head_decode_trusted(&version->head, ph_db_bytes(query, 0)))
        store->failure = SQLITE_CORRUPT;
    version->certified = version->copies >= 2 && version->copies > version->head.room.present / 2;
    return !store->failure;
}

static int read_one(ph_store *store, sqlite3_stmt *query, ph_version *version, ph_error *error) {
    bool found = read_version(store, query, version);
    int status = ph_db_end(store, query, error);
    return status || found ? status : no_such_version(error);
}

int ph_history_get(ph_store *store, const ph_hash *id, ph_version *version, ph_error *error) {
    return read_one(store, ph_db_query(store, VERSION_COLUMNS "WHERE id = ?", "h", id), version, error);
}

int ph_history_newest(ph_store *store, const ph_hash *world, ph_held held, ph_head *head, ph_error *error) {
#define MOST_PLAYED(condition)                                                                                         \
    VERSION_COLUMNS "WHERE " condition " AND epoch = (SELECT max(epoch) FROM heads WHERE " condition ")"
    const char *sql = held == PH_HELD_HEAD ? MOST_PLAYED("world = ?1 AND held >= ?2")
                                           : MOST_PLAYED("world = ?1 AND held > 0 AND held >= ?2");
    sqlite3_stmt *query = ph_db_query(store, sql, "hi", world, (int64_t)held);
    *head = (ph_head){0};
    for (ph_version version; read_version(store, query, &version);)
        if (ph_head_compare(&version.head, head) > 0)
            *head = version.head;
    int status = ph_db_end(store, query, error);
    return status || head->number ? status : no_such_version(error);
}

static ph_bytes shortened(const void *id) {
    return (ph_bytes){id, PH_SETTLED_ID_BYTES};
}

static int insert(ph_store *store, const ph_head *head, ph_error *error) {
    ph_bytes id = ph_hash_bytes(&head->id);
    int status = ph_db_begin(store, error);
    if (!status)
        status = ph_db_run(store, error,
                           "INSERT OR IGNORE INTO heads(id, world, parent, number, epoch, root, statement)"
                           " VALUES(?, ?, ?, ?, ?, ?, ?)",
                           "hhhiihb", &head->id, &head->world, &head->parent, head->number, head->rank.played_s,
                           &head->root, ph_statement_bytes(&head->statement));
    for (size_t i = 0; !status && i < head->settled_count; i++)
        status = ph_record_put(store, &head->world, SETTLED_KIND, shortened(head->settled[i]), id, error);
    /* What others went back from before we had any version is not news to us. */
    if (!status && ph_hash_is_set(&head->restores) &&
        !ph_history_newest(store, &head->world, PH_HELD_DAMAGED, &(ph_head){0}, NULL))
        status = ph_record_put(store, &head->world, WENT_BACK_KIND, id, ph_hash_bytes(&head->parent), error);
    if (!status && ph_hash_is_set(&head->restores))
        status = ph_record_put(store, &head->world, PUT_BACK_KIND, ph_hash_bytes(&head->restores), id, error);
    return ph_db_finish(store, status, error);
}

static bool is_on_main_line(ph_store *store, const ph_head *head) {
    return ph_main_line_has(store, &head->world, head->number, &head->id);
}

int ph_history_going_back(ph_store *store, const ph_head *head, ph_version *decision, ph_error *error) {
    sqlite3_stmt *query = ph_db_query(
        store, VERSION_COLUMNS "WHERE id IN (SELECT key FROM records WHERE kind = ? AND world = ? AND value = ?)",
        "thh", WENT_BACK_KIND, &head->world, &head->id);
    /* Two people may each have gone back from it, and only one of their lines goes on. */
    bool found = false, took_effect = false;
    while (!took_effect && read_version(store, query, decision)) {
        found = true;
        took_effect = is_on_main_line(store, &decision->head);
    }
    int status = ph_db_end(store, query, error);
    return status || took_effect || (found && !is_on_main_line(store, head)) ? status : no_such_version(error);
}

int ph_history_untold_going_back(ph_store *store, const ph_hash *world, ph_buf *versions, ph_error *error) {
    sqlite3_stmt *query = ph_db_query(
        store, VERSION_COLUMNS "WHERE id IN (SELECT value FROM records WHERE kind = ? AND world = ?) AND NOT reported",
        "th", WENT_BACK_KIND, world);
    for (ph_version version; read_version(store, query, &version);)
        ph_buf_put(versions, &version, sizeof version);
    return ph_db_end(store, query, error);
}

int ph_history_mark_told(ph_store *store, const ph_hash *id, ph_error *error) {
    return ph_db_run(store, error, "UPDATE heads SET reported = 1 WHERE id = ?", "h", id);
}

int ph_history_add(ph_store *store, const ph_head *head, ph_error *error) {
    sqlite3_stmt *query =
        ph_db_query(store,
                    "SELECT EXISTS(SELECT 1 FROM heads WHERE id = ?1), EXISTS(SELECT 1 FROM worlds WHERE id = ?2),"
                    " EXISTS(SELECT 1 FROM heads WHERE id = ?3 AND (world != ?2 OR number != ?4 - 1 OR epoch > ?5))",
                    "hhhii", &head->id, &head->world, &head->parent, head->number, head->rank.played_s);
    bool answered = ph_db_row(store, query);
    bool known = answered && sqlite3_column_int(query, 0), has_world = answered && sqlite3_column_int(query, 1);
    bool contradicts_parent = answered && sqlite3_column_int(query, 2);
    int status = ph_db_end(store, query, error);
    if (status || known)
        return status;
    if (!has_world)
        return ph_fail(error, PH_ERR_NO_SUCH_WORLD, "That world is no longer kept here.");
    if (contradicts_parent)
        return ph_fail(error, PH_ERR_MALFORMED, "A version does not follow from the one that it names as its parent.");
    return insert(store, head, error);
}

int ph_history_extend(ph_store *store, const ph_hash *world, const ph_hash *first, ph_bytes statements,
                      ph_error *error) {
    ph_head head = {.parent = *first};
    int status = ph_db_begin(store, error);
    for (ph_reader rest = ph_reader_of(statements.data, statements.len); !status && rest.len && !rest.failed;) {
        ph_hash expected = head.parent;
        if (ph_head_decode_trusted(&head, ph_read_sized(&rest, 2)) && ph_hash_equal(&head.id, &expected) &&
            ph_hash_equal(&head.world, world))
            status = ph_history_add(store, &head, error);
        else
            status = ph_fail(error, PH_ERR_MALFORMED, "A member sent versions that do not follow from each other.");
    }
    return ph_db_finish(store, status, error);
}

int ph_history_ancestors(ph_store *store, const ph_hash *world, const ph_hash *first, size_t most, ph_buf *statements,
                         ph_error *error) {
    ph_version version;
    int status = 0;
    for (ph_hash at = *first;
         most-- && !(status = ph_history_get(store, &at, &version, error)) && ph_hash_equal(&version.head.world, world);
         at = version.head.parent)
        ph_buf_put_sized(statements, 2, ph_statement_bytes(&version.head.statement));
    return status == PH_ERR_NO_SUCH_VERSION ? 0 : status;
}

int ph_history_hold(ph_store *store, const ph_hash *id, ph_held held, uint64_t new_bytes, ph_error *error) {
    int status = ph_db_run(store, error, "UPDATE heads SET held = ?, new_bytes = new_bytes + ? WHERE id = ?", "iih",
                           (int64_t)held, new_bytes, id);
    return status || sqlite3_changes(store->db) ? status : no_such_version(error);
}

static int newer_first(const void *a, const void *b) {
    return ph_head_compare(&((const ph_version *)b)->head, &((const ph_version *)a)->head);
}

/* Clears `tip` on each version that a side line passes through on its way back from `end` to the main line. */
static int follow_side_line(ph_store *store, const ph_head *end, ph_version *versions, size_t count, ph_error *error) {
    uint64_t lowest = end->number;
    for (size_t i = 0; i < count; i++)
        if (versions[i].tip && !versions[i].newest)
            lowest = PH_MIN(lowest, versions[i].head.number);
    ph_hash at = end->parent;
    int status = 0;
    for (uint64_t number = end->number - 1;
         !status && number >= lowest && !ph_main_line_has(store, &end->world, number, &at); number--) {
        for (size_t i = 0; i < count; i++)
            versions[i].tip &= !ph_hash_equal(&versions[i].head.id, &at);
        sqlite3_stmt *query = ph_db_query(store, "SELECT parent FROM heads WHERE id = ?", "h", &at);
        bool known = ph_db_row(store, query);
        ph_hash parent = known ? ph_db_hash(query, 0) : at;
        status = ph_db_end(store, query, error);
        at = parent;
        if (!known)
            break;
    }
    return status;
}

static bool has_record(ph_store *store, const ph_hash *world, const char *kind, ph_bytes key) {
    ph_buf value = {0};
    bool found = ph_record_get(store, world, kind, key, &value, NULL) == 0;
    ph_buf_free(&value);
    return found;
}

/* Whether a line has anything but an idle game's writes that the newest lacks, and has not been decided against. */
static int judge_line(ph_store *store, const ph_head *tip, ph_fork_state *fork, ph_error *error) {
    ph_version at = {.head = *tip};
    bool is_settled = false, is_shared = false;
    int status = 0;
    for (ph_hash parent; !status; status = ph_history_get(store, &parent, &at, error)) {
        is_settled |= has_record(store, &tip->world, SETTLED_KIND, shortened(&at.head.id));
        is_shared = is_on_main_line(store, &at.head) ||
                    has_record(store, &tip->world, PUT_BACK_KIND, ph_hash_bytes(&at.head.id));
        if (is_shared || at.head.play.origin != PH_ORIGIN_IDLE)
            break;
        parent = at.head.parent;
    }
    /* Its heads have run out: at the world's start, or where it cannot be told from a line that was played. */
    if (status == PH_ERR_NO_SUCH_VERSION)
        is_shared = at.head.number == 1;
    *fork = is_shared ? PH_FORK_NONE : is_settled ? PH_FORK_SETTLED : PH_FORK_OPEN;
    return status == PH_ERR_NO_SUCH_VERSION ? 0 : status;
}

/* `versions` are sorted. Below the main line's first known head nothing is certain, so nothing there is a fork. */
static int mark_lines(ph_store *store, ph_version *versions, size_t count, ph_error *error) {
    ph_version *end = versions + count, *newest = versions;
    for (ph_version *each = versions; each < end; each++)
        each->tip = true;
    while (newest < end && newest->held < PH_HELD_DAMAGED)
        newest++;
    if (newest == end)
        return 0;
    uint64_t first;
    int status = ph_main_line_follow(store, &newest->head, &first, error);
    newest->newest = true;
    for (ph_version *each = versions; !status && each < end; each++)
        each->tip = each == newest || !is_on_main_line(store, &each->head);
    for (ph_version *each = newest + 1; !status && each < end; each++)
        if (each->tip && each->held >= PH_HELD_DAMAGED)
            status = follow_side_line(store, &each->head, versions, count, error);
    for (ph_version *each = newest + 1; !status && each < end; each++) {
        if (each->held < PH_HELD_DAMAGED)
            continue;
        if (each->tip && each->head.number + 1 >= first) {
            status = judge_line(store, &each->head, &each->fork, error);
            each->tip = each->fork != PH_FORK_NONE;
        } else if (ph_history_going_back(store, &each->head, &(ph_version){0}, NULL) == 0) {
            each->fork = PH_FORK_SETTLED;
        }
    }
    return status;
}

int ph_history_list(ph_store *store, const ph_hash *world, ph_version **versions, size_t *count, ph_error *error) {
    ph_buf rows = {0};
    sqlite3_stmt *query = ph_db_query(store, VERSION_COLUMNS "WHERE world = ? AND held > 0", "h", world);
    for (ph_version version; read_version(store, query, &version);)
        ph_buf_put(&rows, &version, sizeof version);
    ph_version *all = *versions = (ph_version *)rows.data;
    *count = rows.len / sizeof *all;
    int status = ph_db_end(store, query, error);
    if (status || !*count)
        return status;
    qsort(all, *count, sizeof *all, newer_first);
    return mark_lines(store, all, *count, error);
}

/* Follows parents from *at while the number is above `floor`. Ends with *at on the head at that number, or on the first
 * that is missing, and says which. */
static int walk_back(ph_store *store, ph_hash *at, uint64_t floor, bool *missing, ph_error *error) {
    sqlite3_stmt *query = ph_db_query(store,
                                      "WITH RECURSIVE line(id, number) AS (SELECT id, number FROM heads WHERE id = ?1"
                                      " UNION ALL SELECT parent, line.number - 1 FROM line JOIN heads USING(id)"
                                      " WHERE line.number > ?2)"
                                      " SELECT id, min(number), id IN (SELECT id FROM heads) FROM line",
                                      "hi", at, floor);
    bool known = ph_db_row(store, query) && sqlite3_column_type(query, 0) != SQLITE_NULL;
    ph_hash reached = known ? ph_db_hash(query, 0) : *at;
    *missing = !known || !sqlite3_column_int(query, 2);
    int status = ph_db_end(store, query, error);
    *at = reached;
    return status;
}

int ph_history_descends(ph_store *store, const ph_hash *id, const ph_hash *ancestor, bool *descends, ph_error *error) {
    ph_version earlier;
    ph_hash at = *id;
    bool missing;
    int status = ph_history_get(store, ancestor, &earlier, error);
    if (!status || status == PH_ERR_NO_SUCH_VERSION)
        status = walk_back(store, &at, status ? 1 : earlier.head.number, &missing, error);
    *descends = !status && ph_hash_equal(&at, ancestor);
    return status;
}

int ph_history_gap(ph_store *store, const ph_hash *id, ph_hash *missing, ph_error *error) {
    ph_version version;
    bool found = false;
    *missing = *id;
    int status = ph_history_get(store, id, &version, error);
    if (!status)
        status = walk_back(store, missing, PH_MAX(version.head.number, PH_HISTORY_DEPTH + 1) - PH_HISTORY_DEPTH, &found,
                           error);
    if (!found)
        *missing = (ph_hash){0};
    return status;
}

static int countersign(ph_store *store, const ph_countersignature *countersignature, ph_error *error) {
    ph_version version;
    int status = ph_history_get(store, &countersignature->version, &version, error);
    if (status || version.copies > PH_MAX_COUNTERSIGNATURES ||
        memcmp(version.head.author, countersignature->key, PH_KEY_BYTES) == 0)
        return status;
    return ph_db_run(store, error, "INSERT OR IGNORE INTO countersignatures VALUES(?, ?, ?)", "hhb",
                     &countersignature->version, countersignature->key,
                     (ph_bytes){countersignature->signature, PH_SIGNATURE_BYTES});
}

/* In one transaction, since each waits for the disk. */
int ph_history_countersign(ph_store *store, const ph_countersignature *all, size_t count, ph_error *error) {
    if (!count)
        return 0;
    int status = ph_db_begin(store, error);
    for (size_t i = 0; !status && i < count; i++)
        status = countersign(store, &all[i], error);
    return ph_db_finish(store, status, error);
}

int ph_history_countersignatures(ph_store *store, const ph_hash *id, ph_countersignature out[PH_MAX_COUNTERSIGNATURES],
                                 size_t *count, ph_error *error) {
    sqlite3_stmt *query = ph_db_query(store, "SELECT key, signature FROM countersignatures WHERE version = ?", "h", id);
    for (*count = 0; *count < PH_MAX_COUNTERSIGNATURES && ph_db_row(store, query);) {
        ph_bytes key = ph_db_bytes(query, 0), signature = ph_db_bytes(query, 1);
        if (key.len != PH_KEY_BYTES || signature.len != PH_SIGNATURE_BYTES)
            continue;
        out[*count].version = *id;
        memcpy(out[*count].key, key.data, key.len);
        memcpy(out[(*count)++].signature, signature.data, signature.len);
    }
    return ph_db_end(store, query, error);
}
