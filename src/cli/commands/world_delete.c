#include "cli/daemon_client.h"

static const ph_option reason = {
    .name = "reason", .type = PH_OPTION_TEXT, .value_name = "TEXT", .help = "what its keepers are told"};

static int run(const ph_args *args, ph_error *error) {
    const char *why = ph_args_text(args, &reason);
    return ph_daemon_call(
        args, "delete",
        json_pack("{so so}", "world", ph_json_text(args->operands[0]), "reason", ph_json_text(why ? why : "")), NULL,
        error);
}

const ph_command ph_command_world_delete = {
    .name = "world delete",
    .group = PH_GROUP_WORLDS,
    .operands = "WORLD",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Take a world that you published off the public network",
    .details = "WORLD is its public name or id. Trackers unlist it and keepers drop their copies. Your save folder and "
               "its versions stay, and publishing it again brings it back.",
    .options = (const ph_option *const[]){&reason, NULL},
    .examples = (const char *const[]){"porthole world delete 'Green Valley'", NULL},
    .run = run,
};
