#include "games/launch.h"

#include "base/keys.h"
#include "base/text.h"
#include "games/places.h"
#include "games/saves.h"
#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "os/home.h"

#include <stdio.h>

static char *first_place(const ph_texts *patterns, const ph_variable *variables, ph_fs_kind kind) {
    ph_texts found = {0};
    ph_places_find(patterns, variables, &found);
    char *first = NULL;
    for (size_t i = 0; i < found.count && !first; i++)
        first = ph_fs_is(found.items[i], kind) ? ph_strdup(found.items[i]) : NULL;
    ph_texts_free(&found);
    return first;
}

/* No program is taken from beside a copy in our own folder, where a peer could have put one. */
static char *trusted_parent(const char *save) {
    char *ours = ph_home_path(PH_HOME_DATA, ""), *real_ours, *real = NULL;
    bool is_copy = ph_fs_real_path(ours, &real_ours) == 0 && save && ph_fs_real_path(save, &real) == 0 &&
                   ph_path_is_inside(real, real_ours);
    free(ours);
    free(real_ours);
    free(real);
    return save && !is_copy ? ph_path_parent(save) : NULL;
}

int ph_program_find(ph_program *program, const ph_recipe *recipe, const char *save, ph_error *error) {
    char *beside = trusted_parent(save), *saves = first_place(&recipe->saves, NULL, PH_FS_FOLDER);
    const ph_variable variables[] = {{"beside", beside}, {0}};
    *program = (ph_program){.path = first_place(&recipe->programs, variables, PH_FS_FILE),
                            .runner = first_place(&recipe->runners, variables, PH_FS_FILE)};
    if ((program->is_fallback = !program->path))
        program->path = first_place(&recipe->fallback_programs, variables, PH_FS_FILE);
    bool found = recipe->open_to_lan ? saves != NULL : program->path && (program->runner || !recipe->runners.count);
    free(beside);
    free(saves);
    if (found)
        return 0;
    char *file = ph_game_catalog_user_file(recipe->name);
    ph_error_set(error, PH_ERR_NOT_FOUND,
                 "%s was not found on this computer. %s%sIf it is in an unusual place, set %s in %s.", recipe->title,
                 recipe->install ? recipe->install : "", recipe->install ? " " : "",
                 recipe->open_to_lan ? "saves"
                 : program->path     ? "runners"
                                     : "programs",
                 file);
    free(file);
    return PH_ERR_NOT_FOUND;
}

void ph_program_free(ph_program *program) {
    free(program->path);
    free(program->runner);
}

char *ph_launch_work_folder(const ph_recipe *recipe, const char *path) {
    enum { NAME_BYTES = 8 };
    uint8_t hash[PH_HASH_BYTES];
    char hex[2 * NAME_BYTES + 1];
    ph_sha256(hash, path ? path : "", path ? strlen(path) : 0);
    char *name = ph_format("running/%s-%s", recipe->name, ph_hex(hex, hash, NAME_BYTES));
    char *folder = ph_home_path(PH_HOME_DATA, name);
    free(name);
    return folder;
}

static void add_filled(ph_texts *out, const ph_texts *texts, const ph_variable *variables) {
    for (size_t i = 0; i < texts->count; i++)
        ph_texts_take(out, ph_variables_fill(texts->items[i], variables));
}

static int write_settings(const ph_recipe *recipe, const char *work, const ph_variable *variables, ph_error *error) {
    if (!recipe->settings_file || !recipe->settings)
        return ph_folder_make(work, error);
    char *file = ph_path_join(work, recipe->settings_file), *text = ph_variables_fill(recipe->settings, variables);
    int status = ph_file_replace(file, ph_text_bytes(text), error);
    free(file);
    free(text);
    return status;
}

static int fill_in(ph_launch *launch, const ph_recipe *recipe, const ph_program *program, uint16_t port,
                   ph_error *error) {
    const char *save = launch->save;
    char number[8], *name = save ? ph_game_save_name(recipe, save) : NULL, *folder = save ? ph_path_parent(save) : NULL;
    char *program_folder = ph_path_parent(program->path), *saves = first_place(&recipe->saves, NULL, PH_FS_FOLDER);
    snprintf(number, sizeof number, "%u", port);
    const ph_variable variables[] = {{"save", save},
                                     {"name", name},
                                     {"folder", folder},
                                     {"port", number},
                                     {"work", launch->work},
                                     {"saves", saves ? saves : launch->work},
                                     {"program", program->path},
                                     {"program_folder", program_folder},
                                     {0}};
    ph_texts_add(&launch->argv, program->runner ? program->runner : program->path);
    if (program->is_fallback)
        add_filled(&launch->argv, &recipe->fallback_arguments, variables);
    add_filled(&launch->argv, &recipe->arguments, variables);
    add_filled(&launch->environment, &recipe->environment, variables);
    launch->working_folder = ph_variables_fill(recipe->working_folder ? recipe->working_folder : "{work}", variables);
    /* A peer chose the name, which must not become an option, or a second line of the settings. */
    int status = name && (*name == '-' || strpbrk(name, "\r\n"))
                     ? ph_fail(error, PH_ERR_REFUSED, "%s cannot be given a save with the name of %s. Rename it.",
                               recipe->title, save)
                     : write_settings(recipe, launch->work, variables, error);
    free(name);
    free(folder);
    free(program_folder);
    free(saves);
    return status;
}

int ph_launch_prepare(ph_launch *launch, const ph_recipe *recipe, const char *path, uint16_t port, ph_error *error) {
    *launch = (ph_launch){.save = path ? ph_game_save_locate(recipe, path) : NULL,
                          .work = ph_launch_work_folder(recipe, path)};
    if (path && !launch->save)
        return ph_fail(error, PH_ERR_NOT_FOUND, "%s holds no save of %s.", path, recipe->title);
    ph_program program;
    int status = ph_program_find(&program, recipe, launch->save, error);
    if (!status && program.path)
        status = fill_in(launch, recipe, &program, port, error);
    ph_program_free(&program);
    return status;
}

void ph_launch_free(ph_launch *launch) {
    ph_texts_free(&launch->argv);
    ph_texts_free(&launch->environment);
    free(launch->working_folder);
    free(launch->save);
    free(launch->work);
    *launch = (ph_launch){0};
}
