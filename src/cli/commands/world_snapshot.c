#include "cli/world_action.h"

static int run(const ph_args *args, ph_error *error) {
    ph_action action = {.kind = PH_ACTION_SNAPSHOT,
                        .folder = args->operands[0],
                        .history_bytes = ph_args_number(args, &ph_option_history)};
    return ph_world_action_run(action, error);
}

const ph_command ph_command_world_snapshot = {
    .name = "world snapshot",
    .group = PH_GROUP_WORLDS,
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Store a save folder as a new version",
    .details = "The game may be running. Only what changed is stored, and an unchanged folder makes no new version.\n"
               "The first snapshot puts a small file, .porthole-world, in the folder. It names the world, so keep it.",
    .options = (const ph_option *const[]){&ph_option_history, NULL},
    .examples = (const char *const[]){"porthole world snapshot ~/.minetest/worlds/valley", NULL},
    .run = run,
};
