/* Reads a command line. */
#pragma once

#include "config/arguments.h"

typedef struct ph_command ph_command;

/* The options of every command; ends with NULL. */
extern const ph_option *const ph_common_options[];
extern const ph_option ph_option_json, ph_option_verbose, ph_option_config, ph_option_help;

/* Reads the flags and operands in argv[1..]. The operands point into argv. Free *args whatever this returns. */
int ph_args_parse(ph_args *args, const ph_command *command, int argc, char **argv, ph_error *error);
/* Fills in, from the settings, what the flags left open. */
int ph_args_settle(ph_args *args, const ph_command *command, ph_error *error);
/* The values that a command with these options and no flags would get. Free *settled whatever this returns. */
int ph_args_settle_others(ph_args *settled, const ph_args *args, const ph_option *const *options, bool quiet,
                          ph_error *error);

/* The option of any command that is the setting `key`, written with dashes or underscores; or NULL. */
const ph_option *ph_setting_find(const char *key);
