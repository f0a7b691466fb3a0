#include "cli/operation.h"

const ph_command ph_command_world_log = {
    .name = "world log",
    .group = PH_GROUP_WORLDS,
    .operation = "log",
    .operands = "WORLD",
    .summary = "Show a world's versions, newest first",
    .details =
        PH_WORLD_OPERAND_HELP "\nVersions are grouped by sitting, with who hosted and who played. Each line has the "
                              "version's label, time and size, and how many people have vouched for a copy.\n"
                              "A version is certified once most of those in the room had checked it.",
    .examples = (const char *const[]){"porthole world log valley", NULL},
};
