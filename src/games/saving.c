#include "games/saving.h"

#include "games/launch.h"
#include "games/places.h"
#include "games/saves.h"
#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"

enum {
    LOOK_MS = 100,
    REST_MS = 1000,      /* longer than a game pauses between two files of one save */
    NOTHING_MS = 10000,  /* a game begins to write well within this */
    GIVE_UP_MS = 120000, /* as long as a game gets to save when it is stopped */
};

/* Files that the game has left behind for this long are not about to be written again. */
#define OUTDATED_NS (300 * UINT64_C(1000000000))

static void find_written(const ph_recipe *recipe, const char *path, ph_texts *files) {
    char *work = ph_launch_work_folder(recipe, path);
    ph_places_find(&recipe->saves_into, (const ph_variable[]){{"work", work}, {0}}, files);
    free(work);
}

static uint64_t stamp_of(const char *file) {
    ph_fs_info info;
    return ph_fs_stat(file, &info) == 0 ? info.modified_ns + info.size : 0;
}

uint64_t ph_saving_stamp(const ph_recipe *recipe, const char *path) {
    const ph_texts near_top = {(char *[]){"{save}", "{save}/*", "{save}/*/*", NULL}, 3};
    ph_texts files = {0};
    if (recipe->saves_into.count)
        find_written(recipe, path, &files);
    else
        ph_places_find(&near_top, (const ph_variable[]){{"save", path}, {0}}, &files);
    uint64_t stamp = 0;
    for (size_t i = 0; i < files.count; i++)
        stamp += stamp_of(files.items[i]);
    ph_texts_free(&files);
    return stamp;
}

static bool is_being_written(const char *file) {
    char name[PH_PROGRAM_NAME_BYTES], *real;
    bool used = ph_fs_real_path(file, &real) == 0 && ph_fs_find_user(real, (const char *const *)&real, 1, name);
    free(real);
    return used;
}

static bool writes_any(const ph_recipe *recipe, const char *path) {
    ph_texts files = {0};
    bool writes = false;
    find_written(recipe, path, &files);
    for (size_t i = 0; i < files.count && !writes; i++)
        writes = is_being_written(files.items[i]);
    ph_texts_free(&files);
    return writes;
}

int ph_saving_await(const ph_recipe *recipe, const char *path, uint64_t before, const atomic_bool *game_is_gone,
                    ph_error *error) {
    uint64_t began_ms = uv_hrtime() / 1000000, done_ms = began_ms + NOTHING_MS;
    for (uint64_t now_ms = began_ms; now_ms - began_ms < GIVE_UP_MS; now_ms = uv_hrtime() / 1000000) {
        uint64_t stamp = ph_saving_stamp(recipe, path);
        if (*game_is_gone)
            return ph_fail(error, PH_ERR_CANCELLED, "The game ended while it was saving.");
        if (stamp != before || (now_ms >= done_ms && writes_any(recipe, path)))
            done_ms = now_ms + REST_MS;
        if (now_ms >= done_ms)
            return 0;
        before = stamp;
        uv_sleep(LOOK_MS);
    }
    return ph_fail(error, PH_ERR_BUSY, "%s has been saving for %d minutes.", recipe->title, GIVE_UP_MS / 60000);
}

/* By way of a copy beside it, since the two may be on different disks. */
static int replace_file(const char *from, const char *to, ph_error *error) {
    char *folder = ph_path_parent(to), *draft = ph_format("%s/.%s" PH_FILE_DRAFT "saving", folder, ph_path_name(to));
    uint64_t stamp = stamp_of(from);
    ph_fs_remove(draft);
    int cause = ph_fs_copy_tree(from, draft);
    uv_file file = cause ? cause : ph_fs_open(draft, PH_FS_UPDATE);
    cause = file < 0 ? file : ph_fs_sync(file);
    ph_fs_close(file);
    bool is_torn = is_being_written(from) || stamp_of(from) != stamp;
    if (is_torn || cause || (cause = ph_fs_rename(draft, to)))
        ph_fs_remove(draft);
    else
        ph_fs_sync_folder(folder);
    free(draft);
    free(folder);
    if (is_torn)
        return ph_fail(error, PH_ERR_BUSY, "The game was in the middle of saving.");
    return cause ? ph_fs_fail(error, cause, "write", to) : 0;
}

static int collect(const ph_recipe *recipe, const char *path, bool only_if_later, ph_error *error) {
    ph_texts files = {0};
    find_written(recipe, path, &files);
    char *save = files.count ? ph_game_save_locate(recipe, path) : NULL;
    const char *latest = NULL;
    ph_fs_info info;
    /* The save's time of change is this machine's, where its time of writing may be a friend's. */
    uint64_t latest_ns = only_if_later && save && ph_fs_stat(save, &info) == 0 ? info.changed_ns : 0;
    for (size_t i = 0; save && i < files.count; i++) {
        if (ph_fs_stat(files.items[i], &info) == 0 && info.size && info.modified_ns > latest_ns) {
            latest_ns = info.modified_ns;
            latest = files.items[i];
        }
    }
    int status = latest ? replace_file(latest, save, error) : 0;
    for (size_t i = 0; latest && !status && i < files.count; i++)
        if (ph_fs_stat(files.items[i], &info) == 0 && info.modified_ns + OUTDATED_NS < latest_ns)
            ph_fs_remove(files.items[i]);
    free(save);
    ph_texts_free(&files);
    return status;
}

int ph_saving_collect(const ph_recipe *recipe, const char *path, ph_error *error) {
    return collect(recipe, path, false, error);
}

int ph_saving_recover(const ph_recipe *recipe, const char *path, ph_error *error) {
    return collect(recipe, path, true, error);
}

void ph_saving_discard(const ph_recipe *recipe, const char *path) {
    ph_texts files = {0};
    find_written(recipe, path, &files);
    for (size_t i = 0; i < files.count; i++)
        ph_fs_remove(files.items[i]);
    ph_texts_free(&files);
}
