#include "cli/world_action.h"
#include "wire/objects.h"

#include <strings.h>

static int run(const ph_args *args, ph_error *error) {
    const char *right = args->operand_count > 2 ? args->operands[2] : "host";
    ph_action action = {.kind = PH_ACTION_GRANT, .world = args->operands[0], .who = args->operands[1]};
    action.role = strcasecmp(right, "host") == 0 ? PH_GRANT_OPERATOR : PH_GRANT_MEMBER;
    if (action.role == PH_GRANT_MEMBER && strcasecmp(right, "play") != 0)
        return ph_fail(error, PH_ERR_USAGE, "\"%s\" is nothing to grant. Say host or play.", right);
    return ph_world_action_run(action, error);
}

const ph_command ph_command_world_grant = {
    .name = "world grant",
    .group = PH_GROUP_WORLDS,
    .operands = "WORLD WHO [host|play]",
    .min_operands = 2,
    .max_operands = 3,
    .summary = "Let someone host your world, or only play in it",
    .details = PH_WORLD_OPERAND_HELP "\n" PH_WHO_OPERAND_HELP,
    .examples = (const char *const[]){"porthole world grant valley everyone play",
                                      "porthole world grant valley sam host", NULL},
    .run = run,
};
