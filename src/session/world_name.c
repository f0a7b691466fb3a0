#include "session/world_name.h"

#include "base/json.h"
#include "base/text.h"
#include "games/saves.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "session/remembered.h"
#include "world/claim.h"
#include "world/lookup.h"
#include "world/report.h"

#include <strings.h>

typedef struct {
    ph_store *store;
    const char *text;
    const ph_recipe *game;
    ph_named_world first;
    size_t count;
    ph_buf listed;
    ph_texts paths; /* that are among them already */
} search;

static char *remembered_text(ph_store *store, const ph_hash *world, const char *key) {
    json_t *record = ph_remembered_get(store, world, NULL);
    char *text = ph_strdup_or_null(json_string_value(json_object_get(record, key)));
    json_decref(record);
    return text;
}

/* The save at a path, which need not exist. */
static ph_named_world name_of_path(ph_store *store, const char *path) {
    ph_named_world named = {0};
    ph_marker marker;
    if (ph_save_real_path(path, &named.path, NULL))
        named.path = ph_path_from_user(path);
    char *parent = ph_path_parent(named.path), *last = NULL;
    named.is_kept = ph_claim_peek(store, named.path, &marker, NULL) == 0;
    if (!named.is_kept && ph_claim_peek(store, parent, &marker, NULL) == 0) { /* a save with folders beside it */
        last = remembered_text(store, &marker.world.id, "world");
        named.is_kept = last && strcmp(last, named.path) == 0;
    }
    if (named.is_kept)
        named.world = marker.world.id;
    free(parent);
    free(last);
    return named;
}

static void add(search *s, ph_named_world named, const char *what_to_type, const char *what_it_is) {
    ph_buf_printf(&s->listed, "\n    %s  (%s)", what_to_type, what_it_is);
    if (s->count++)
        free(named.path);
    else
        s->first = named;
}

/* A save that is a file goes by its name without the extension too. */
static bool is_called(const char *name, bool is_file, const char *text) {
    size_t len = strlen(text);
    return strncasecmp(name, text, len) == 0 && (!name[len] || (is_file && name[len] == '.'));
}

static void add_worlds(search *s) {
    ph_world *worlds;
    size_t count;
    ph_store_worlds(s->store, &worlds, &count, NULL);
    for (const ph_world *world = worlds; world && world < worlds + count; world++) {
        char id[PH_SHORT_ID_BYTES], *path = remembered_text(s->store, &world->id, "world");
        char *game = remembered_text(s->store, &world->id, "game");
        if ((is_called(world->name, *world->files, s->text) ||
             (path && is_called(ph_path_name(path), false, s->text))) &&
            (!s->game || !game || strcmp(game, s->game->name) == 0)) {
            add(s, (ph_named_world){.is_kept = true, .world = world->id}, ph_short_id(id, &world->id),
                path ? path : "a copy that is kept here");
            if (path)
                ph_texts_add(&s->paths, path);
        }
        free(path);
        free(game);
    }
    free(worlds);
}

/* The one world found so far may be this very save, of which only the place is not remembered. */
static void add_save(search *s, const char *path, const ph_recipe *recipe) {
    ph_named_world named = name_of_path(s->store, path);
    named.recipe = recipe;
    if (ph_texts_have(&s->paths, named.path)) {
        free(named.path);
        return;
    }
    if (s->count == 1 && !s->first.path && named.is_kept && ph_hash_equal(&named.world, &s->first.world) &&
        (!s->paths.count || !ph_fs_exists(s->paths.items[0])))
        s->count = s->listed.len = 0;
    ph_texts_add(&s->paths, named.path);
    add(s, named, path, recipe ? recipe->title : "here");
}

static void add_saves(search *s, const ph_game_catalog *catalog) {
    ph_game_saves saves;
    ph_game_saves_find(&saves, catalog);
    for (int by_title = 0; by_title < 2 && !(by_title && s->count); by_title++)
        for (const ph_game_save *save = saves.items; save && save < saves.items + saves.count; save++)
            if ((!s->game || save->recipe == s->game) &&
                (strcasecmp(by_title ? save->title : save->name, s->text) == 0 ||
                 strcasecmp(ph_path_name(save->path), s->text) == 0))
                add_save(s, save->path, save->recipe);
    ph_game_saves_free(&saves);
}

/* By the start of its name or its id. */
static int look_up(search *s, bool hosts, ph_error *error) {
    ph_world world;
    int status = ph_world_lookup(s->store, s->text, &world, error);
    if (!status)
        s->first = (ph_named_world){.is_kept = true, .world = world.id};
    if (status != PH_ERR_NO_SUCH_WORLD)
        return status;
    if (hosts)
        return ph_fail_because(error, status, "which_save", "No save or world called \"%.100s\" was found%s%s.",
                               s->text, s->game ? " for " : "", s->game ? s->game->title : "");
    return ph_fail_because(error, PH_ERR_BAD_INVITE, "which_world",
                           "\"%.100s\" is not an invite, and no world of that name is kept here. An invite looks like "
                           "game-a3f9c2-7k4m-q9xw-2hvb.",
                           s->text);
}

int ph_world_name_resolve(ph_store *store, const ph_game_catalog *catalog, const char *text, const ph_recipe *game,
                          bool hosts, ph_named_world *named, ph_error *error) {
    char *typed = ph_strdup(text);
    search s = {.store = store, .text = ph_text_trim(typed), .game = game};
    char *path = ph_path_from_user(s.text);
    bool is_path = strpbrk(s.text, "/\\") || *s.text == '.' || *s.text == '~';
    if (!is_path)
        add_worlds(&s);
    if (!is_path && hosts)
        add_saves(&s, catalog);
    if (!s.count && hosts && ph_fs_exists(path))
        add_save(&s, path, NULL);
    int status = s.count ? 0 : look_up(&s, hosts, error);
    if (s.count > 1) {
        status = ph_fail(error, PH_ERR_AMBIGUOUS, "Several are called \"%.100s\". Give one of these in its place:%s",
                         s.text, (const char *)s.listed.data);
        free(s.first.path);
    }
    *named = status ? (ph_named_world){0} : s.first;
    ph_buf_free(&s.listed);
    ph_texts_free(&s.paths);
    free(path);
    free(typed);
    return status;
}
