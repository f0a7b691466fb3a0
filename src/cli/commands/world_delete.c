#include "cli/operation.h"

const ph_command ph_command_world_delete = {
    .name = "world delete",
    .group = PH_GROUP_WORLDS,
    .operation = "delete",
    .operands = "WORLD",
    .summary = "Take a world that you published off the public network",
    .details = "WORLD is its public name or id. Trackers unlist it and keepers drop their copies. Your save folder and "
               "its versions stay, and publishing it again brings it back.",
    .examples = (const char *const[]){"porthole world delete 'Green Valley'", NULL},
};
