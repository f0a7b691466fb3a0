#include "cli/settings.h"

#include "base/text.h"
#include "cli/output.h"
#include "config/config_file.h"
#include "directory/invite.h"

#include <stdio.h>

int ph_settings_settle(ph_args *settled, const ph_args *args, const ph_option *const *options, bool quiet,
                       ph_error *error) {
    const ph_command reader = {.options = options};
    const ph_value *named = ph_args_value(args, &ph_option_config);
    *settled = (ph_args){.command = &reader, .quiet = quiet};
    if (named) {
        settled->values = ph_alloc(sizeof *settled->values);
        settled->values[settled->value_count++] = (ph_value){named->option, ph_strdup(named->text), named->source};
    }
    int status = ph_args_settle(settled, error);
    settled->command = NULL;
    return status;
}

json_t *ph_setting_describe(const ph_args *settled, const ph_option *option) {
    char key[PH_SETTING_NAME_BYTES];
    const ph_value *value = ph_args_value(settled, option);
    return json_pack("{ss so? ss? sb ss}", "key", ph_setting_key(key, option), "value",
                     value && !option->secret ? ph_json_text(value->text) : NULL, "source",
                     value ? value->source : NULL, "secret", option->secret, "help", option->help);
}

static int check_format(void *context, const char *key, const char *value, ph_error *error) {
    if (strcmp(key, "format") != 0)
        return 0;
    *(bool *)context = true;
    return ph_config_format_check(value, error);
}

/* Removes the setting if `value` is NULL. A file with a faulty line is still changed, since that may be the cure. */
static int save(const ph_args *args, const ph_option *option, const char *value, ph_error *error) {
    char key[PH_SETTING_NAME_BYTES], variable[PH_SETTING_NAME_BYTES], format[8];
    const char *path = args->config_path;
    bool has_format = false;
    int found = ph_config_file_read(path, check_format, &has_format, error), status = 0;
    if (found && found != PH_ERR_NOT_FOUND && found != PH_ERR_BAD_CONFIG)
        return found;
    snprintf(format, sizeof format, "%d", PH_CONFIG_FORMAT);
    if (!has_format && found != PH_ERR_BAD_CONFIG)
        status = ph_config_file_set(path, "format", format, error);
    if (status || (status = ph_config_file_set(path, ph_setting_key(key, option), value, error)))
        return status;
    ph_emit(&ph_output, "saved", json_pack("{ssso}", "key", key, "path", ph_json_text(path)),
            value ? "Saved %s in %s." : "Removed %s from %s.", key, path);
    const char *override = getenv(ph_setting_variable(variable, option));
    if (override && *override)
        ph_emit_notice(&ph_output, "overridden", "%s is set here, and goes before the file.", variable);
    return ph_config_file_read(path, check_format, &has_format, error);
}

int ph_setting_set(const ph_args *args, const ph_option *option, const char *text, ph_error *error) {
    char key[PH_SETTING_NAME_BYTES], server[PH_SERVER_BYTES];
    bool truth;
    if (!text)
        return save(args, option, NULL, error);
    int status = ph_option_check(option, text, ph_setting_key(key, option), error);
    if (!status && strcmp(key, "server") == 0 && *text) {
        status = ph_server_name_parse(server, text, error);
        text = server;
    } else if (option->type == PH_OPTION_SWITCH && ph_text_bool(text, &truth)) {
        text = truth ? "true" : "false";
    }
    return status ? status : save(args, option, text, error);
}
