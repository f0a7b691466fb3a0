#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "games/overview.h"

/* Scripts get them all; a person with many is shown the latest. */
enum { SAVES_SHOWN = 12 };

static void put_save(ph_buf *text, const json_t *save) {
    char title[128], path[1024];
    ph_buf_printf(text, "\n    %-20s  %s%s",
                  ph_text_clean(title, sizeof title, ph_text_bytes(ph_field_text(save, "title"))),
                  ph_text_clean(path, sizeof path, ph_text_bytes(ph_field_text(save, "path"))),
                  ph_field_true(save, "open") ? "  (open now)" : "");
}

static void tell_game(json_t *game) {
    const json_t *saves = json_object_get(game, "saves");
    size_t count = json_array_size(saves);
    bool installed = ph_field_true(game, "installed");
    ph_buf text = {0};
    ph_buf_printf(&text, "%-17s %s: %s%s%s", ph_field_text(game, "name"), ph_field_text(game, "title"),
                  installed ? "installed" : "not found", installed && !count ? ", with no saves" : "",
                  installed && !ph_field_true(game, "tried") ? " (Porthole was not tried with it)" : "");
    if (*ph_field_text(game, "fault"))
        ph_buf_printf(&text, "\n  %s", ph_field_text(game, "fault"));
    else if (!installed && count && *ph_field_text(game, "install"))
        ph_buf_printf(&text, "\n  %s", ph_field_text(game, "install"));
    for (size_t i = 0; i < PH_MIN(count, SAVES_SHOWN); i++)
        put_save(&text, json_array_get(saves, i));
    if (count > SAVES_SHOWN)
        ph_buf_printf(&text, "\n    and %zu older ones", count - SAVES_SHOWN);
    ph_emit(&ph_output, "game", json_incref(game), "%s", (const char *)text.data);
    ph_buf_free(&text);
}

static int run(const ph_args *args PH_UNUSED, ph_error *error PH_UNUSED) {
    json_t *games = ph_games_describe(), *game;
    size_t i, saves = 0;
    json_array_foreach (games, i, game) {
        saves += json_array_size(json_object_get(game, "saves"));
        tell_game(game);
    }
    if (!ph_output_is_json())
        ph_emit_notice(&ph_output, "next_step", "%s",
                       saves ? "To play one of these saves with friends: porthole host NAME"
                             : "No saves were found. For one in another place: porthole host PATH");
    json_decref(games);
    return 0;
}

const ph_command ph_command_games = {
    .name = "games",
    .group = PH_GROUP_PLAY,
    .summary = "Show the games that Porthole knows, and your saves",
    .examples = (const char *const[]){"porthole games", "porthole games --json", NULL},
    .run = run,
};
