#include "cli/operation.h"

const ph_command ph_command_world_verify = {
    .name = "world verify",
    .group = PH_GROUP_WORLDS,
    .operation = "verify",
    .operands = "WORLD",
    .summary = "Read all versions of a world again and check them",
    .details = PH_WORLD_OPERAND_HELP
    "\nExits with 1 if anything is damaged. Damage is repaired from friends in the next room.",
    .examples = (const char *const[]){"porthole world verify valley", NULL},
};
