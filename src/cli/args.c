#include "cli/args.h"

#include "cli/command.h"
#include "cli/output.h"
#include "config/settings.h"
#include "os/home.h"

#include <getopt.h>
#include <stdio.h>

enum { NAME_BYTES = 64, LONG_FORM = 256, NEGATED_FORM = 512 };

const ph_option ph_option_json = {.name = "json", .help = "print one JSON object per line"};
const ph_option ph_option_verbose = {.name = "verbose", .letter = 'v', .help = "print diagnostics on standard error"};
const ph_option ph_option_config = {
    .name = "config", .letter = 'c', .type = PH_OPTION_TEXT, .value_name = "FILE", .help = "read settings from FILE"};
const ph_option ph_option_help = {.name = "help", .letter = 'h', .help = "show this help"};
const ph_option *const ph_common_options[] = {&ph_option_json, &ph_option_verbose, &ph_option_config, &ph_option_help,
                                              NULL};

/* A command's options in the form that getopt_long wants. */
typedef struct {
    const ph_option *options[PH_MAX_OPTIONS];
    size_t count, long_count;
    struct option longs[2 * PH_MAX_OPTIONS + 1];
    char negated[PH_MAX_OPTIONS][NAME_BYTES];
    char letters[2 * PH_MAX_OPTIONS + 2];
} flag_table;

static void add_flags(flag_table *table, const ph_option *const *options) {
    for (; options && *options && table->count < PH_MAX_OPTIONS; options++) {
        const ph_option *option = *options;
        int index = (int)table->count++, has_value = option->type != PH_OPTION_SWITCH;
        table->options[index] = option;
        table->longs[table->long_count++] = (struct option){option->name, has_value, NULL, LONG_FORM + index};
        if (!has_value && (option->setting || option->negatable)) {
            snprintf(table->negated[index], NAME_BYTES, "no-%s", option->name);
            table->longs[table->long_count++] = (struct option){table->negated[index], 0, NULL, NEGATED_FORM + index};
        }
        if (option->letter)
            snprintf(strchr(table->letters, 0), 3, has_value ? "%c:" : "%c", option->letter);
    }
}

static const ph_option *flag_found(const flag_table *table, int found) {
    for (size_t i = 0; i < table->count; i++)
        if (found >= LONG_FORM ? (size_t)found % LONG_FORM == i : table->options[i]->letter == found)
            return table->options[i];
    return NULL;
}

static bool is_operand(const ph_option *option) {
    return option->place != PH_AS_FLAG && option->place != PH_AS_KEY_ALONE;
}

static int add_sentence(ph_args *args, const ph_option *option, size_t first, ph_error *error) {
    ph_buf words = {0};
    for (size_t i = first; i < args->operand_count; i++)
        ph_buf_printf(&words, "%s%s", i > first ? " " : "", args->operands[i]);
    int status = ph_args_add(args, option, (const char *)words.data, "flag", option->name, error);
    ph_buf_free(&words);
    return status;
}

/* Gives the words to the arguments of the command's operation, in their order. */
static int read_operands(ph_args *args, const ph_command *command, ph_error *error) {
    ph_option_list list;
    size_t next = 0;
    bool is_lacking = args->operand_count < command->min_operands;
    int status = 0;
    for (const ph_option *const *each = ph_command_options(command, &list); *each && !status; each++) {
        if (!is_operand(*each))
            continue;
        size_t end = (*each)->place == PH_AS_OPERAND ? PH_MIN(next + 1, args->operand_count) : args->operand_count;
        is_lacking |= (*each)->required && (next == end || ((*each)->place == PH_AS_OPERAND && !*args->operands[next]));
        if ((*each)->place == PH_AS_SENTENCE && next < end)
            status = add_sentence(args, *each, next, error);
        for (size_t i = next; (*each)->place != PH_AS_SENTENCE && i < end && !status; i++)
            status = ph_args_add(args, *each, args->operands[i], "flag", (*each)->name, error);
        next = end;
    }
    size_t most = PH_MAX(next, command->max_operands);
    if (!status && is_lacking)
        return ph_fail(error, PH_ERR_USAGE, "Something is missing. Usage: porthole %s %s", command->name,
                       command->operands);
    if (!status && args->operand_count > most)
        return ph_fail(error, PH_ERR_USAGE, "Unexpected \"%s\". See: porthole %s --help", args->operands[most],
                       command->name);
    return status;
}

int ph_args_parse(ph_args *args, const ph_command *command, int argc, char **argv, ph_error *error) {
    *args = (ph_args){0};
    ph_option_list list;
    flag_table table = {.letters = ":"};
    add_flags(&table, ph_common_options);
    add_flags(&table, ph_command_flags(command, &list));
    optind = 0;
    for (int found; (found = getopt_long(argc, argv, table.letters, table.longs, NULL)) != -1;) {
        const ph_option *option = flag_found(&table, found);
        char as[NAME_BYTES] = {'-', (char)optopt};
        if (!option)
            return ph_fail(error, PH_ERR_USAGE, "%s %s. See: porthole %s --help",
                           optopt > 0 && optopt < LONG_FORM ? as : argv[optind - 1],
                           found == ':' ? "needs a value" : "is not an option of this command", command->name);
        snprintf(as, sizeof as, "--%s", option->name);
        const char *text = option->type != PH_OPTION_SWITCH ? optarg : found >= NEGATED_FORM ? "false" : "true";
        int status = ph_args_add(args, option, text, "flag", as, error);
        if (status)
            return status;
    }
    args->operands = argv + optind;
    args->operand_count = (size_t)(argc - optind);
    return read_operands(args, command, error);
}

const ph_option *ph_setting_find(const char *key) {
    ph_option_list list;
    const ph_option *found = NULL;
    for (const ph_command *const *command = ph_commands; *command && !found; command++)
        found = (*command)->own_config ? NULL : ph_options_setting(ph_command_flags(*command, &list), key);
    return found;
}

static void tell_unknown(const char *path, const char *key) {
    if (!ph_setting_find(key))
        ph_emit_notice(&ph_output, "unknown_setting", "%s has a setting \"%s\" that Porthole does not know.", path,
                       key);
}

int ph_args_settle(ph_args *args, const ph_command *command, ph_error *error) {
    ph_option_list list;
    const char *named = ph_args_text(args, &ph_option_config);
    args->config_path = named ? ph_strdup(named) : ph_home_path(PH_HOME_CONFIG, "config.toml");
    ph_settings_file file = {command->own_config ? NULL : args->config_path, named != NULL, tell_unknown};
    return ph_settings_read(args, ph_command_options(command, &list), &file, error);
}

int ph_args_settle_others(ph_args *settled, const ph_args *args, const ph_option *const *options, bool quiet,
                          ph_error *error) {
    *settled = (ph_args){0};
    ph_settings_file file = {args->config_path, ph_args_text(args, &ph_option_config) != NULL,
                             quiet ? NULL : tell_unknown};
    return ph_settings_read(settled, options, &file, error);
}
