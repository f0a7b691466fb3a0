#include "base/json.h"
#include "cli/operation.h"
#include "cli/output.h"

static void print(void *context PH_UNUSED, json_t *event) {
    ph_output.receive(NULL, event);
    if (ph_field_is(event, "event", "following"))
        ph_cli_expect_daemon("It is not running yet. Start it with: porthole daemon --install");
}

static int run(const ph_args *args, ph_error *error) {
    return ph_cli_operate("follow", args, &(ph_events){print, NULL}, error);
}

const ph_command ph_command_world_follow = {
    .name = "world follow",
    .group = PH_GROUP_WORLDS,
    .operation = "follow",
    .operands = "INVITE",
    .min_operands = 1,
    .summary = "Have the daemon keep a world, and its room open",
    .details = "The daemon keeps a copy of the invite's world and holds its room open, across restarts. Whoever then "
               "joins with --can-host gets the world and hosts it, even if nobody else is there.",
    .examples = (const char *const[]){"porthole world follow game-a3f9c2-7k4m-q9xw-2hvb", NULL},
    .run = run,
};
