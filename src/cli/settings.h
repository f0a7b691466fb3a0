/* Reading and changing the settings, for `config` and the dashboard. */
#pragma once

#include "cli/command.h"

#include <jansson.h>

/* The values that a command with these options would get. Free *settled whatever this returns. */
int ph_settings_settle(ph_args *settled, const ph_args *args, const ph_option *const *options, bool quiet,
                       ph_error *error);
/* The fields of the `setting` event. */
json_t *ph_setting_describe(const ph_args *settled, const ph_option *option);
/* Checks the value and saves it in the file. NULL removes the setting. */
int ph_setting_set(const ph_args *args, const ph_option *option, const char *text, ph_error *error);
