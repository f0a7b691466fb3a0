/* Each folder that stays in place gets a hidden one with `new` and `old` in it, so that every move is a rename within
 * one file system. The hidden folder at the top also has the new marker. While that is there the moves are undone after
 * a kill; putting it in its place makes them final. */
#include "world/install.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "world/path_map.h"

#include <inttypes.h>

static const char MAGIC[] = "porthole journal\n";

enum { FORMAT = 1, MAX_JOURNAL_BYTES = 256 << 20 };

/* On disk. */
typedef enum { STEP_FOLDER = 1, STEP_OUT, STEP_IN } step_kind;

typedef struct {
    step_kind kind;
    char *folder, *name; /* the first is from the save's folder; a STEP_FOLDER has an empty name */
} step;

/* The top folder comes first, each folder before those in it, and every move out before any move in. */
typedef struct {
    const ph_save *save;
    step *steps;
    size_t count, capacity;
} journal;

static void add_step(journal *j, step_kind kind, ph_bytes folder, ph_bytes name) {
    if (j->count == j->capacity)
        j->steps = ph_realloc(j->steps, j->capacity = 2 * j->capacity + 16, sizeof *j->steps);
    j->steps[j->count++] = (step){kind, ph_memdup(folder.data, folder.len), ph_memdup(name.data, name.len)};
}

static void plan(journal *j, step_kind kind, const char *folder, const char *name) {
    add_step(j, kind, ph_text_bytes(folder), ph_text_bytes(name));
}

static void free_journal(journal *j) {
    for (size_t i = 0; i < j->count; i++) {
        free(j->steps[i].folder);
        free(j->steps[i].name);
    }
    free(j->steps);
}

/* Takes `start`. */
static char *extend(char *start, const char *name) {
    char *path = ph_path_join(start, name);
    free(start);
    return path;
}

static char *place_of(const journal *j, const char *folder, const char *name) {
    return extend(ph_path_join(j->save->folder, folder), name);
}

static char *hidden_place_of(const journal *j, const char *folder, const char *side, const char *name) {
    char *hidden = ph_format("%s" PH_OWN_MOVING, j->save->marker);
    char *path = extend(extend(place_of(j, folder, hidden), side), name);
    free(hidden);
    return path;
}

static char *pending_marker(const journal *j) {
    return hidden_place_of(j, "", "marker", "");
}

/* Takes `path`. */
static int check(int cause, const char *action, char *path, ph_error *error) {
    int status = cause ? ph_fs_fail(error, cause, action, path) : 0;
    free(path);
    return status;
}

static int write_journal(const journal *j, bool with_moves, ph_error *error) {
    ph_buf content = {0};
    ph_buf_put(&content, MAGIC, strlen(MAGIC));
    ph_buf_put_be(&content, 1, FORMAT);
    for (const step *each = j->steps; each < j->steps + j->count; each++) {
        if (each->kind != STEP_FOLDER && !with_moves)
            continue;
        ph_buf_put_be(&content, 1, each->kind);
        ph_buf_put_sized(&content, 2, ph_text_bytes(each->folder));
        ph_buf_put_sized(&content, 2, ph_text_bytes(each->name));
    }
    char *path = ph_save_own_path(j->save, PH_OWN_JOURNAL);
    int status = ph_file_replace(path, ph_buf_bytes(&content), error);
    free(path);
    ph_buf_free(&content);
    return status;
}

/* A journal can come with a folder from anywhere. */
static bool stays_inside(const char *path) {
    for (size_t len; *path; path += len + (path[len] == '/'))
        if (!ph_path_is_safe_name((ph_bytes){(const uint8_t *)path, len = strcspn(path, "/")}))
            return false;
    return true;
}

