#include "cli/world_action.h"

static int run(const ph_args *args, ph_error *error) {
    return ph_world_action_run((ph_action){.kind = PH_ACTION_VERIFY, .world = args->operands[0]}, error);
}

const ph_command ph_command_world_verify = {
    .name = "world verify",
    .group = PH_GROUP_WORLDS,
    .operands = "WORLD",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Read all versions of a world again and check them",
    .details = PH_WORLD_OPERAND_HELP
    "\nExits with 1 if anything is damaged. Damage is repaired from friends in the next room.",
    .examples = (const char *const[]){"porthole world verify valley", NULL},
    .run = run,
};
