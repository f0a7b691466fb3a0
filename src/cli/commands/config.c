#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "directory/invite.h"
#include "os/config_file.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#define HIDDEN "(hidden)"

/* The values that a command with these options would get. Free *settled whatever this returns. */
static int settle(ph_args *settled, const ph_args *args, const ph_option *const *options, bool quiet, ph_error *error) {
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

static json_t *describe(const ph_args *settled, const ph_option *option) {
    char key[PH_SETTING_NAME_BYTES];
    const ph_value *value = ph_args_value(settled, option);
    return json_pack("{ss so? ss? sb ss}", "key", ph_setting_key(key, option), "value",
                     value && !option->secret ? ph_json_text(value->text) : NULL, "source",
                     value ? value->source : NULL, "secret", option->secret, "help", option->help);
}

static int by_name(const void *a, const void *b) {
    return strcmp((*(const ph_option *const *)a)->name, (*(const ph_option *const *)b)->name);
}

/* Each setting once, in order, then NULL. The caller frees the list. */
static const ph_option **every_setting(void) {
    const ph_option **found = ph_alloc(sizeof *found);
    size_t count = 0;
    for (const ph_command *const *command = ph_commands; *command; command++) {
        for (const ph_option *const *option = (*command)->options; option && *option; option++) {
            if (ph_setting_find((*option)->name) != *option || bsearch(option, found, count, sizeof *found, by_name))
                continue;
            found = ph_realloc(found, count + 2, sizeof *found);
            found[count++] = *option;
            found[count] = NULL;
            qsort(found, count, sizeof *found, by_name);
        }
    }
    return found;
}

static int list(const ph_args *args, const ph_option *unused PH_UNUSED, ph_error *error) {
    const ph_option **options = every_setting();
    ph_args settled;
    int status = settle(&settled, args, options, false, error);
    for (const ph_option **option = options; *option && !status; option++) {
        char key[PH_SETTING_NAME_BYTES], variable[PH_SETTING_NAME_BYTES];
        const ph_value *value = ph_args_value(&settled, *option);
        const char *shown = !value ? "-" : (*option)->secret ? HIDDEN : value->text;
        const char *source = value ? value->source : "not set";
        if (strcmp(source, "environment") == 0)
            source = ph_setting_variable(variable, *option);
        ph_emit(&ph_output, "setting", describe(&settled, *option), "%-24s %-28s %s", ph_setting_key(key, *option),
                shown, source);
    }
    ph_args_free(&settled);
    free(options);
    return status;
}

static int get(const ph_args *args, const ph_option *option, ph_error *error) {
    ph_args settled;
    int status = settle(&settled, args, (const ph_option *const[]){option, NULL}, true, error);
    const char *text = ph_args_text(&settled, option);
    if (!status)
        ph_emit(&ph_output, "setting", describe(&settled, option), "%s", !text ? "" : option->secret ? HIDDEN : text);
    ph_args_free(&settled);
    return status;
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

static int check_and_save(const ph_args *args, const ph_option *option, const char *text, ph_error *error) {
    char key[PH_SETTING_NAME_BYTES], server[PH_SERVER_BYTES];
    bool truth;
    int status = ph_option_check(option, text, ph_setting_key(key, option), error);
    if (!status && strcmp(key, "server") == 0 && *text) {
        status = ph_server_name_parse(server, text, error);
        text = server;
    } else if (option->type == PH_OPTION_SWITCH && ph_text_bool(text, &truth)) {
        text = truth ? "true" : "false";
    }
    return status ? status : save(args, option, text, error);
}

static int set(const ph_args *args, const ph_option *option, ph_error *error) {
    return check_and_save(args, option, args->operands[2], error);
}

static int unset(const ph_args *args, const ph_option *option, ph_error *error) {
    return save(args, option, NULL, error);
}

static int show_path(const ph_args *args, const ph_option *unused PH_UNUSED, ph_error *error PH_UNUSED) {
    ph_emit(&ph_output, "config", json_pack("{so}", "path", ph_json_text(args->config_path)), "%s", args->config_path);
    return 0;
}

static int ask_for_server(const ph_args *args, const ph_option *option, ph_error *error) {
    ph_args settled;
    settle(&settled, args, (const ph_option *const[]){option, NULL}, true, NULL);
    const char *now = ph_args_text(&settled, option);
    ph_emit(&ph_output, "question", NULL,
            "Which server should introduce you to your friends? Give its name or address, such as play.example.org,\n"
            "or \"none\" to host without one. Enter alone keeps what you have: %s",
            now ? now : "none");
    ph_args_free(&settled);
    char *line = NULL;
    size_t capacity = 0;
    int status = PH_ERR_USAGE;
    while (status == PH_ERR_USAGE) {
        fputs("Server: ", stdout);
        fflush(stdout);
        const char *answer = getline(&line, &capacity, stdin) > 0 ? ph_text_trim(line) : "";
        if (!*answer)
            status = 0;
        else if (strcasecmp(answer, "none") == 0)
            status = save(args, option, NULL, error);
        else if ((status = check_and_save(args, option, answer, error)) == PH_ERR_USAGE)
            ph_emit_error(&ph_output, error);
    }
    free(line);
    return status;
}

static int run(const ph_args *args, ph_error *error) {
    static const struct {
        const char *name, *operands;
        size_t operand_count;
        int (*run)(const ph_args *args, const ph_option *option, ph_error *error);
    } actions[] = {
        {"list", "", 0, list},       {"get", " KEY", 1, get},    {"set", " KEY VALUE", 2, set},
        {"unset", " KEY", 1, unset}, {"path", "", 0, show_path},
    };
    if (!args->operand_count) {
        const ph_option *server = ph_setting_find("server");
        bool asks = server && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !ph_output_is_json();
        return asks ? ask_for_server(args, server, error) : list(args, NULL, error);
    }
    for (size_t i = 0; i < PH_COUNT(actions); i++) {
        if (strcasecmp(args->operands[0], actions[i].name) != 0)
            continue;
        if (args->operand_count != 1 + actions[i].operand_count)
            return ph_fail(error, PH_ERR_USAGE, "Usage: porthole config %s%s", actions[i].name, actions[i].operands);
        const ph_option *option = actions[i].operand_count ? ph_setting_find(args->operands[1]) : NULL;
        if (actions[i].operand_count && !option)
            return ph_fail(error, PH_ERR_USAGE, "There is no setting \"%s\". See them all with: porthole config list",
                           args->operands[1]);
        return actions[i].run(args, option, error);
    }
    return ph_fail(error, PH_ERR_USAGE,
                   "\"%s\" is not one of list, get, set, unset and path. See: porthole config --help",
                   args->operands[0]);
}

const ph_command ph_command_config = {
    .name = "config",
    .group = PH_GROUP_TOOLS,
    .operands = "[list | get KEY | set KEY VALUE | unset KEY | path]",
    .max_operands = 3,
    .summary = "Read and change settings",
    .details = "Reads and changes settings. Alone on a terminal, it asks for your server and saves it.\n\n"
               "A setting comes from its flag, else from its PORTHOLE_* variable, else from config.toml, else from its "
               "default. \"list\" shows each value and where it comes from, and \"path\" where the file is.",
    .examples = (const char *const[]){"porthole config set server play.example.org", "porthole config list",
                                      "porthole config unset server", NULL},
    .own_config = true, /* it must work on a file that is missing or faulty */
    .run = run,
};