static int read_journal(journal *j, const char *path, ph_error *error) {
    ph_buf content = {0};
    int status = ph_file_read(path, MAX_JOURNAL_BYTES, &content, error);
    ph_reader reader = ph_reader_of(content.data, content.len);
    bool sound = ph_bytes_equal(ph_read_bytes(&reader, strlen(MAGIC)), ph_text_bytes(MAGIC));
    if (sound && ph_read_be(&reader, 1) > FORMAT)
        status = ph_fail(error, PH_ERR_TOO_NEW, "%s was written by a newer Porthole. Update this one.", path);
    while (!status && sound && reader.len) {
        uint64_t kind = ph_read_be(&reader, 1);
        ph_bytes folder = ph_read_sized(&reader, 2), name = ph_read_sized(&reader, 2);
        if ((sound = !reader.failed && kind >= STEP_FOLDER && kind <= STEP_IN && (kind == STEP_FOLDER) == !name.len)) {
            add_step(j, (step_kind)kind, folder, name);
            sound = stays_inside(j->steps[j->count - 1].folder) && stays_inside(j->steps[j->count - 1].name);
        }
    }
    ph_buf_free(&content);
    if (status || (sound && j->count))
        return status;
    return ph_fail(error, PH_ERR_DAMAGED,
                   "A restore into %s was interrupted, and %s is damaged, so the save may be part old and part new. "
                   "Restore the world into a new folder.",
                   j->save->path, path);
}

static int sync_folders(const journal *j, ph_error *error) {
    int status = 0;
    for (const step *each = j->steps; !status && each < j->steps + j->count; each++) {
        if (each->kind != STEP_FOLDER)
            continue;
        char *paths[] = {place_of(j, each->folder, ""), hidden_place_of(j, each->folder, "", ""),
                         hidden_place_of(j, each->folder, "old", ""), hidden_place_of(j, each->folder, "new", "")};
        for (size_t i = 0; i < PH_COUNT(paths); i++) {
            int cause = ph_fs_sync_folder(paths[i]);
            if (!status && cause && !ph_fs_is_missing(cause))
                status = ph_fs_fail(error, cause, "write", paths[i]);
            free(paths[i]);
        }
    }
    return status;
}

static int move(const journal *j, const step *s, ph_error *error) {
    char *place = place_of(j, s->folder, s->name);
    char *hidden = hidden_place_of(j, s->folder, s->kind == STEP_OUT ? "old" : "new", s->name);
    int cause = s->kind == STEP_OUT ? ph_fs_rename(place, hidden) : ph_fs_rename(hidden, place);
    free(hidden);
    return check(cause, "replace", place, error);
}

/* Does nothing to a step that was not made, or has been undone. */
static int move_back(const journal *j, const step *s, ph_error *error) {
    char *place = place_of(j, s->folder, s->name), *old = hidden_place_of(j, s->folder, "old", s->name);
    char *new = hidden_place_of(j, s->folder, "new", s->name);
    bool comes_back = s->kind == STEP_OUT && ph_fs_exists(old);
    int cause = 0;
    /* A game that was started meanwhile may have taken the name. */
    if (comes_back && ph_fs_exists(place))
        cause = ph_fs_remove_tree(new);
    if (!cause && (comes_back || s->kind == STEP_IN) && ph_fs_exists(place) && !ph_fs_exists(new))
        cause = ph_fs_rename(place, new);
    if (!cause && comes_back)
        cause = ph_fs_rename(old, place);
    free(old);
    free(new);
    return check(cause, "put back", place, error);
}

/* Those that were moved in must all be out before an old one is back, or a second undoing would take that for new. So
 * `new` has each of their names from then on. */
static int undo(const journal *j, ph_error *error) {
    int status = 0;
    for (size_t i = j->count; !status && i-- > 0;)
        if (j->steps[i].kind != STEP_FOLDER)
            status = move_back(j, &j->steps[i], error);
    if (status || (status = sync_folders(j, error)))
        return status;
    char *marker = pending_marker(j);
    int cause = ph_fs_remove(marker);
    status = check(ph_fs_is_missing(cause) ? 0 : cause, "remove", marker, error);
    return status ? status : sync_folders(j, error);
}

static int clean_up(const journal *j, ph_error *error) {
    int status = 0;
    for (size_t i = j->count; !status && i-- > 0;) {
        if (j->steps[i].kind != STEP_FOLDER)
            continue;
        char *hidden = hidden_place_of(j, j->steps[i].folder, "", "");
        status = check(ph_fs_remove_tree(hidden), "remove", hidden, error);
    }
    if (status)
        return status;
    char *path = ph_save_own_path(j->save, PH_OWN_JOURNAL);
    return check(ph_fs_remove_tree(path), "remove", path, error);
}

