#include "cli/daemon_client.h"

static int run(const ph_args *args, ph_error *error) {
    return ph_daemon_call(args, "search",
                          json_pack("{so}", "text", ph_json_text(args->operand_count ? args->operands[0] : "")), NULL,
                          error);
}

const ph_command ph_command_world_search = {
    .name = "world search",
    .group = PH_GROUP_WORLDS,
    .operands = "[TEXT]",
    .max_operands = 1,
    .summary = "List the public worlds, or those with TEXT in their name",
    .examples = (const char *const[]){"porthole world search", "porthole world search valley", NULL},
    .run = run,
};
