#include "cli/world_action.h"

static const ph_option version = {.name = "version",
                                  .type = PH_OPTION_TEXT,
                                  .value_name = "V",
                                  .help = "a number or an id from `world log`; the newest by default"};
static const ph_option replace = {.name = "replace",
                                  .type = PH_OPTION_SWITCH,
                                  .help = "DIR may hold this world: store what is there as a version, then replace it"};

static int run(const ph_args *args, ph_error *error) {
    ph_action action = {.kind = PH_ACTION_RESTORE,
                        .world = args->operands[0],
                        .folder = args->operands[1],
                        .version = ph_args_text(args, &version),
                        .replace = ph_args_switch(args, &replace)};
    return ph_world_action_run(action, error);
}

const ph_command ph_command_world_restore = {
    .name = "world restore",
    .group = PH_GROUP_WORLDS,
    .operands = "WORLD DIR",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Write a version into a new or empty folder",
    .details = PH_WORLD_OPERAND_HELP
    "\nEvery piece is checked, and the folder appears all at once or not at all.\n"
    "If you play on from an older version, that becomes the newest line, and the other is kept as a fork.",
    .options = (const ph_option *const[]){&version, &replace, NULL},
    .examples = (const char *const[]){"porthole world restore valley ~/.minetest/worlds/valley",
                                      "porthole world restore valley before-the-fire --version 41", NULL},
    .run = run,
};
