#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "config/settings.h"
#include "os/terminal.h"

#include <stdio.h>
#include <strings.h>

#define HIDDEN "(hidden)"

static int by_name(const void *a, const void *b) {
    return strcmp((*(const ph_option *const *)a)->name, (*(const ph_option *const *)b)->name);
}

/* Each setting once, in order, then NULL. The caller frees the list. */
static const ph_option **every_setting(void) {
    const ph_option **found = ph_alloc(sizeof *found);
    size_t count = 0;
    for (const ph_command *const *command = ph_commands; *command; command++) {
        ph_option_list list;
        for (const ph_option *const *option = ph_command_flags(*command, &list); *option; option++) {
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
    int status = ph_args_settle_others(&settled, args, options, false, error);
    for (const ph_option **option = options; *option && !status; option++) {
        char key[PH_SETTING_NAME_BYTES], variable[PH_SETTING_NAME_BYTES];
        const ph_value *value = ph_args_value(&settled, *option);
        const char *shown = !value ? "-" : (*option)->secret ? HIDDEN : value->text;
        const char *source = value ? value->source : "not set";
        if (strcmp(source, "environment") == 0)
            source = ph_setting_variable(variable, *option);
        ph_emit(&ph_output, "setting", ph_setting_describe(&settled, *option), "%-24s %-28s %s",
                ph_setting_key(key, *option), shown, source);
    }
    ph_args_free(&settled);
    free(options);
    return status;
}

static int get(const ph_args *args, const ph_option *option, ph_error *error) {
    ph_args settled;
    int status = ph_args_settle_others(&settled, args, (const ph_option *const[]){option, NULL}, true, error);
    const char *text = ph_args_text(&settled, option);
    if (!status)
        ph_emit(&ph_output, "setting", ph_setting_describe(&settled, option), "%s",
                !text            ? ""
                : option->secret ? HIDDEN
                                 : text);
    ph_args_free(&settled);
    return status;
}

static int set(const ph_args *args, const ph_option *option, ph_error *error) {
    return ph_setting_save(args->config_path, option, args->operands[2], &ph_output, error);
}

static int unset(const ph_args *args, const ph_option *option, ph_error *error) {
    return ph_setting_save(args->config_path, option, NULL, &ph_output, error);
}

static int show_path(const ph_args *args, const ph_option *unused PH_UNUSED, ph_error *error PH_UNUSED) {
    ph_emit(&ph_output, "config", json_pack("{so}", "path", ph_json_text(args->config_path)), "%s", args->config_path);
    return 0;
}

static int ask_for_server(const ph_args *args, const ph_option *option, ph_error *error) {
    ph_args settled;
    ph_args_settle_others(&settled, args, (const ph_option *const[]){option, NULL}, true, NULL);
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
            status = ph_setting_save(args->config_path, option, NULL, &ph_output, error);
        else if ((status = ph_setting_save(args->config_path, option, answer, &ph_output, error)) == PH_ERR_USAGE)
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
        bool asks = server && ph_terminal_is(PH_STDIN) && ph_terminal_is(PH_STDOUT) && !ph_output_is_json();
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
