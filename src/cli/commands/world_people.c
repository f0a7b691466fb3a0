#include "cli/world_action.h"

static int run(const ph_args *args, ph_error *error) {
    return ph_world_action_run((ph_action){.kind = PH_ACTION_PEOPLE, .world = args->operands[0]}, error);
}

const ph_command ph_command_world_people = {
    .name = "world people",
    .group = PH_GROUP_WORLDS,
    .operands = "WORLD",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Show who has been in a world's room, and what each may do",
    .details = PH_WORLD_OPERAND_HELP,
    .examples = (const char *const[]){"porthole world people valley", NULL},
    .run = run,
};
