#include "cli/operation.h"
#include "cli/output.h"

static int run(const ph_args *args, ph_error *error) {
    int status = ph_cli_operate("publish", args, &ph_output, error);
    if (!status)
        ph_cli_expect_daemon("Nobody can fetch it until your daemon runs: porthole daemon --install");
    return status;
}

const ph_command ph_command_world_publish = {
    .name = "world publish",
    .group = PH_GROUP_WORLDS,
    .operation = "publish",
    .operands = "DIR",
    .summary = "Offer a save to everyone, through the trackers",
    .details = "Lists the save folder as it is now in the trackers' public catalog. Anyone can then fetch and keep it; "
               "with a password they can keep it but not read it. Run it again for a new version.",
    .examples = (const char *const[]){"porthole world publish valley --title 'Green Valley'", NULL},
    .run = run,
};
