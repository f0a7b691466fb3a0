/* Settings: each comes from its flag, else its PORTHOLE_* variable, else config.toml, else its default. */
#pragma once

#include "base/event.h"
#include "config/arguments.h"

/* The `format` key of config.toml. A file without one counts as this; a higher one is PH_ERR_TOO_NEW. */
#define PH_CONFIG_FORMAT 1

typedef struct {
    const char *path; /* NULL reads no file */
    bool must_exist;
    /* Is told each key in the file that is none of the options. May be NULL. */
    void (*other_key)(const char *path, const char *key);
} ph_settings_file;

/* Gives each of `options` that has no value yet its setting, or its default. */
int ph_settings_read(ph_args *args, const ph_option *const *options, const ph_settings_file *file, ph_error *error);

/* The fields of the `setting` event. */
json_t *ph_setting_describe(const ph_args *settled, const ph_option *option);
/* Checks the value and saves it in the file; NULL removes the setting. Emits `saved`. */
int ph_setting_save(const char *path, const ph_option *option, const char *text, const ph_events *events,
                    ph_error *error);