/* What becomes of a name in the old save; one that has none of these is moved out. */
static const char KEEP[] = "keep", KEEP_IF_FREE[] = "keep if free", ENTER[] = "enter", ENTER_LINK[] = "enter link";

static void give_role(ph_path_map *roles, const char *path, const char *role) {
    ph_path_map_add(roles, path, role);
    char *above = ph_strdup(path);
    for (char *slash; (slash = strrchr(above, '/'));) {
        *slash = 0;
        ph_path_map_add(roles, above, ENTER);
    }
    free(above);
}

static ph_path_map roles_in(const ph_save *save, const ph_tree *old) {
    ph_path_map roles = {0};
    char *names = ph_format("%s" PH_OWN_NAMES, save->marker);
    for (const ph_entry *each = old->at; each && each < old->at + old->count; each++)
        if (each->anchor)
            give_role(&roles, ph_entry_disk_path(each), each->anchor == PH_ANCHOR_LINK ? ENTER_LINK : ENTER);
    for (const ph_left_out *each = old->left_out; each && each < old->left_out + old->left_out_count; each++) {
        const char *path = each->disk_path;
        if (each->why != PH_LEFT_LOCK && strcmp(path, save->marker) != 0 && strcmp(path, names) != 0)
            give_role(&roles, path, each->why == PH_LEFT_EXCLUDED ? KEEP : KEEP_IF_FREE);
    }
    free(names);
    return roles;
}

static int plan_name(journal *j, const ph_path_map *roles, const char *staging, const char *folder, const char *name,
                     ph_error *error) {
    char *path = ph_path_join(folder, name), *staged = ph_path_join(staging, path);
    const char *role = ph_path_map_get(roles, path);
    bool is_staged = ph_fs_exists(staged), is_folder = ph_fs_is(staged, PH_FS_FOLDER);
    int status = 0;
    role = role ? role : "";
    if (strcmp(role, KEEP) == 0) {
        int cause = strcmp(path, PH_MARKER_NAME) == 0 ? 0 : ph_fs_remove_tree(staged);
        status = cause ? ph_fs_fail(error, cause, "remove", staged) : 0;
    } else if (strcmp(role, ENTER) == 0 && is_staged && !is_folder) {
        status = ph_fail(error, PH_ERR_REFUSED,
                         "This version has a file where %s has the folder %s, which holds things that are in no "
                         "version. Move that folder away.",
                         j->save->folder, path);
    } else if (strcmp(role, ENTER) == 0 || (strcmp(role, ENTER_LINK) == 0 && is_folder)) {
        plan(j, STEP_FOLDER, path, "");
    } else if (strcmp(role, KEEP_IF_FREE) == 0 ? is_staged : strcmp(path, j->save->marker) != 0) {
        plan(j, STEP_OUT, folder, name);
    }
    free(path);
    free(staged);
    return status;
}

static int plan_moves_out(journal *j, const ph_path_map *roles, const char *staging, ph_error *error) {
    int status = 0;
    plan(j, STEP_FOLDER, "", "");
    for (size_t i = 0; !status && i < j->count; i++) {
        if (j->steps[i].kind != STEP_FOLDER)
            continue;
        const char *folder = j->steps[i].folder;
        char *path = place_of(j, folder, "");
        ph_fs_listing listing;
        status = check(ph_fs_list(path, &listing), "read", path, error);
        for (size_t k = 0; !status && k < listing.count; k++)
            status = plan_name(j, roles, staging, folder, listing.names[k], error);
        ph_fs_listing_free(&listing);
    }
    return status;
}

/* What is renamed is durable already. */
static int transfer(const char *from, const char *to, bool *copied) {
    int cause = ph_fs_rename(from, to);
    *copied |= cause == UV_EXDEV;
    return cause == UV_EXDEV ? ph_fs_copy_tree(from, to) : cause;
}

