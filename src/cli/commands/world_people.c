#include "cli/operation.h"

const ph_command ph_command_world_people = {
    .name = "world people",
    .group = PH_GROUP_WORLDS,
    .operation = "people",
    .operands = "WORLD",
    .summary = "Show who has been in a world's room, and what each may do",
    .details = PH_WORLD_OPERAND_HELP,
    .examples = (const char *const[]){"porthole world people valley", NULL},
};
