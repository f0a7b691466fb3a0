#include "world/scan.h"

#include "base/text.h"
#include "os/disk.h"
#include "os/file.h"
#include "world/archive.h"
#include "world/db.h"
#include "world/marker.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

ph_entry *ph_tree_add(ph_tree *tree, char *path) {
    if (tree->count == tree->capacity)
        tree->at = ph_realloc(tree->at, tree->capacity = 2 * tree->capacity + 16, sizeof *tree->at);
    tree->at[tree->count] = (ph_entry){.path = path};
    return &tree->at[tree->count++];
}

static int by_path(const void *a, const void *b) {
    return ph_archive_path_compare(((const ph_entry *)a)->path, ((const ph_entry *)b)->path);
}

void ph_tree_sort(ph_tree *tree) {
    if (tree->count)
        qsort(tree->at, tree->count, sizeof *tree->at, by_path);
}

void ph_tree_free(ph_tree *tree) {
    for (size_t i = 0; i < tree->count; i++) {
        free(tree->at[i].path);
        ph_piece_list_free(&tree->at[i].pieces);
    }
    free(tree->at);
    *tree = (ph_tree){0};
}

/* Minecraft's, LevelDB's and Factorio's. */
bool ph_is_lock_file(const char *name) {
    return strcmp(name, "session.lock") == 0 || strcmp(name, "LOCK") == 0 || strcmp(name, ".lock") == 0;
}

static uint64_t nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static ph_stamp stamp_of(const struct stat *status) {
    return (ph_stamp){status->st_ino, status->st_size, nanoseconds(status->st_mtim), nanoseconds(status->st_ctim)};
}

static int check_limits(const ph_tree *tree, const char *root, ph_error *error) {
    const ph_entry *entry = &tree->at[tree->count - 1];
    if (tree->count > PH_ARCHIVE_MAX_FILES)
        return ph_fail(error, PH_ERR_TOO_LARGE,
                       "%s holds more than a million files, which is the limit. Is it the save's own folder?", root);
    if (!entry->folder && entry->stamp.size > PH_ARCHIVE_MAX_FILE_BYTES)
        return ph_fail(error, PH_ERR_TOO_LARGE,
                       "%s/%s has 4 GiB or more, and each file of a world must be smaller. No version was made.", root,
                       entry->path);
    if (!ph_archive_path_safe(ph_text_bytes(entry->path)))
        return ph_fail(error, PH_ERR_IO, "A name must be UTF-8, and a path at most %d bytes long. Rename %s/%s.",
                       PH_ARCHIVE_MAX_PATH_BYTES, root, entry->path);
    return 0;
}

static int add_name(ph_tree *tree, const char *root, size_t parent, int parent_fd, const char *name, ph_error *error) {
    char *path = parent ? ph_format("%s/%s", tree->at[parent].path, name) : ph_strdup(name);
    struct stat found;
    int status = 0;
    if (fstatat(parent_fd, name, &found, AT_SYMLINK_NOFOLLOW)) {
        char *whole = ph_format("%s/%s", root, path);
        status = errno == ENOENT ? 0 : ph_file_fail(error, "read", whole);
        free(whole);
    } else if (S_ISDIR(found.st_mode) || S_ISREG(found.st_mode) ||
               (fstatat(parent_fd, name, &found, 0) == 0 && S_ISREG(found.st_mode))) {
        tree->at[parent].empty = false;
        ph_entry *entry = ph_tree_add(tree, path);
        entry->folder = entry->empty = S_ISDIR(found.st_mode);
        entry->stamp = stamp_of(&found);
        return check_limits(tree, root, error);
    } else if (!tree->skipped++) {
        ph_text_clean(tree->first_skipped, sizeof tree->first_skipped, ph_text_bytes(path));
    }
    free(path);
    return status;
}

static bool is_left_out(const struct dirent *item, bool at_top) {
    const char *name = item->d_name;
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || (item->d_type != DT_DIR && ph_is_lock_file(name)) ||
           (at_top && strncmp(name, PH_MARKER_NAME, strlen(PH_MARKER_NAME)) == 0);
}

static int list_folder(ph_tree *tree, const char *root, size_t index, ph_error *error) {
    char *path = ph_format("%s/%s", root, tree->at[index].path);
    DIR *folder = opendir(path);
    int status = 0;
    if (!folder && (!index || (errno != ENOENT && errno != ENOTDIR)))
        status = ph_file_fail(error, "read", path);
    for (struct dirent *item; folder && !status && (errno = 0, item = readdir(folder));)
        if (!is_left_out(item, index == 0))
            status = add_name(tree, root, index, dirfd(folder), item->d_name, error);
    /* Taken after the listing, so that a rename during it shows. */
    struct stat found = {0};
    if (folder && !status && (errno || fstat(dirfd(folder), &found)))
        status = errno == ENOENT ? 0 : ph_file_fail(error, "read", path);
    tree->at[index].stamp = stamp_of(&found);
    if (folder)
        closedir(folder);
    free(path);
    return status;
}

int ph_tree_scan(ph_tree *tree, const char *folder, ph_progress *progress, ph_error *error) {
    ph_tree_add(tree, ph_strdup(""))->folder = true;
    int status = 0;
    for (size_t i = 0; !status && i < tree->count; i++)
        if (tree->at[i].folder && !(status = ph_progress_advance(progress, 0, error)))
            status = list_folder(tree, folder, i, error);
    ph_tree_sort(tree);
    return status;
}

int ph_save_folder_resolve(const ph_store *store, const char *folder, char **real_path, ph_error *error) {
    struct stat found;
    if (!(*real_path = realpath(folder, NULL)) || stat(*real_path, &found))
        return errno == ENOENT ? ph_fail(error, PH_ERR_NOT_FOUND, "There is no folder %s. Check the path.", folder)
                               : ph_file_fail(error, "open", folder);
    if (!S_ISDIR(found.st_mode))
        return ph_fail(error, PH_ERR_NOT_FOUND, "%s is not a folder. Give the folder that holds the save.", folder);
    char *store_path = realpath(store->folder, NULL);
    size_t len = strlen(*real_path);
    bool holds_store = store_path && strncmp(store_path, *real_path, len) == 0 &&
                       (len == 1 || store_path[len] == '/' || !store_path[len]);
    free(store_path);
    if (holds_store)
        return ph_fail(error, PH_ERR_REFUSED,
                       "%s holds Porthole's own files, your private key among them. Give the save's own folder.",
                       folder);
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
    ph_slot_unlock(store->lock_fd, slot_of(real_path));
}
