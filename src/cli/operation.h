/* How a command has an operation run: by the resident daemon where that has a part in it, else in this process. */
#pragma once

#include "cli/command.h"
#include "daemon/operations.h"

#define PH_WORLD_OPERAND_HELP "WORLD is a name, an id or a unique start of one, or the save folder's path."
#define PH_WHO_OPERAND_HELP "WHO is a name or a key from `world people`, or \"everyone\". Only the owner has a say."

/* Runs it to its end, with the values that `args` has for its arguments. Ctrl-C cuts it short, which is no failure. */
int ph_cli_operate(const char *operation, const ph_args *args, const ph_events *events, ph_error *error);
/* The same, with a request's object in place of a command line. Takes `arguments`. */
int ph_cli_request(const char *operation, const ph_args *args, json_t *arguments, const ph_events *events,
                   ph_error *error);

/* What each of the user's other processes says to `describe`; see daemon/local_service.h. Blocks. */
json_t *ph_cli_processes(void);
/* The resident daemon's description, or NULL if it is not running. */
json_t *ph_cli_daemon(void);
/* Gives the notice, with this message, if it is not. */
void ph_cli_expect_daemon(const char *message);
