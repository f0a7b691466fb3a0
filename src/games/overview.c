#include "games/overview.h"

#include "base/event.h"
#include "games/launch.h"
#include "games/saves.h"

static json_t *text_or_null(const char *text) {
    return text ? ph_json_text(text) : json_null();
}

static json_t *describe_save(const ph_game_save *save) {
    char *picture = ph_game_save_picture(save->recipe, save->path);
    json_t *fields = json_pack("{so so so sI so sb}", "name", ph_json_text(save->name), "title",
                               ph_json_text(save->title), "path", ph_json_text(save->path), "modified_ms",
                               (json_int_t)save->modified_ms, "picture", text_or_null(picture), "open", save->open);
    free(picture);
    return fields;
}

static json_t *describe_game(const ph_recipe *recipe, const ph_game_saves *all) {
    json_t *saves = json_array(), *ports = json_array();
    const char *latest = NULL;
    for (const ph_game_save *save = all->items; save && save < all->items + all->count; save++) {
        if (save->recipe == recipe) {
            latest = latest ? latest : save->path;
            json_array_append_new(saves, describe_save(save));
        }
    }
    for (size_t i = 0; i < recipe->ports.count; i++)
        json_array_append_new(ports, ph_json_text(recipe->ports.items[i]));
    ph_program program;
    bool installed = ph_program_find(&program, recipe, latest, NULL) == 0 && !recipe->fault;
    json_t *game =
        json_pack("{ss so sb sb so so so so so}", "name", recipe->name, "title", ph_json_text(recipe->title),
                  "installed", installed, "tried", recipe->tried, "ports", ports, "program", text_or_null(program.path),
                  "install", text_or_null(recipe->install), "fault", text_or_null(recipe->fault), "saves", saves);
    json_object_set_new(game, "connect", text_or_null(recipe->connect));
    ph_program_free(&program);
    return game;
}

json_t *ph_games_describe(void) {
    ph_game_catalog catalog;
    ph_game_saves saves;
    ph_game_catalog_load(&catalog);
    ph_game_saves_find(&saves, &catalog);
    json_t *games = json_array();
    for (size_t i = 0; i < catalog.count; i++)
        json_array_append_new(games, describe_game(&catalog.items[i], &saves));
    ph_game_saves_free(&saves);
    ph_game_catalog_free(&catalog);
    return games;
}
