/* What the `world` commands share. */
#pragma once

#include "cli/command.h"
#include "world/actions.h"

extern const ph_option ph_option_history;

#define PH_WORLD_OPERAND_HELP "WORLD is a name, an id or a unique start of one, or the save folder's path."
#define PH_WHO_OPERAND_HELP "WHO is a name or a key from `world people`, or \"everyone\". Only the owner has a say."

/* Runs an action on the user's store, printing its events unless it names others. Ctrl-C ends it with a notice. */
int ph_world_action_run(ph_action action, ph_error *error);
