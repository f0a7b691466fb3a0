#include "cli/command.h"
#include "cli/passphrase.h"

static int run(const ph_args *args, ph_error *error) {
    return ph_cli_operate_with_passphrase("identity_export", args, true, error);
}

const ph_command ph_command_identity_export = {
    .name = "identity export",
    .group = PH_GROUP_TOOLS,
    .operation = "identity_export",
    .operands = "FILE",
    .summary = "Write your key and invites to a file, for another computer",
    .details = "The file also holds how you last hosted or joined each world, but no saves.\n" PH_PASSPHRASE_HELP,
    .examples = (const char *const[]){"porthole identity export me.porthole", NULL},
    .run = run,
};