static int make_hidden_folders(const journal *j, const char *folder) {
    static const char *const sides[] = {"", "old", "new"};
    int cause = 0;
    for (size_t i = 0; !cause && i < PH_COUNT(sides); i++) {
        char *path = hidden_place_of(j, folder, sides[i], "");
        if (i || !(cause = ph_fs_remove_tree(path)))
            cause = ph_fs_make_folder(path, false);
        free(path);
    }
    return cause;
}

/* Brings what is staged for a folder into its hidden one. */
static int gather(journal *j, const char *staging, const char *folder, ph_error *error) {
    char *staged = ph_path_join(staging, folder), *names = ph_format("%s" PH_OWN_NAMES, j->save->marker);
    ph_fs_listing listing = {0};
    bool copied = false;
    int cause = make_hidden_folders(j, folder);
    if (!cause && ph_fs_exists(staged))
        cause = ph_fs_list(staged, &listing);
    for (size_t i = 0; !cause && i < listing.count; i++) {
        const char *name = listing.names[i];
        bool is_marker = !*folder && strcmp(name, PH_MARKER_NAME) == 0;
        char *from = ph_path_join(staged, name);
        if (!*folder && strcmp(name, PH_MARKER_NAME PH_OWN_NAMES) == 0)
            name = names;
        char *to = is_marker ? pending_marker(j) : hidden_place_of(j, folder, "new", name);
        if (!(cause = transfer(from, to, &copied)) && !is_marker)
            plan(j, STEP_IN, folder, name);
        free(from);
        free(to);
    }
    if (!cause && *folder)
        cause = ph_fs_remove_tree(staged);
    char *hidden = hidden_place_of(j, folder, "", "");
    if (!cause && copied)
        cause = ph_fs_sync_tree(hidden);
    ph_fs_listing_free(&listing);
    free(hidden);
    free(names);
    free(staged);
    return check(cause, "write in", place_of(j, folder, ""), error);
}

static int make_moves(journal *j, const char *staging, ph_error *error) {
    char *pending = pending_marker(j), *marker = ph_save_own_path(j->save, "");
    int status = 0;
    for (size_t i = j->count; !status && i-- > 0;)
        if (j->steps[i].kind == STEP_FOLDER)
            status = gather(j, staging, j->steps[i].folder, error);
    /* With no marker to put in place, an empty file stands in, and removing that makes the moves final. */
    bool has_marker = ph_fs_exists(pending);
    if (!status && !has_marker)
        status = ph_file_create(pending, (ph_bytes){0}, error);
    if (!status && !(status = sync_folders(j, error)))
        status = write_journal(j, true, error);
    for (size_t i = 0; !status && i < j->count; i++)
        if (j->steps[i].kind != STEP_FOLDER)
            status = move(j, &j->steps[i], error);
    if (!status && !(status = sync_folders(j, error))) {
        int cause = has_marker ? ph_fs_rename(pending, marker) : ph_fs_remove(pending);
        status = cause ? ph_fs_fail(error, cause, "write", marker) : 0;
    }
    free(pending);
    free(marker);
    return status;
}

static int install_in_place(const ph_save *save, const ph_path_map *roles, const char *staging, ph_error *error) {
    journal j = {.save = save};
    int status = plan_moves_out(&j, roles, staging, error);
    if (!status && !(status = write_journal(&j, false, error))) {
        status = make_moves(&j, staging, error);
        /* Whatever stops these, the next start does them. */
        if (!(status ? undo(&j, NULL) : sync_folders(&j, NULL)))
            clean_up(&j, NULL);
    }
    free_journal(&j);
    return status;
}

/* For overlayfs, which cannot move a folder of its lower layer, such as one that came with a container's image: moves
 * only files, and afterwards removes the folders that the new content lacks. */
