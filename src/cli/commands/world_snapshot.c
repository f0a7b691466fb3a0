#include "cli/operation.h"

const ph_command ph_command_world_snapshot = {
    .name = "world snapshot",
    .group = PH_GROUP_WORLDS,
    .operation = "snapshot",
    .operands = "SAVE",
    .summary = "Store a save, a folder or one file, as a new version",
    .details = "The game may be running. Only what changed is stored, and an unchanged folder makes no new version.\n"
               "The first snapshot puts a small file, .porthole-world, in the folder. It names the world.",
    .examples = (const char *const[]){"porthole world snapshot ~/.minetest/worlds/valley", NULL},
};
