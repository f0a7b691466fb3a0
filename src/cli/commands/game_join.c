#include "base/text.h"
#include "cli/frp.h"

#include <ctype.h>

static const ph_option listen_at = {.name = "listen",
                                    .type = PH_OPTION_TEXT,
                                    .value_name = "ADDR:PORT",
                                    .fallback = "127.0.0.1:25565",
                                    .help = "where your game connects"};

static int run(const ph_args *args, ph_error *error) {
    char *id = ph_text_trim(args->operands[0]), *digits = strrchr(id, '-');
    if (!digits || strpbrk(id, " \t\r\n@"))
        return ph_fail(error, PH_ERR_BAD_INVITE,
                       "\"%s\" is not a room id such as game-a3f9c2. For a longer invite, use: porthole join", id);
    for (; *digits; digits++)
        *digits = (char)tolower((unsigned char)*digits);
    return ph_frp_run(args, &listen_at, (ph_frp_config){.room_id = id}, error);
}

const ph_command ph_command_game_join = {
    .name = "game join",
    .group = PH_GROUP_FRP,
    .operands = "ROOM_ID",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Join a room that frp-sh has opened",
    .options = (const ph_option *const[]){&listen_at, PH_FRP_OPTIONS, NULL},
    .examples = (const char *const[]){"porthole game join game-a3f9c2 --server play.example.org", NULL},
    .run = run,
};
