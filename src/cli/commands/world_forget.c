#include "base/text.h"
#include "cli/operation.h"
#include "cli/output.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

static const ph_option yes = {.name = "yes", .letter = 'y', .type = PH_OPTION_SWITCH, .help = "do not ask first"};

static bool user_agrees(void) {
    char line[256];
    fputs("Delete every version of this world that is kept here? [y/N] ", stderr);
    const char *answer = fgets(line, sizeof line, stdin) ? ph_text_trim(line) : "";
    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0;
}

static int run(const ph_args *args, ph_error *error) {
    if (!ph_args_switch(args, &yes) && !ph_output_is_json() && isatty(STDIN_FILENO)) {
        int status = ph_cli_request("worlds", args, json_pack("{so}", "world", ph_json_text(args->operands[0])),
                                    &ph_output, error);
        if (status || !user_agrees())
            return status;
    }
    return ph_cli_operate("forget", args, &ph_output, error);
}

const ph_command ph_command_world_forget = {
    .name = "world forget",
    .group = PH_GROUP_WORLDS,
    .operation = "forget",
    .operands = "WORLD",
    .summary = "Stop keeping a world, and free its space",
    .details = PH_WORLD_OPERAND_HELP "\nIts versions and its room's code are deleted from this machine. Save folders "
                                     "and friends' copies stay as they are.",
    .options = (const ph_option *const[]){&yes, NULL},
    .examples = (const char *const[]){"porthole world forget valley", NULL},
    .run = run,
};
