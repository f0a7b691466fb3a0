#include "cli/frp.h"

static const ph_option prefix = {.name = "prefix",
                                 .letter = 'p',
                                 .type = PH_OPTION_TEXT,
                                 .value_name = "TEXT",
                                 .fallback = "game",
                                 .help = "the start of the room id"};
static const ph_option ttl = {.name = "ttl",
                              .letter = 't',
                              .type = PH_OPTION_NUMBER,
                              .value_name = "SECONDS",
                              .fallback = "43200",
                              .help = "how long the room stays open"};
static const ph_option service = {.name = "service",
                                  .type = PH_OPTION_TEXT,
                                  .value_name = "ADDR:PORT",
                                  .fallback = "127.0.0.1:25565",
                                  .help = "where the game listens"};

static int run(const ph_args *args, ph_error *error) {
    const char *start = ph_args_text(args, &prefix);
    return ph_frp_run(args, &service,
                      (ph_frp_config){.prefix = start ? start : "", .ttl_s = ph_args_number(args, &ttl)}, error);
}

const ph_command ph_command_game_create = {
    .name = "game create",
    .group = PH_GROUP_FRP,
    .summary = "Open a room for one guest who uses frp-sh",
    .options = (const ph_option *const[]){&prefix, &ttl, &service, PH_FRP_OPTIONS, NULL},
    .examples = (const char *const[]){"porthole game create --server play.example.org --service 127.0.0.1:25565", NULL},
    .run = run,
};
