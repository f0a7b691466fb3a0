#include "world/new_save.h"

#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "world/history.h"
#include "world/marker.h"

int ph_save_make(const char *real_path, char **made, ph_error *error) {
    char *above = ph_strdup(real_path);
    for (*made = NULL; !ph_fs_exists(above) && *ph_path_name(above); above = ph_path_parent(*made)) {
        free(*made);
        *made = above;
    }
    free(above);
    return *made ? ph_folder_make(real_path, error) : 0;
}

void ph_save_unmake(const char *real_path, const char *made) {
    char *folder = ph_strdup(real_path);
    while (made && ph_path_is_inside(folder, made) && (!ph_fs_exists(folder) || ph_fs_remove(folder) == 0)) {
        char *above = ph_path_parent(folder);
        free(folder);
        folder = above;
    }
    free(folder);
}

static bool has_had_files(ph_store *store, const ph_hash *world) {
    ph_version *versions;
    size_t count;
    bool found = ph_history_list(store, world, &versions, &count, NULL) != 0;
    for (size_t i = 0; i < count; i++)
        found |= versions[i].head.files > 0;
    free(versions);
    return found;
}

void ph_save_abandon(ph_store *store, const char *real_path, const char *made) {
    ph_fs_listing listing = {0};
    ph_marker marker;
    if (made && ph_fs_list(real_path, &listing) == 0 && listing.count == 1 &&
        ph_marker_read(real_path, &marker, NULL) == 0 && !has_had_files(store, &marker.world.id) &&
        ph_store_forget(store, &marker.world.id, NULL) == 0) {
        char *path = ph_path_join(real_path, PH_MARKER_NAME);
        ph_fs_remove(path);
        free(path);
    }
    ph_fs_listing_free(&listing);
    ph_save_unmake(real_path, made);
}
