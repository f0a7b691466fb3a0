#include "cli/args.h"

#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "config/config_file.h"
#include "os/home.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

enum { MAX_OPTIONS = 64, NAME_BYTES = 64, LONG_FORM = 256, NEGATED_FORM = 512 };

const ph_option ph_option_json = {.name = "json", .help = "print one JSON object per line"};
const ph_option ph_option_verbose = {.name = "verbose", .letter = 'v', .help = "print diagnostics on standard error"};
const ph_option ph_option_config = {
    .name = "config", .letter = 'c', .type = PH_OPTION_TEXT, .value_name = "FILE", .help = "read settings from FILE"};
const ph_option ph_option_help = {.name = "help", .letter = 'h', .help = "show this help"};
const ph_option *const ph_common_options[] = {&ph_option_json, &ph_option_verbose, &ph_option_config, &ph_option_help,
                                              NULL};

int ph_option_check(const ph_option *option, const char *text, const char *as, ph_error *error) {
    bool truth;
    uint64_t number, max = option->max ? option->max : UINT32_MAX;
    if (option->type == PH_OPTION_SWITCH && !ph_text_bool(text, &truth))
        return ph_fail(error, PH_ERR_USAGE, "%s must be true or false, not \"%s\".", as, text);
    if (option->type == PH_OPTION_NUMBER && (!ph_text_number(text, max, &number) || number < option->min))
        return ph_fail(error, PH_ERR_USAGE, "%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\".",
                       as, option->min, max, text);
    if (option->type == PH_OPTION_SIZE && !ph_text_size(text, &number))
        return ph_fail(error, PH_ERR_USAGE, "%s must be a size such as 500MB or 2GiB, not \"%s\".", as, text);
    return 0;
}

static int add_value(ph_args *args, const ph_option *option, const char *text, const char *source, const char *as,
                     ph_error *error) {
    int status = ph_option_check(option, text, as, error);
    if (status)
        return status;
    args->values = ph_realloc(args->values, args->value_count + 1, sizeof *args->values);
    args->values[args->value_count++] = (ph_value){option, ph_strdup(text), source};
    return 0;
}

/* A command's options in the form that getopt_long wants. */
typedef struct {
    const ph_option *options[MAX_OPTIONS];
    size_t count, long_count;
    struct option longs[2 * MAX_OPTIONS + 1];
    char negated[MAX_OPTIONS][NAME_BYTES];
    char letters[2 * MAX_OPTIONS + 2];
} flag_table;

static void add_flags(flag_table *table, const ph_option *const *options) {
    for (; options && *options && table->count < MAX_OPTIONS; options++) {
        const ph_option *option = *options;
        int index = (int)table->count++, has_value = option->type != PH_OPTION_SWITCH;
        table->options[index] = option;
        table->longs[table->long_count++] = (struct option){option->name, has_value, NULL, LONG_FORM + index};
        if (!has_value && option->setting) {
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

int ph_args_parse(ph_args *args, const ph_command *command, int argc, char **argv, ph_error *error) {
    *args = (ph_args){.command = command};
    flag_table table = {.letters = ":"};
    add_flags(&table, ph_common_options);
    add_flags(&table, command->options);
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
        int status = add_value(args, option, text, "flag", as, error);
        if (status)
            return status;
    }
    args->operands = argv + optind;
    args->operand_count = (size_t)(argc - optind);
    return 0;
}

static bool names_setting(const char *key, const ph_option *option) {
    const char *name = option->name;
    for (; *key && (*key == '_' ? '-' : tolower((unsigned char)*key)) == *name; key++)
        name++;
    return option->setting && !*key && !*name;
}

static const ph_option *setting_of(const ph_command *command, const char *key) {
    for (const ph_option *const *option = command->options; option && *option; option++)
        if (names_setting(key, *option))
            return *option;
    return NULL;
}

const ph_option *ph_setting_find(const char *key) {
    const ph_option *found = NULL;
    for (const ph_command *const *command = ph_commands; *command && !found; command++)
        found = (*command)->own_config ? NULL : setting_of(*command, key);
    return found;
}

char *ph_setting_key(char out[PH_SETTING_NAME_BYTES], const ph_option *option) {
    snprintf(out, PH_SETTING_NAME_BYTES, "%s", option->name);
    for (char *dash = out; (dash = strchr(dash, '-'));)
        *dash = '_';
    return out;
}

char *ph_setting_variable(char out[PH_SETTING_NAME_BYTES], const ph_option *option) {
    char key[PH_SETTING_NAME_BYTES];
    snprintf(out, PH_SETTING_NAME_BYTES, "PORTHOLE_%.50s", ph_setting_key(key, option));
    for (char *c = out; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return out;
}

int ph_config_format_check(const char *text, ph_error *error) {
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
    return text && *text ? add_value(args, option, text, "environment", variable, error) : 0;
}

static int take_from_file(void *context, const char *key, const char *text, ph_error *error) {
    ph_args *args = context;
    if (strcmp(key, "format") == 0)
        return ph_config_format_check(text, error);
    const ph_option *option = setting_of(args->command, key);
    if (!option && !args->quiet && !ph_setting_find(key))
        ph_emit_notice(&ph_output, "unknown_setting", "%s has a setting \"%s\" that Porthole does not know.",
                       args->config_path, key);
    return option && !ph_args_value(args, option) ? add_value(args, option, text, "file", key, error) : 0;
}

int ph_args_settle(ph_args *args, ph_error *error) {
    static const ph_option *const none[] = {NULL};
    const ph_option *const *options = args->command->options ? args->command->options : none;
    const char *named = ph_args_text(args, &ph_option_config);
    args->config_path = named ? ph_strdup(named) : ph_home_path(PH_HOME_CONFIG, "config.toml");
    int status = 0;
    for (size_t i = 0; options[i] && !status; i++)
        status = take_from_environment(args, options[i], error);
    if (!status && !args->command->own_config) {
        status = ph_config_file_read(args->config_path, take_from_file, args, error);
        if (status == PH_ERR_NOT_FOUND && !named)
            status = 0;
    }
    for (size_t i = 0; options[i] && !status; i++)
        if (options[i]->fallback && !ph_args_value(args, options[i]))
            status = add_value(args, options[i], options[i]->fallback, "default", options[i]->name, error);
    return status;
}

void ph_args_free(ph_args *args) {
    for (size_t i = 0; i < args->value_count; i++)
        free(args->values[i].text);
    free(args->values);
    free(args->config_path);
}

const ph_value *ph_args_value(const ph_args *args, const ph_option *option) {
    for (size_t i = args->value_count; i-- > 0;)
        if (args->values[i].option == option)
            return &args->values[i];
    return NULL;
}

const char *ph_args_text(const ph_args *args, const ph_option *option) {
    const ph_value *value = ph_args_value(args, option);
    return value && *value->text ? value->text : NULL;
}

bool ph_args_switch(const ph_args *args, const ph_option *option) {
    const char *text = ph_args_text(args, option);
    bool truth;
    return text && ph_text_bool(text, &truth) && truth;
}

uint64_t ph_args_number(const ph_args *args, const ph_option *option) {
    const char *text = ph_args_text(args, option);
    uint64_t number = 0;
    if (text && !ph_text_number(text, UINT64_MAX, &number))
        ph_text_size(text, &number);
    return number;
}

const char *ph_args_nth(const ph_args *args, const ph_option *option, size_t index) {
    for (size_t i = 0; i < args->value_count; i++)
        if (args->values[i].option == option && index-- == 0)
            return args->values[i].text;
    return NULL;
}
