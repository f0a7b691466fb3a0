#include "cli/daemon_client.h"

static int run(const ph_args *args, ph_error *error) {
    const char *password = ph_args_text(args, &ph_option_world_password);
    return ph_daemon_call(args, "fetch",
                          json_pack("{so so so}", "world", ph_json_text(args->operands[0]), "folder",
                                    ph_json_path(args->operands[1]), "password",
                                    ph_json_text(password ? password : "")),
                          NULL, error);
}

const ph_command ph_command_world_fetch = {
    .name = "world fetch",
    .group = PH_GROUP_WORLDS,
    .operands = "WORLD DIR",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Download a public world into a new or empty folder",
    .details =
        "WORLD is a name or an id that `world search` shows. Some games run scripts that are in a save, so playing "
        "it means trusting whoever published it.",
    .options = (const ph_option *const[]){&ph_option_world_password, NULL},
    .examples = (const char *const[]){"porthole world fetch 'Green Valley' valley", NULL},
    .run = run,
};
