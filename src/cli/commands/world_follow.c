#include "cli/daemon_client.h"
#include "cli/output.h"

static const ph_option stop = {
    .name = "stop", .type = PH_OPTION_SWITCH, .help = "stop following it, and keep what is here"};

static int run(const ph_args *args, ph_error *error) {
    bool was_running, stops = ph_args_switch(args, &stop);
    int status =
        ph_daemon_call(args, "follow", json_pack("{so sb}", "invite", ph_json_text(args->operands[0]), "stop", stops),
                       &was_running, error);
    if (!status && !was_running && !stops)
        ph_emit_notice(&ph_output, "no_daemon", "It is not running yet. Start it with: porthole daemon --install");
    return status;
}

const ph_command ph_command_world_follow = {
    .name = "world follow",
    .group = PH_GROUP_WORLDS,
    .operands = "INVITE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Have the daemon keep a world, and its room open",
    .details = "The daemon keeps a copy of the invite's world and holds its room open, across restarts. Whoever then "
               "joins with --run gets the world and hosts it, even if nobody else is there.",
    .options = (const ph_option *const[]){&stop, NULL},
    .examples = (const char *const[]){"porthole world follow game-a3f9c2-7k4m-q9xw-2hvb@play.example.org", NULL},
    .run = run,
};
