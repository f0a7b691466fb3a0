#include "config/settings.h"

#include "base/text.h"
#include "config/config_file.h"

#include <stdio.h>

/* A bare number below this was surely meant as megabytes or gigabytes. */
#define LEAST_BARE_SIZE 1024

static int check_format(const char *text, ph_error *error) {
    uint64_t format;
    if (!ph_text_number(text, UINT64_MAX, &format))
        return ph_fail(error, PH_ERR_BAD_CONFIG, "format must be %d, not \"%s\".", PH_CONFIG_FORMAT, text);
    if (format > PH_CONFIG_FORMAT)
        return ph_fail(error, PH_ERR_TOO_NEW, "these settings were written by a newer Porthole. Please upgrade.");
    return 0;
}

static int take_from_environment(ph_args *args, const ph_option *option, ph_error *error) {
    char variable[PH_SETTING_NAME_BYTES];
    ph_setting_variable(variable, option);
    const char *text = option->setting && !ph_args_value(args, option) ? getenv(variable) : NULL;
    return text && *text ? ph_args_add(args, option, text, "environment", variable, error) : 0;
}

typedef struct {
    ph_args *args;
    const ph_option *const *options;
    const ph_settings_file *file;
} reading;

static int take_from_file(void *context, const char *key, const char *text, ph_error *error) {
    const reading *r = context;
    if (strcmp(key, "format") == 0)
        return check_format(text, error);
    const ph_option *option = ph_options_setting(r->options, key);
    if (!option && r->file->other_key)
        r->file->other_key(r->file->path, key);
    return option && !ph_args_value(r->args, option) ? ph_args_add(r->args, option, text, "file", key, error) : 0;
}

int ph_settings_read(ph_args *args, const ph_option *const *options, const ph_settings_file *file, ph_error *error) {
    int status = 0;
    for (size_t i = 0; options[i] && !status; i++)
        status = take_from_environment(args, options[i], error);
    if (!status && file->path)
        status = ph_config_file_read(file->path, take_from_file, &(reading){args, options, file}, error);
    ph_args_default(args, options);
    return status == PH_ERR_NOT_FOUND && !file->must_exist ? 0 : status;
}

static bool is_in_bytes(const ph_option *option) {
    return option->type == PH_OPTION_SIZE || option->type == PH_OPTION_RATE;
}

json_t *ph_setting_describe(const ph_args *settled, const ph_option *option) {
    char key[PH_SETTING_NAME_BYTES];
    const ph_value *value = ph_args_value(settled, option);
    return json_pack("{ss so? ss? sb ss so*}", "key", ph_setting_key(key, option), "value",
                     value && !option->secret ? ph_json_text(value->text) : NULL, "source",
                     value ? value->source : NULL, "secret", option->secret, "help", option->help, "bytes",
                     is_in_bytes(option) ? json_integer((json_int_t)ph_args_number(settled, option)) : NULL);
}

static int find_format(void *context, const char *key, const char *value, ph_error *error) {
    if (strcmp(key, "format") != 0)
        return 0;
    *(bool *)context = true;
    return check_format(value, error);
}

/* A file with a faulty line is still changed, since that may be the cure. */
static int save(const char *path, const ph_option *option, const char *value, const ph_events *events,
                ph_error *error) {
    char key[PH_SETTING_NAME_BYTES], variable[PH_SETTING_NAME_BYTES], format[8];
    bool has_format = false;
    int found = ph_config_file_read(path, find_format, &has_format, error), status = 0;
    if (found && found != PH_ERR_NOT_FOUND && found != PH_ERR_BAD_CONFIG)
        return found;
    snprintf(format, sizeof format, "%d", PH_CONFIG_FORMAT);
    if (!has_format && found != PH_ERR_BAD_CONFIG)
        status = ph_config_file_set(path, "format", format, error);
    if (status || (status = ph_config_file_set(path, ph_setting_key(key, option), value, error)))
        return status;
    ph_emit(events, "saved", json_pack("{ssso}", "key", key, "path", ph_json_text(path)),
            value ? "Saved %s in %s." : "Removed %s from %s.", key, path);
    const char *override = getenv(ph_setting_variable(variable, option));
    if (override && *override)
        ph_emit_notice(events, "overridden", "%s is set here, and goes before the file.", variable);
    return ph_config_file_read(path, find_format, &has_format, error);
}

static int check_unit(const ph_option *option, const char *text, const char *key, ph_error *error) {
    uint64_t bytes = is_in_bytes(option) ? ph_option_number(option, text) : 0;
    if (!bytes || bytes >= LEAST_BARE_SIZE || strpbrk(text, "bBkKmMgGtT"))
        return 0;
    int digits = (int)strcspn(text, "/");
    ph_error_set(error, PH_ERR_USAGE, "%s needs a unit: %.*sMB or %.*sGB, for example.", key, digits, text, digits,
                 text);
    return ph_option_blame(option, PH_ERR_USAGE, error);
}

int ph_setting_save(const char *path, const ph_option *option, const char *text, const ph_events *events,
                    ph_error *error) {
    if (!text)
        return save(path, option, NULL, events, error);
    char key[PH_SETTING_NAME_BYTES], *copy = ph_strdup(text);
    bool truth;
    int status = ph_option_check(option, text, ph_setting_key(key, option), error);
    const char *value = option->secret ? copy : ph_text_trim(copy);
    if (option->type == PH_OPTION_SWITCH && ph_text_bool(text, &truth))
        value = truth ? "true" : "false";
    if (!status && !(status = check_unit(option, value, key, error))) {
        char *spelled = option->spell && *value ? option->spell(value) : NULL;
        status = save(path, option, spelled ? spelled : value, events, error);
        free(spelled);
    }
    free(copy);
    return status;
}
