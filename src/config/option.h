/* One argument of a command or an operation: how it is named, and which values it takes. */
#pragma once

#include "base/error.h"

typedef enum {
    PH_OPTION_SWITCH,
    PH_OPTION_TEXT,
    PH_OPTION_NUMBER,
    PH_OPTION_SIZE,
    PH_OPTION_RATE, /* a size, perhaps with "/s" after it */
    PH_OPTION_PATH, /* made absolute when it is read */
} ph_option_type;

/* Where it stands on a command line. In the API each is a key of the request. */
typedef enum {
    PH_AS_FLAG,
    PH_AS_OPERAND,   /* the next word */
    PH_AS_OPERANDS,  /* each of the remaining words, as a value of its own */
    PH_AS_SENTENCE,  /* the remaining words, as one text */
    PH_AS_KEY_ALONE, /* nowhere */
} ph_option_place;

typedef struct {
    const char *name; /* "relay-addr": --relay-addr; as a setting also PORTHOLE_RELAY_ADDR and the key relay_addr */
    const char *key;  /* in the API, where that is not the name with underscores */
    char letter;      /* its short form, or 0 */
    ph_option_type type;
    ph_option_place place;
    const char *value_name; /* for help: "SECONDS" */
    const char *fallback;   /* the default, or NULL */
    uint64_t min, max;      /* of a number; a max of 0 means UINT32_MAX */
    bool required;
    bool setting;   /* also comes from the environment and config.toml; a switch then has a --no- form */
    bool negatable; /* a switch that has one although it is no setting */
    bool secret;    /* never printed */
    /* What its type cannot say of a text that is not empty. May be NULL. The message calls the option `as`. */
    int (*check)(const char *text, const char *as, ph_error *error);
    /* How a value that has been checked is saved as a setting. May be NULL. The caller frees the result. */
    char *(*spell)(const char *text);
    const char *help;
} ph_option;

/* Whether `text` is a value of this option. The message calls it `as`; the cause is "bad_" and the API's key. */
int ph_option_check(const ph_option *option, const char *text, const char *as, ph_error *error);
/* The value of a number, a size or a rate that has been checked. */
uint64_t ph_option_number(const ph_option *option, const char *text);
/* Gives *error, which may be NULL, the cause that points a front end at this option. Returns `status`. */
int ph_option_blame(const ph_option *option, int status, ph_error *error);

/* The setting among `options` (which ends with NULL, or is NULL) with this key, written with dashes or underscores. */
const ph_option *ph_options_setting(const ph_option *const *options, const char *key);

/* A setting's key in config.toml, its variable, and an argument's key in the API. Each returns `out`. */
#define PH_SETTING_NAME_BYTES 64
char *ph_setting_key(char out[PH_SETTING_NAME_BYTES], const ph_option *option);
char *ph_setting_variable(char out[PH_SETTING_NAME_BYTES], const ph_option *option);
char *ph_option_key(char out[PH_SETTING_NAME_BYTES], const ph_option *option);
