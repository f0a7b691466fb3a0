/* What a command is. src/cli/commands/NAME.c defines `const ph_command ph_command_NAME`; that one table drives
 * dispatch, settings and help. */
#pragma once

#include "cli/args.h"

typedef enum { PH_GROUP_PLAY, PH_GROUP_WORLDS, PH_GROUP_TOOLS, PH_GROUP_SERVERS, PH_GROUP_FRP } ph_command_group;

struct ph_command {
    const char *name;  /* one word or two: "host", "world restore" */
    const char *alias; /* a name for the binary that runs this command, or NULL */
    ph_command_group group;
    const char *operands; /* for the usage line: "WORLD DIR" */
    /* The operation whose arguments are its operands and flags, beside its own `options`; or NULL. */
    const char *operation;
    size_t min_operands, max_operands; /* where no operation says so */
    const char *summary;
    const char *details;             /* paragraphs for --help, or NULL */
    const ph_option *const *options; /* ends with NULL; may be NULL */
    const char *const *examples;     /* ends with NULL */
    bool own_config;                 /* --config names a file of the command's own, not Porthole's settings */
    /* Returns 0, or a code with *error filled: PH_ERR_USAGE exits with 2, the others with 1. NULL runs the operation,
     * and prints its events. */
    int (*run)(const ph_args *args, ph_error *error);
};

#define PH_MAX_OPTIONS 64
typedef struct {
    const ph_option *items[PH_MAX_OPTIONS + 1];
} ph_option_list;

/* Its operation's and its own, and then NULL, written into *list; the second gives only those that are flags. */
const ph_option *const *ph_command_options(const ph_command *command, ph_option_list *list);
const ph_option *const *ph_command_flags(const ph_command *command, ph_option_list *list);

/* Every command; ends with NULL. main sets it, since some commands read it. */
extern const ph_command *const *ph_commands;
