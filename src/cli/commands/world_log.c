#include "cli/world_action.h"

static int run(const ph_args *args, ph_error *error) {
    return ph_world_action_run((ph_action){.kind = PH_ACTION_LOG, .world = args->operands[0]}, error);
}

const ph_command ph_command_world_log = {
    .name = "world log",
    .group = PH_GROUP_WORLDS,
    .operands = "WORLD",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Show a world's versions, newest first",
    .details = PH_WORLD_OPERAND_HELP
    "\nEach line has the number, id, time and size, and how many people have vouched for a copy.\n"
    "A version is certified once most of those in the room had checked it.",
    .examples = (const char *const[]){"porthole world log valley", NULL},
    .run = run,
};
