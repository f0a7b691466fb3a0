#include "world/save_use.h"

#include "os/file_lock.h"
#include "os/fs.h"
#include "os/fs_path.h"

static int check_unused(const ph_save *save, const ph_tree *tree, ph_error *error) {
    char **files = ph_alloc((tree->count + tree->left_out_count + 1) * sizeof *files), name[PH_PROGRAM_NAME_BYTES];
    size_t count = 0;
    int status = 0;
    for (size_t i = 0; i < tree->count; i++)
        if (!tree->at[i].folder)
            files[count++] = ph_path_join(save->folder, ph_entry_disk_path(&tree->at[i]));
    bool has_content = count;
    for (size_t i = 0; i < tree->left_out_count; i++) {
        if (tree->left_out[i].why != PH_LEFT_LOCK)
            continue;
        files[count] = ph_path_join(save->folder, tree->left_out[i].disk_path);
        if (ph_file_is_locked(files[count++]))
            status = ph_fail_because(error, PH_ERR_REFUSED, "game_running",
                                     "A game has %s open: it holds %s. Quit the game and try again.", save->path,
                                     tree->left_out[i].disk_path);
    }
    if (!status && has_content && ph_fs_find_user(save->path, (const char *const *)files, count, name))
        status = ph_fail_because(error, PH_ERR_REFUSED, "game_running",
                                 "The program %s is using %s. Quit it and try again.", name, save->path);
    for (size_t i = 0; i < count; i++)
        free(files[i]);
    free(files);
    return status;
}

int ph_save_inspect(const ph_scan_rules *rules, bool *empty, ph_error *error) {
    const ph_save *save = rules->save;
    *empty = !ph_fs_exists(save->folder);
    if (*empty)
        return 0;
    if (!ph_fs_is(save->folder, PH_FS_FOLDER))
        return ph_fail(error, PH_ERR_NOT_EMPTY, "%s is a file. Give a new or empty folder.", save->folder);
    ph_tree tree = {0};
    int status = ph_tree_scan(&tree, rules, NULL, error);
    *empty = !status && tree.count == 1;
    if (!status)
        status = check_unused(save, &tree, error);
    ph_tree_free(&tree);
    return status;
}

bool ph_save_folder_in_use(const char *path) {
    char *real_path;
    if (ph_fs_real_path(path, &real_path))
        return false;
    ph_save save;
    bool empty;
    ph_save_init_as_found(&save, real_path);
    int status = ph_save_inspect(&(ph_scan_rules){.save = &save}, &empty, NULL);
    ph_save_free(&save);
    free(real_path);
    return status == PH_ERR_REFUSED;
}
