#include "cli/world_action.h"
#include "wire/objects.h"

#include <strings.h>

static int run(const ph_args *args, ph_error *error) {
    const char *right = args->operand_count > 2 ? args->operands[2] : "host";
    ph_action action = {.kind = PH_ACTION_GRANT, .world = args->operands[0], .who = args->operands[1]};
    action.role = strcasecmp(right, "host") == 0 ? PH_GRANT_MEMBER : PH_GRANT_BANNED;
    if (action.role == PH_GRANT_BANNED && strcasecmp(right, "play") != 0)
        return ph_fail(error, PH_ERR_USAGE, "\"%s\" is nothing to revoke. Say host, or play for a ban.", right);
    return ph_world_action_run(action, error);
}

const ph_command ph_command_world_revoke = {
    .name = "world revoke",
    .group = PH_GROUP_WORLDS,
    .operands = "WORLD WHO [host|play]",
    .min_operands = 2,
    .max_operands = 3,
    .summary = "Stop someone hosting your world, or ban them from it",
    .details = PH_WORLD_OPERAND_HELP "\n" PH_WHO_OPERAND_HELP
                                     "\nKeys cost nothing, so a ban is firm only with `host --new-code`.",
    .examples =
        (const char *const[]){"porthole world revoke valley sam", "porthole world revoke valley 9f3c01aa play", NULL},
    .run = run,
};
