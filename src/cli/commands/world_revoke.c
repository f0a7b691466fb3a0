#include "cli/operation.h"

const ph_command ph_command_world_revoke = {
    .name = "world revoke",
    .group = PH_GROUP_WORLDS,
    .operation = "revoke",
    .operands = "WORLD WHO [host|play]",
    .summary = "Stop someone hosting your world, or ban them from it",
    .details = PH_WORLD_OPERAND_HELP "\n" PH_WHO_OPERAND_HELP
                                     "\nKeys cost nothing, so a ban is firm only with `host --new-code`.",
    .examples =
        (const char *const[]){"porthole world revoke valley sam", "porthole world revoke valley 9f3c01aa play", NULL},
};
