#include "cli/operation.h"

const ph_command ph_command_world_grant = {
    .name = "world grant",
    .group = PH_GROUP_WORLDS,
    .operation = "grant",
    .operands = "WORLD WHO [host|play]",
    .summary = "Let someone host your world, or only play in it",
    .details = PH_WORLD_OPERAND_HELP "\n" PH_WHO_OPERAND_HELP,
    .examples = (const char *const[]){"porthole world grant valley everyone play",
                                      "porthole world grant valley sam host", NULL},
};
