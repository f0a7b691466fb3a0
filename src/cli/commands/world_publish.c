#include "cli/daemon_client.h"
#include "cli/output.h"

static const ph_option title = {.name = "title",
                                .type = PH_OPTION_TEXT,
                                .value_name = "TEXT",
                                .help = "its name in the catalog; the world's own by default"};

static int run(const ph_args *args, ph_error *error) {
    bool was_running;
    const char *name = ph_args_text(args, &title), *password = ph_args_text(args, &ph_option_world_password);
    int status =
        ph_daemon_call(args, "publish",
                       json_pack("{so so so}", "folder", ph_json_path(args->operands[0]), "name",
                                 ph_json_text(name ? name : ""), "password", ph_json_text(password ? password : "")),
                       &was_running, error);
    if (!status && !was_running)
        ph_emit_notice(&ph_output, "no_daemon",
                       "Nobody can fetch it until your daemon runs: porthole daemon --install");
    return status;
}

const ph_command ph_command_world_publish = {
    .name = "world publish",
    .group = PH_GROUP_WORLDS,
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Offer a save to everyone, through the trackers",
    .details = "Lists the save folder as it is now in the trackers' public catalog. Anyone can then fetch and keep it; "
               "with a password they can keep it but not read it. Run it again for a new version.",
    .options = (const ph_option *const[]){&title, &ph_option_world_password, NULL},
    .examples = (const char *const[]){"porthole world publish valley --title 'Green Valley'", NULL},
    .run = run,
};