static int install_file_by_file(const ph_save *save, const ph_tree *old, ph_path_map *roles, const char *staging,
                                ph_error *error) {
    ph_buf unwanted = {0};
    for (size_t i = old->count; i-- > 1;) {
        const char *path = ph_entry_disk_path(&old->at[i]);
        if (!old->at[i].folder || old->at[i].anchor)
            continue;
        char *place = ph_path_join(save->folder, path), *staged = ph_path_join(staging, path);
        if (!ph_fs_exists(staged))
            ph_buf_put(&unwanted, place, strlen(place) + 1);
        give_role(roles, path, ENTER);
        free(place);
        free(staged);
    }
    int status = install_in_place(save, roles, staging, error);
    for (size_t at = 0; !status && at < unwanted.len; at += strlen((char *)unwanted.data + at) + 1)
        ph_fs_remove((char *)unwanted.data + at);
    ph_buf_free(&unwanted);
    return status;
}

int ph_install(const ph_save *save, const ph_tree *old, const char *staging, ph_error *error) {
    ph_path_map roles = roles_in(save, old);
    int status = 0;
    if (!*save->files && !ph_fs_exists(save->path)) {
        int cause = ph_fs_rename(staging, save->path);
        status = cause ? ph_fs_fail(error, cause, "write", save->path) : 0;
    } else if (*save->files || roles.map.count || ph_fs_exchange(staging, save->path)) {
        status = ph_fs_folders_may_stick(save->folder) ? install_file_by_file(save, old, &roles, staging, error)
                                                       : install_in_place(save, &roles, staging, error);
    }
    ph_path_map_free(&roles);
    char *parent = ph_path_parent(save->path);
    if (!status)
        ph_fs_sync_folder(parent);
    free(parent);
    return status;
}

bool ph_install_is_unfinished(const ph_save *save) {
    char *path = ph_save_own_path(save, PH_OWN_JOURNAL);
    bool found = ph_fs_exists(path);
    free(path);
    return found;
}

static bool was_written_after(const char *folder, uint64_t time_ns) {
    ph_save save;
    ph_tree tree = {0};
    bool found = false;
    ph_save_init(&save, folder, "");
    ph_tree_scan(&tree, &(ph_scan_rules){.save = &save}, NULL, NULL);
    for (size_t i = 0; i < tree.count; i++)
        found |= !tree.at[i].folder && tree.at[i].stamp.modified_ns > time_ns &&
                 tree.at[i].stamp.modified_ns / 1000000 <= ph_unix_ms();
    ph_tree_free(&tree);
    ph_save_free(&save);
    return found;
}

/* Gives the last place where something was kept, or NULL. */
static int keep_later_writes(const journal *j, uint64_t time_ns, char **kept, ph_error *error) {
    char *name = ph_format("%s.interrupted-%" PRIu64, j->save->marker, ph_unix_ms() / 1000);
    int status = 0;
    for (size_t i = j->count; !status && i-- > 0;) {
        char *new = hidden_place_of(j, j->steps[i].folder, "new", "");
        if (j->steps[i].kind == STEP_FOLDER && was_written_after(new, time_ns)) {
            free(*kept);
            int cause = ph_fs_rename(new, *kept = place_of(j, j->steps[i].folder, name));
            status = cause ? ph_fs_fail(error, cause, "write", *kept) : 0;
        }
        free(new);
    }
    free(name);
    return status;
}

int ph_install_recover(const ph_save *save, ph_error *error) {
    journal j = {.save = save};
    char *path = ph_save_own_path(save, PH_OWN_JOURNAL), *pending = pending_marker(&j), *kept = NULL;
    ph_fs_info written;
    int status = 0;
    if (ph_fs_stat(path, &written) == 0 && !(status = read_journal(&j, path, error))) {
        if (ph_fs_exists(pending))
            status = undo(&j, error);
        if (!status && j.steps[j.count - 1].kind == STEP_IN)
            status = keep_later_writes(&j, written.modified_ns, &kept, error);
        if (!status)
            status = clean_up(&j, error);
    }
    if (!status && kept)
        status = ph_fail(error, PH_ERR_REFUSED,
                         "A restore into %s was interrupted, and a game has used the half-written save since. The save "
                         "is back as it was before the restore, and what the game wrote is in %s. Try again to go on.",
                         save->path, kept);
    free_journal(&j);
    free(kept);
    free(pending);
    free(path);
    return status;
}
