/* The values that options have been given, on a command line, in a request or in the settings. A list of options ends
 * with NULL. */
#pragma once

#include "config/option.h"

#include <jansson.h>

typedef struct {
    const ph_option *option;
    char *text;
    const char
        *source; /* "flag" for whatever was given with the command or request; "environment", "file", "default" */
} ph_value;

/* All zero is empty. */
typedef struct {
    char **operands; /* a command line's words, which are not its own */
    size_t operand_count;
    ph_value *values; /* those given, in order, then the rest */
    size_t value_count;
    char *config_path;
} ph_args;

void ph_args_free(ph_args *args);

/* Checks the value first; the message calls the option `as`. */
int ph_args_add(ph_args *args, const ph_option *option, const char *text, const char *source, const char *as,
                ph_error *error);
/* Takes from `from` the values of each of `options` that has none yet; only those of one `source`, unless NULL. */
void ph_args_inherit(ph_args *args, const ph_option *const *options, const ph_args *from, const char *source);
/* Gives each of `options` that has no value its default. */
void ph_args_default(ph_args *args, const ph_option *const *options);

/* Reads a request's object. A missing, null or empty value is none, and a list is several. A path must be absolute, or
 * start with `~`. Other keys are ignored. */
int ph_args_read_json(ph_args *args, const ph_option *const *options, const json_t *object, ph_error *error);
/* The reverse; only the values of one `source`, unless NULL. */
json_t *ph_args_json(const ph_args *args, const ph_option *const *options, const char *source);

/* The value in force: the last one given wins. NULL if there is none. Values have been checked, so none of these
 * fails. */
const ph_value *ph_args_value(const ph_args *args, const ph_option *option);
/* NULL too if it is empty. */
const char *ph_args_text(const ph_args *args, const ph_option *option);
bool ph_args_switch(const ph_args *args, const ph_option *option);
/* A number, a size or a rate; 0 if there is none. */
uint64_t ph_args_number(const ph_args *args, const ph_option *option);
/* For an option that may be repeated: its values in order, then NULL. */
const char *ph_args_nth(const ph_args *args, const ph_option *option, size_t index);
