/* A command's options, each from its flag, then its PORTHOLE_* variable, then config.toml, then its default. */
#pragma once

#include "base/error.h"

typedef struct ph_command ph_command;

typedef enum { PH_OPTION_SWITCH, PH_OPTION_TEXT, PH_OPTION_NUMBER, PH_OPTION_SIZE } ph_option_type;

typedef struct {
    const char *name; /* "relay-addr": --relay-addr; as a setting also PORTHOLE_RELAY_ADDR and the key relay_addr */
    char letter;      /* its short form, or 0 */
    ph_option_type type;
    const char *value_name; /* for help: "SECONDS" */
    const char *fallback;   /* the default, or NULL */
    uint64_t min, max;      /* of a number; a max of 0 means UINT32_MAX */
    bool setting;           /* also comes from the environment and config.toml; a switch then has a --no- form */
    bool secret;            /* never printed */
    const char *help;
} ph_option;

typedef struct {
    const ph_option *option;
    char *text;
    const char *source; /* "flag", "environment", "file" or "default" */
} ph_value;

typedef struct {
    const ph_command *command;
    char **operands;
    size_t operand_count;
    ph_value *values; /* flags in the order given, then the rest */
    size_t value_count;
    char *config_path;
    bool quiet; /* settling says nothing of unknown keys */
} ph_args;

/* The `format` key of config.toml. A file without one counts as this; a higher one is PH_ERR_TOO_NEW. */
#define PH_CONFIG_FORMAT 1

/* The options of every command; ends with NULL. */
extern const ph_option *const ph_common_options[];
extern const ph_option ph_option_json, ph_option_verbose, ph_option_config, ph_option_help;

/* Reads the flags and operands in argv[1..]. The operands point into argv. Free *args whatever this returns. */
int ph_args_parse(ph_args *args, const ph_command *command, int argc, char **argv, ph_error *error);
/* Fills in what the flags left open. */
int ph_args_settle(ph_args *args, ph_error *error);
void ph_args_free(ph_args *args);

/* Whether `text` is a value of this option. The message calls it `as`. */
int ph_option_check(const ph_option *option, const char *text, const char *as, ph_error *error);
/* PH_ERR_TOO_NEW or PH_ERR_BAD_CONFIG, unless `text` is a `format` that we can read. */
int ph_config_format_check(const char *text, ph_error *error);
/* The option of any command that is the setting `key`, written with dashes or underscores; or NULL. */
const ph_option *ph_setting_find(const char *key);
/* A setting's key in config.toml, and its variable. Both return `out`. */
#define PH_SETTING_NAME_BYTES 64
char *ph_setting_key(char out[PH_SETTING_NAME_BYTES], const ph_option *option);
char *ph_setting_variable(char out[PH_SETTING_NAME_BYTES], const ph_option *option);

/* The value in force: the last flag wins. NULL if there is none. Values have been checked, so none of these fails. */
const ph_value *ph_args_value(const ph_args *args, const ph_option *option);
/* NULL too if it is empty. */
const char *ph_args_text(const ph_args *args, const ph_option *option);
bool ph_args_switch(const ph_args *args, const ph_option *option);
/* A number or a size; 0 if there is none. */
uint64_t ph_args_number(const ph_args *args, const ph_option *option);
/* For an option that may be repeated: its values in order, then NULL. */
const char *ph_args_nth(const ph_args *args, const ph_option *option, size_t index);
