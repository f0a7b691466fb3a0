#include "cli/operation.h"

const ph_command ph_command_world_give = {
    .name = "world give",
    .group = PH_GROUP_WORLDS,
    .operation = "give",
    .operands = "WORLD PERSON",
    .summary = "Make a friend the owner of your world",
    .details = PH_WORLD_OPERAND_HELP "\nPERSON is a name or a key from `world people`. Only they can give it back. "
                                     "What you have granted stands, and the invite stays the same.",
    .examples = (const char *const[]){"porthole world give valley sam", NULL},
};
