#include "cli/operation.h"
#include "cli/output.h"

static void print_and_count(void *context, json_t *event) {
    ++*(size_t *)context;
    ph_output.receive(ph_output.context, event);
}

static int run(const ph_args *args, ph_error *error) {
    size_t count = 0;
    ph_events counted = {print_and_count, &count};
    int status = ph_cli_operate("worlds", args, &counted, error);
    if (!status && !count && !ph_output_is_json())
        ph_emit_notice(&ph_output, "no_worlds",
                       "No world is kept here yet. Host a save that `porthole games` shows, or join a friend.");
    return status;
}

const ph_command ph_command_world_list = {
    .name = "world list",
    .group = PH_GROUP_WORLDS,
    .operation = "worlds",
    .summary = "Show the worlds kept on this machine",
    .examples = (const char *const[]){"porthole world list", NULL},
    .run = run,
};
