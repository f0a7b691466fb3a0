#include "games/saves.h"

#include "games/minecraft_save.h"
#include "games/places.h"
#include "os/file_lock.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "world/save.h"

#include <strings.h>

static bool ends_with(const char *text, const char *end) {
    return strlen(text) > strlen(end) && strcasecmp(text + strlen(text) - strlen(end), end) == 0;
}

static const char *extension_of(const ph_recipe *recipe, const char *path) {
    for (size_t i = 0; i < recipe->extensions.count; i++)
        if (ends_with(ph_path_name(path), recipe->extensions.items[i]))
            return recipe->extensions.items[i];
    return NULL;
}

static bool holds(const char *folder, const char *name) {
    char *path = ph_path_join(folder, name);
    bool found = ph_fs_exists(path);
    free(path);
    return found;
}

/* The first name in `recognise` makes a folder a save. The others tell apart the games that share it, and may lie
 * outside it, so a copy need not have them. */
bool ph_game_save_has_form(const ph_recipe *recipe, const char *path) {
    return (extension_of(recipe, path) && ph_fs_is(path, PH_FS_FILE)) ||
           (recipe->recognise.count && holds(path, recipe->recognise.items[0]));
}

static size_t signs_of(const ph_recipe *recipe, const char *path) {
    if (!ph_game_save_has_form(recipe, path))
        return 0;
    for (size_t i = 1; i < recipe->recognise.count; i++)
        if (!holds(path, recipe->recognise.items[i]))
            return 0;
    return PH_MAX(recipe->recognise.count, 1);
}

const ph_recipe *ph_game_save_recognise(const ph_game_catalog *catalog, const char *path) {
    const ph_recipe *best = NULL;
    size_t most = 0;
    for (const ph_recipe *recipe = catalog->items; recipe < catalog->items + catalog->count; recipe++) {
        size_t signs = signs_of(recipe, path);
        if (signs > most) {
            most = signs;
            best = recipe;
        }
    }
    return best;
}

char *ph_game_save_name(const ph_recipe *recipe, const char *path) {
    const char *name = ph_path_name(path), *extension = extension_of(recipe, path);
    return ph_memdup(name, strlen(name) - (extension ? strlen(extension) : 0));
}

char *ph_game_save_picture(const ph_recipe *recipe, const char *path) {
    char *picture = recipe->picture ? ph_path_join(path, recipe->picture) : NULL;
    ph_fs_info info;
    if (picture && ph_fs_lstat(picture, &info) == 0 && info.kind == PH_FS_FILE)
        return picture;
    free(picture);
    return NULL;
}

bool ph_game_save_is_open(const char *path) {
    char *lock = ph_path_join(path, "session.lock");
    bool open = ph_file_is_locked(lock);
    free(lock);
    return open;
}

static uint64_t own_modified_ms(const char *path) {
    ph_fs_info info;
    return ph_fs_stat(path, &info) == 0 ? info.modified_ns / 1000000 : 0;
}

/* Games rewrite some file at the top of a save each time they save. */
static uint64_t modified_ms(const char *path) {
    ph_fs_listing listing;
    uint64_t latest = ph_fs_list(path, &listing) == 0 ? 0 : own_modified_ms(path);
    for (size_t i = 0; i < listing.count; i++) {
        char *file = ph_path_join(path, listing.names[i]);
        uint64_t modified = *listing.names[i] == '.' ? 0 : own_modified_ms(file);
        latest = PH_MAX(latest, modified);
        free(file);
    }
    ph_fs_listing_free(&listing);
    return latest;
}

static bool is_companion(const ph_recipe *recipe, const char *path) {
    for (size_t i = 0; i < recipe->companions.count; i++)
        if (ends_with(path, recipe->companions.items[i]))
            return true;
    return false;
}

static bool is_ignored(const ph_recipe *recipe, const char *path) {
    for (size_t i = 0; i < recipe->ignore.count; i++)
        if (ph_path_matches(recipe->ignore.items[i], ph_path_name(path)))
            return true;
    return false;
}

static void list_saves(const ph_recipe *recipe, const char *folder, ph_texts *paths) {
    ph_fs_listing listing;
    ph_fs_list(folder, &listing);
    for (size_t i = 0; i < listing.count; i++) {
        char *path = ph_path_join(folder, listing.names[i]);
        if (*listing.names[i] != '.' && ph_game_save_has_form(recipe, path) && !is_companion(recipe, path))
            ph_texts_add(paths, path);
        free(path);
    }
    ph_fs_listing_free(&listing);
}

