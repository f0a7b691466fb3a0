#include "games/launch.h"

#include "base/keys.h"
#include "base/text.h"
#include "games/places.h"
#include "games/saves.h"
#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "os/home.h"
#include "world/save.h"

#include <stdio.h>

static char *first_folder(const ph_texts *patterns) {
    ph_texts found = {0};
    ph_places_find(patterns, NULL, &found);
    char *first = ph_strdup_or_null(found.count ? found.items[0] : NULL);
    ph_texts_free(&found);
    return first;
}

/* A friend's version can put any file into a shared save. `guarded` is a shared folder that gets only saves, or NULL.
 */
static bool could_be_from_peer(const char *program, const char *guarded) {
    char *folder;
    bool is_shared = ph_fs_real_path(program, &folder) != 0;
    for (bool at_root = false; !is_shared && !at_root;) {
        char *parent = ph_path_parent(folder), *marker = ph_path_join(parent, PH_MARKER_NAME);
        at_root = strcmp(parent, folder) == 0;
        is_shared = ph_fs_exists(marker) && !(guarded && strcmp(parent, guarded) == 0);
        free(marker);
        free(folder);
        folder = parent;
    }
    free(folder);
    return is_shared;
}

static char *first_program(const ph_recipe *recipe, const ph_texts *patterns, const char *beside) {
    ph_texts found = {0};
    ph_places_find(patterns, (const ph_variable[]){{"beside", beside}, {0}}, &found);
    char *first = NULL;
    for (size_t i = 0; i < found.count && !first; i++)
        if (ph_fs_is(found.items[i], PH_FS_FILE) &&
            !could_be_from_peer(found.items[i], ph_recipe_shares_parent(recipe) ? beside : NULL))
            first = ph_strdup(found.items[i]);
    ph_texts_free(&found);
    return first;
}

int ph_program_find(ph_program *program, const ph_recipe *recipe, const char *path, ph_error *error) {
    char *beside =
        path && ph_fs_is(path, PH_FS_FOLDER) && ph_game_save_has_form(recipe, path) ? ph_path_parent(path) : NULL;
    char *saves = first_folder(&recipe->saves);
    *program = (ph_program){.path = first_program(recipe, &recipe->programs, beside),
                            .runner = first_program(recipe, &recipe->runners, NULL)};
    if ((program->is_fallback = !program->path))
        program->path = first_program(recipe, &recipe->fallback_programs, beside);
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
    char *program_folder = ph_path_parent(program->path), *saves = first_folder(&recipe->saves);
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
    int status = ph_program_find(&program, recipe, path, error);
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
