#include "cli/operation.h"

const ph_command ph_command_world_restore = {
    .name = "world restore",
    .group = PH_GROUP_WORLDS,
    .operation = "restore",
    .operands = "WORLD DIR",
    .summary = "Write a version into a new or empty folder",
    .details = PH_WORLD_OPERAND_HELP
    "\nEvery piece is checked, and the folder ends up whole or as it was. A running game stops it.\n"
    "To take everyone back to an older version, see `world use`.",
    .examples = (const char *const[]){"porthole world restore valley ~/.minetest/worlds/valley",
                                      "porthole world restore valley before-the-fire --version 41", NULL},
};
