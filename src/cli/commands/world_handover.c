#include "cli/operation.h"

const ph_command ph_command_world_handover = {
    .name = "world handover",
    .group = PH_GROUP_WORLDS,
    .operation = "handover",
    .operands = "WORLD [PERSON]",
    .min_operands = 1,
    .summary = "Pass hosting on to a friend, and stay as a guest",
    .details = PH_WORLD_OPERAND_HELP
    "\nIt reaches the `host` or `join` that is hosting on this computer, in a terminal or in the daemon. The game is "
    "saved, and starts again at PERSON's, or at whoever is best placed. `porthole status` shows who could take over.",
    .examples = (const char *const[]){"porthole world handover valley", "porthole world handover valley Ben", NULL},
};
