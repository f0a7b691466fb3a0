#include "games/places.h"

#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "os/user_folders.h"

#include <ctype.h>

enum { MAX_STEAM_LIST_BYTES = 4 << 20 };

static bool starts_with_name(const char *text, const char *name) {
    size_t len = strlen(name);
    return *text == '{' && strncmp(text + 1, name, len) == 0 && text[1 + len] == '}';
}

static const ph_variable *variable_at(const char *text, const ph_variable *variables) {
    for (; variables && variables->name; variables++)
        if (starts_with_name(text, variables->name))
            return variables;
    return NULL;
}

char *ph_variables_fill(const char *text, const ph_variable *variables) {
    ph_buf out = {0};
    while (*text) {
        const ph_variable *variable = variable_at(text, variables);
        if (variable && variable->value)
            ph_buf_put(&out, variable->value, strlen(variable->value));
        else if (!variable)
            ph_buf_put(&out, text, 1);
        text += variable ? strlen(variable->name) + 2 : 1;
    }
    ph_buf_put(&out, "", 1);
    return (char *)out.data;
}

void ph_steam_libraries_parse(const char *text, ph_texts *libraries) {
    while ((text = strstr(text, "\"path\""))) {
        text += strlen("\"path\"");
        text += strspn(text, " \t");
        if (*text != '"')
            continue;
        ph_buf path = {0};
        for (text++; *text && *text != '"'; text++) {
            text += *text == '\\' && text[1];
            ph_buf_put(&path, text, 1);
        }
        ph_buf_put(&path, "", 1);
        ph_texts_take(libraries, (char *)path.data);
    }
}

static void add_steam_games(const char *home, ph_texts *folders) {
    ph_texts libraries = {0};
    ph_user_folders(PH_FOLDERS_STEAM, home, &libraries);
    for (size_t i = 0, installed = libraries.count; i < installed; i++) {
        char *list = ph_path_join(libraries.items[i], "steamapps/libraryfolders.vdf");
        ph_buf text = {0};
        if (ph_file_read(list, MAX_STEAM_LIST_BYTES, &text, NULL) == 0)
            ph_steam_libraries_parse((const char *)text.data, &libraries);
        ph_buf_free(&text);
        free(list);
    }
    for (size_t i = 0; i < libraries.count; i++)
        ph_texts_take(folders, ph_path_join(libraries.items[i], "steamapps/common"));
    ph_texts_free(&libraries);
}

/* Where people leave a game that came as a zip file. */
static void add_unpacked(const char *home, ph_texts *folders) {
    static const char *const names[] = {"", "Games", "Desktop", "Downloads"};
    for (size_t i = 0; i < PH_COUNT(names); i++)
        ph_texts_take(folders, ph_path_join(home, names[i]));
    ph_user_folders(PH_FOLDERS_DOCUMENTS, home, folders);
}

/* Adds the folders that the pattern starts at, and returns the rest of it; NULL if its start means nothing. */
static const char *add_starts(const char *pattern, const ph_variable *variables, ph_texts *folders) {
    static const char *const system_places[] = {[PH_FOLDERS_DATA] = "data",
                                                [PH_FOLDERS_DOCUMENTS] = "documents",
                                                [PH_FOLDERS_PROGRAMS] = "programs",
                                                [PH_FOLDERS_COMMANDS] = "path"};
    const ph_variable *variable = variable_at(pattern, variables);
    size_t kind = 0, start_len = strcspn(pattern, "/\\");
    while (kind < PH_COUNT(system_places) && !starts_with_name(pattern, system_places[kind]))
        kind++;
    char *home = ph_path_from_user("~");
    const char *rest = pattern + start_len;
    if (variable && variable->value)
        ph_texts_add(folders, variable->value);
    else if (kind < PH_COUNT(system_places))
        ph_user_folders((ph_folders_kind)kind, home, folders);
    else if (starts_with_name(pattern, "home") || (*pattern == '~' && start_len == 1))
        ph_texts_add(folders, home);
    else if (starts_with_name(pattern, "here"))
        ph_texts_take(folders, ph_path_from_user("."));
    else if (starts_with_name(pattern, "steam"))
        add_steam_games(home, folders);
    else if (starts_with_name(pattern, "unpacked"))
        add_unpacked(home, folders);
    else if (*pattern && (!start_len || pattern[start_len - 1] == ':'))
        ph_texts_take(folders, ph_format("%.*s/", (int)start_len, pattern));
    else if (!variable)
        rest = NULL;
    free(home);
    return rest;
}

bool ph_places_is_pattern(const char *pattern, const ph_variable *variables) {
    ph_texts folders = {0};
    bool known = add_starts(pattern, variables, &folders);
    ph_texts_free(&folders);
    return known;
}

static int falling(const void *a, const void *b) {
    return strcmp(*(char *const *)b, *(char *const *)a);
}

static char *lower_case(const char *text) {
    char *lower = ph_strdup(text);
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return lower;
}

static void add_children(const char *folder, const char *name, ph_texts *children) {
    if (!strchr(name, '*')) {
        ph_texts_take(children, ph_path_join(folder, name));
        return;
    }
    ph_fs_listing listing;
    char *wanted = lower_case(name);
    if (ph_fs_list(folder, &listing) == 0 && listing.count)
        qsort(listing.names, listing.count, sizeof *listing.names, falling);
    for (size_t i = 0; i < listing.count; i++) {
        char *had = lower_case(listing.names[i]);
        if (ph_path_matches(wanted, had))
            ph_texts_take(children, ph_path_join(folder, listing.names[i]));
        free(had);
    }
    free(wanted);
    ph_fs_listing_free(&listing);
}

static void find_one(const char *pattern, const ph_variable *variables, ph_texts *found) {
    ph_texts paths = {0}, names = {0};
    const char *rest = add_starts(pattern, variables, &paths);
    char *with_slashes = ph_path_with_slashes(ph_strdup(rest ? rest : ""));
    ph_texts_split(&names, with_slashes, '/');
    for (size_t step = 0; step < names.count; step++) {
        ph_texts children = {0};
        for (size_t i = 0; i < paths.count; i++)
            add_children(paths.items[i], names.items[step], &children);
        ph_texts_free(&paths);
        paths = children;
    }
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = ph_path_with_slashes(paths.items[i]);
        ph_fs_info info;
        if (ph_path_is_absolute(path) && ph_fs_stat(path, &info) == 0)
            ph_texts_add(found, path);
    }
    free(with_slashes);
    ph_texts_free(&names);
    ph_texts_free(&paths);
}

void ph_places_find(const ph_texts *patterns, const ph_variable *variables, ph_texts *found) {
    for (size_t i = 0; i < patterns->count; i++)
        find_one(patterns->items[i], variables, found);
}
