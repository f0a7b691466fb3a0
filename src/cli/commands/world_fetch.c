#include "cli/operation.h"

const ph_command ph_command_world_fetch = {
    .name = "world fetch",
    .group = PH_GROUP_WORLDS,
    .operation = "fetch",
    .operands = "WORLD DIR",
    .summary = "Download a public world into a new or empty folder",
    .details =
        "WORLD is a name or an id that `world search` shows. Some games run scripts that are in a save, so playing "
        "it means trusting whoever published it.",
    .examples = (const char *const[]){"porthole world fetch 'Green Valley' valley", NULL},
};
