#include "world/save.h"

#include "base/text.h"
#include "os/fs_path.h"
#include "world/db.h"

#include <stdio.h>

void ph_save_init(ph_save *save, const char *real_path, const char *files) {
    *save =
        (ph_save){.path = ph_strdup(real_path), .folder = *files ? ph_path_parent(real_path) : ph_strdup(real_path)};
    ph_hash name = ph_hash_of(ph_text_bytes(ph_path_name(real_path)));
    char tag[9];
    snprintf(save->files, sizeof save->files, "%s", files);
    snprintf(save->marker, sizeof save->marker, PH_MARKER_NAME "%s%s", *files ? "-" : "",
             *files ? ph_hex(tag, &name, sizeof tag / 2) : "");
}

void ph_save_init_as_found(ph_save *save, const char *real_path) {
    ph_save_init(save, real_path, ph_fs_is(real_path, PH_FS_FOLDER) ? "" : ph_path_name(real_path));
}

void ph_save_free(ph_save *save) {
    free(save->path);
    free(save->folder);
    *save = (ph_save){0};
}

char *ph_save_own_path(const ph_save *save, const char *ending) {
    char *marker = ph_path_join(save->folder, save->marker), *path = ph_format("%s%s", marker, ending);
    free(marker);
    return path;
}

bool ph_save_has_file(const ph_save *save, const char *name) {
    for (const char *each = save->files; *each;) {
        size_t len = strcspn(each, "/");
        if (strlen(name) == len && strncmp(each, name, len) == 0)
            return true;
        each += len + (each[len] == '/');
    }
    return false;
}

char *ph_save_path(const ph_world *world, const char *given) {
    char *name = ph_memdup(world->files, strcspn(world->files, "/"));
    bool is_it = strcmp(ph_path_name(given), name) == 0 && !ph_fs_is(given, PH_FS_FOLDER);
    /* A name that cannot be had here leads to the folder, where the restore refuses it. */
    char *path = ph_path_join(given, is_it || !ph_path_is_safe_name(ph_text_bytes(name)) ? "" : name);
    free(name);
    return path;
}

int ph_save_real_path(const char *given, char **real_path, ph_error *error) {
    char *above = ph_path_from_user(given), *below = ph_strdup(""), *real;
    int cause;
    while ((cause = ph_fs_real_path(above, &real)) == UV_ENOENT && *ph_path_name(above) &&
           strcmp(ph_path_name(above), "..") != 0 && !ph_fs_exists(above)) {
        bool is_dot = strcmp(ph_path_name(above), ".") == 0;
        char *parent = ph_path_parent(above), *more = ph_path_join(is_dot ? "" : ph_path_name(above), below);
        free(above);
        free(below);
        above = parent;
        below = more;
    }
    *real_path = cause ? NULL : ph_path_join(real, below);
    free(real);
    free(above);
    free(below);
    return cause ? ph_fs_fail(error, cause, "open", given) : 0;
}

bool ph_save_holds_store(const ph_store *store, const char *real_path) {
    char *store_path;
    bool holds = ph_fs_real_path(store->folder, &store_path) == 0 && ph_path_is_inside(store_path, real_path);
    free(store_path);
    return holds;
}

int ph_save_resolve(const ph_store *store, const char *given, char **real_path, ph_error *error) {
    ph_fs_info found;
    int status = ph_save_real_path(given, real_path, error), cause = status ? 0 : ph_fs_stat(*real_path, &found);
    if (status == PH_ERR_NOT_FOUND || cause == UV_ENOENT)
        return ph_fail(error, PH_ERR_NOT_FOUND, "There is no folder %s. Check the path.", given);
    if (status || cause)
        return status ? status : ph_fs_fail(error, cause, "open", given);
    if (found.kind == PH_FS_OTHER)
        return ph_fail(error, PH_ERR_NOT_FOUND, "%s is neither a folder nor a file. Give the save.", given);
    if (ph_save_holds_store(store, *real_path))
        return ph_fail(error, PH_ERR_REFUSED,
                       "%s holds Porthole's own files, your private key among them. Give the save's own folder.",
                       given);
    return 0;
}

static uint64_t slot_of(const char *real_path) {
    ph_hash hash = ph_hash_of(ph_text_bytes(real_path));
    return PH_SLOT_FOLDERS + ph_load_be(hash.bytes, 7);
}

int ph_save_folder_lock(ph_store *store, const char *real_path, ph_progress *progress, ph_error *error) {
    return ph_db_lock(store, slot_of(real_path), true, progress, error);
}

void ph_save_folder_unlock(ph_store *store, const char *real_path) {
    ph_file_lock_release(store->lock, slot_of(real_path));
}