char *ph_game_save_locate(const ph_recipe *recipe, const char *path) {
    if (ph_game_save_has_form(recipe, path) || (!recipe->recognise.count && !recipe->extensions.count) ||
        (recipe->extensions.count && ph_fs_is(path, PH_FS_FILE)))
        return ph_strdup(path);
    ph_texts inside = {0};
    list_saves(recipe, path, &inside);
    const char *latest = NULL;
    for (size_t i = 0; i < inside.count; i++)
        if (!latest || modified_ms(inside.items[i]) > modified_ms(latest))
            latest = inside.items[i];
    char *found = ph_strdup_or_null(latest);
    ph_texts_free(&inside);
    return found;
}

int ph_game_save_drop_strangers(const ph_recipe *recipe, const char *folder, bool *edited, ph_error *error) {
    if (ph_game_save_has_form(recipe, folder))
        return ph_fail(error, PH_ERR_REFUSED, "That version is a save by itself, and not a server's folder of %s.",
                       recipe->title);
    ph_fs_listing listing;
    int cause = ph_fs_list(folder, &listing);
    for (size_t i = 0; i < listing.count && !cause; i++) {
        char *path = ph_path_join(folder, listing.names[i]);
        bool belongs =
            ph_fs_is(path, PH_FS_FOLDER) && (ph_game_save_has_form(recipe, path) || is_companion(recipe, path));
        if (!belongs && strncmp(listing.names[i], PH_MARKER_NAME, strlen(PH_MARKER_NAME)) != 0) {
            cause = ph_fs_remove_tree(path);
            *edited = true;
        }
        free(path);
    }
    ph_fs_listing_free(&listing);
    return cause ? ph_fs_fail(error, cause, "write", folder) : 0;
}

static void add_save(ph_game_saves *saves, const ph_recipe *recipe, const char *path) {
    ph_game_save save = {.recipe = recipe,
                         .path = ph_strdup(path),
                         .name = ph_game_save_name(recipe, path),
                         .title = recipe->open_to_lan ? ph_minecraft_level_name(path) : NULL,
                         .modified_ms = modified_ms(path),
                         .open = recipe->open_to_lan && ph_game_save_is_open(path)};
    if (!save.title)
        save.title = ph_strdup(save.name);
    saves->items = ph_realloc(saves->items, saves->count + 1, sizeof save);
    saves->items[saves->count++] = save;
}

/* Launchers link one folder of saves into several instances. */
static void find_folders(const ph_recipe *recipe, ph_texts *folders) {
    ph_texts found = {0};
    ph_places_find(&recipe->saves, NULL, &found);
    for (size_t i = 0; i < found.count; i++) {
        char *real;
        if (ph_fs_real_path(found.items[i], &real) == 0 && !ph_texts_have(folders, real))
            ph_texts_add(folders, real);
        free(real);
    }
    ph_texts_free(&found);
}

static int latest_first(const void *a, const void *b) {
    const ph_game_save *x = a, *y = b;
    return x->modified_ms == y->modified_ms ? strcmp(x->path, y->path) : x->modified_ms < y->modified_ms ? 1 : -1;
}

void ph_game_saves_find(ph_game_saves *saves, const ph_game_catalog *catalog) {
    *saves = (ph_game_saves){0};
    for (const ph_recipe *recipe = catalog->items; recipe < catalog->items + catalog->count; recipe++) {
        ph_texts folders = {0}, paths = {0};
        find_folders(recipe, &folders);
        for (size_t i = 0; i < folders.count; i++)
            list_saves(recipe, folders.items[i], &paths);
        for (size_t i = 0; i < paths.count; i++) {
            const char *path = paths.items[i];
            size_t signs = is_ignored(recipe, path) ? 0 : signs_of(recipe, path);
            if (signs && signs == signs_of(ph_game_save_recognise(catalog, path), path))
                add_save(saves, recipe, path);
        }
        ph_texts_free(&folders);
        ph_texts_free(&paths);
    }
    if (saves->count)
        qsort(saves->items, saves->count, sizeof *saves->items, latest_first);
}

void ph_game_saves_free(ph_game_saves *saves) {
    for (ph_game_save *save = saves->items; save && save < saves->items + saves->count; save++) {
        free(save->path);
        free(save->name);
        free(save->title);
    }
    free(saves->items);
    *saves = (ph_game_saves){0};
}
