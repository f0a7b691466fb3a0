#include "cli/command.h"
#include "cli/passphrase.h"

static int run(const ph_args *args, ph_error *error) {
    return ph_cli_operate_with_passphrase("identity_import", args, false, error);
}

const ph_command ph_command_identity_import = {
    .name = "identity import",
    .group = PH_GROUP_TOOLS,
    .operation = "identity_import",
    .operands = "FILE",
    .summary = "Take the key and invites that another computer has exported",
    .details = "A key that this computer already has is kept under another name.\n" PH_PASSPHRASE_HELP,
    .examples = (const char *const[]){"porthole identity import me.porthole", NULL},
    .run = run,
};
