/* Files of settings: reading one, and changing one key in it. */
#pragma once

#include "config/toml.h"

/* `key` is in lower case with underscores. `value` has its quotes and escapes undone; the items of an array are joined
 * by commas. Returning an error ends the reading; its message gets the file and line put before it. */
typedef int ph_config_entry_fn(void *context, const char *key, const char *value, ph_error *error);

/* PH_ERR_NOT_FOUND if the file is missing, PH_ERR_BAD_CONFIG if a line makes no sense or repeats a key. Of the
 * errors that `entry` returns, PH_ERR_TOO_NEW stays as it is and the others become PH_ERR_BAD_CONFIG. */
int ph_config_file_read(const char *path, ph_config_entry_fn *entry, void *context, ph_error *error);

/* The same for text in memory, which messages call `name`, and with an array's items apart. */
typedef int ph_config_statement_fn(void *context, const ph_toml *entry, ph_error *error);
int ph_config_text_read(const char *name, ph_bytes text, ph_config_statement_fn *statement, void *context,
                        ph_error *error);

/* Sets one key, or removes it if `value` is NULL, and keeps every other line as it is. Makes a missing file. */
int ph_config_file_set(const char *path, const char *key, const char *value, ph_error *error);
