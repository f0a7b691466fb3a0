#include "games/catalog.h"

#include "base/text.h"
#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "os/home.h"
#include "os/user_folders.h"

#include <ctype.h>
#include <strings.h>

#define EXTENSION ".toml"
enum { MAX_RECIPE_BYTES = 1 << 16 };

static const struct {
    const char *name, *text;
} built_in[] = {
#include "recipe_files.h"
};

static bool answers_to(const ph_recipe *recipe, const char *name) {
    for (size_t i = 0; i < recipe->aliases.count; i++)
        if (strcasecmp(recipe->aliases.items[i], name) == 0)
            return true;
    return strcasecmp(recipe->name, name) == 0 || strcasecmp(recipe->title, name) == 0;
}

static ph_recipe *find(const ph_game_catalog *catalog, const char *name) {
    for (ph_recipe *recipe = catalog->items; recipe < catalog->items + catalog->count; recipe++)
        if (answers_to(recipe, name))
            return recipe;
    return NULL;
}

static ph_recipe *add(ph_game_catalog *catalog, const char *name) {
    catalog->items = ph_realloc(catalog->items, catalog->count + 1, sizeof *catalog->items);
    ph_recipe *recipe = &catalog->items[catalog->count++];
    *recipe = (ph_recipe){.title = ph_strdup(name)};
    ph_game_name_copy(recipe->name, ph_text_bytes(name));
    return recipe;
}

/* "My Game.toml" is the recipe my-game. Notepad adds ".txt" to the name unasked. */
static bool name_of_file(char name[PH_GAME_NAME_BYTES], const char *file) {
    const char *dot = strchr(file, '.');
    if (!dot || (strcasecmp(dot, EXTENSION) != 0 && strcasecmp(dot, EXTENSION ".txt") != 0))
        return false;
    size_t len = PH_MIN((size_t)(dot - file), PH_GAME_NAME_BYTES - 1);
    for (size_t i = 0; i < len; i++)
        name[i] = (char)((unsigned char)file[i] < 0x80 && isalnum(file[i]) ? tolower(file[i]) : '-');
    name[len] = 0;
    return len;
}

static void read_user_file(ph_game_catalog *catalog, const char *name, const char *path) {
    ph_recipe *recipe = find(catalog, name);
    recipe = recipe ? recipe : add(catalog, name);
    ph_buf text = {0};
    ph_error error;
    if ((ph_file_read(path, MAX_RECIPE_BYTES, &text, &error) ||
         ph_recipe_read(recipe, path, ph_buf_bytes(&text), ph_system_name, &error)) &&
        !recipe->fault)
        recipe->fault = ph_strdup(error.message);
    ph_buf_free(&text);
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const ph_recipe *)a)->name, ((const ph_recipe *)b)->name);
}

void ph_game_catalog_load(ph_game_catalog *catalog) {
    *catalog = (ph_game_catalog){0};
    ph_error error;
    for (size_t i = 0; i < PH_COUNT(built_in); i++) {
        ph_recipe *recipe = add(catalog, built_in[i].name);
        if (ph_recipe_read(recipe, recipe->name, ph_text_bytes(built_in[i].text), ph_system_name, &error))
            recipe->fault = ph_strdup(error.message);
    }
    char *folder = ph_home_path(PH_HOME_CONFIG, "games"), name[PH_GAME_NAME_BYTES];
    ph_fs_listing files;
    ph_fs_list(folder, &files);
    for (size_t i = 0; i < files.count; i++) {
        char *path = ph_path_join(folder, files.names[i]);
        if (name_of_file(name, files.names[i]))
            read_user_file(catalog, name, path);
        free(path);
    }
    qsort(catalog->items, catalog->count, sizeof *catalog->items, by_name);
    ph_fs_listing_free(&files);
    free(folder);
}

void ph_game_catalog_free(ph_game_catalog *catalog) {
    for (size_t i = 0; i < catalog->count; i++)
        ph_recipe_free(&catalog->items[i]);
    free(catalog->items);
    *catalog = (ph_game_catalog){0};
}

int ph_game_catalog_find(const ph_game_catalog *catalog, const char *name, const ph_recipe **recipe, ph_error *error) {
    char *typed = ph_strdup(name);
    const ph_recipe *found = find(catalog, ph_text_trim(typed));
    free(typed);
    *recipe = found && !found->fault ? found : NULL;
    if (found)
        return found->fault ? ph_fail(error, PH_ERR_BAD_CONFIG, "%s", found->fault) : 0;
    ph_buf names = {0};
    for (size_t i = 0; i < catalog->count; i++)
        ph_buf_printf(&names, "%s%s", i ? ", " : "", catalog->items[i].name);
    ph_error_set(error, PH_ERR_NOT_FOUND, "This computer has no recipe for \"%.60s\". It has: %s.", name,
                 (const char *)names.data);
    ph_buf_free(&names);
    return PH_ERR_NOT_FOUND;
}

char *ph_game_catalog_user_file(const char *name) {
    char *inside = ph_format("games/%s" EXTENSION, name), *path = ph_home_path(PH_HOME_CONFIG, inside);
    free(inside);
    return path;
}
