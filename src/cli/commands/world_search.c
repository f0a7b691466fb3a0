#include "cli/operation.h"

const ph_command ph_command_world_search = {
    .name = "world search",
    .group = PH_GROUP_WORLDS,
    .operation = "search",
    .operands = "[TEXT]",
    .summary = "List the public worlds, or those with TEXT in their name",
    .examples = (const char *const[]){"porthole world search", "porthole world search valley", NULL},
};
