#include "cli/operation.h"
#include "cli/qr.h"

static int run(const ph_args *args, ph_error *error) {
    return ph_cli_operate("join", args, ph_qr_output(args), error);
}

const ph_command ph_command_join = {
    .name = "join",
    .group = PH_GROUP_PLAY,
    .operation = "join",
    .operands = "INVITE|WORLD",
    .summary = "Join a friend's game",
    .details =
        "INVITE is what the host sent you: a CODE, which needs no server, or CODE@SERVER.\n"
        "WORLD is one that was joined or hosted here. It is joined as last time, and waited for if nobody is there.\n"
        "Your game then connects to the address that this prints. Leave it running while you play.\n"
        "With --can-host or --run you take over when the host leaves. Some games run scripts that are in the save, so "
        "that means trusting those who hosted before you.",
    .options = (const ph_option *const[]){&ph_option_qr, NULL},
    .examples =
        (const char *const[]){"porthole join game-a3f9c2-7k4m-q9xw-2hvb",
                              "porthole join game-a3f9c2-7k4m-q9xw-2hvb --can-host", "porthole join valley", NULL},
    .run = run,
};
