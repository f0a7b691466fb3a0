#include "cli/operation.h"

const ph_command ph_command_world_close = {
    .name = "world close",
    .group = PH_GROUP_WORLDS,
    .operation = "close",
    .operands = "WORLD",
    .min_operands = 1,
    .summary = "End the evening: save and stop, so that nobody takes over",
    .details = PH_WORLD_OPERAND_HELP
    "\nIt reaches the `host` or `join` that is hosting on this computer, in a terminal or in the daemon. The game is "
    "saved and stopped, and the friends who are there get the last version.",
    .examples = (const char *const[]){"porthole world close valley", NULL},
};
