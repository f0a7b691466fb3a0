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
    size_t min_operands, max_operands;
    const char *summary;
    const char *details;             /* paragraphs for --help, or NULL */
    const ph_option *const *options; /* ends with NULL; may be NULL */
    const char *const *examples;     /* ends with NULL */
    bool own_config;                 /* --config names a file of the command's own, not Porthole's settings */
    /* Returns 0, or a code with *error filled: PH_ERR_USAGE exits with 2, the others with 1. */
    int (*run)(const ph_args *args, ph_error *error);
};

/* Every command; ends with NULL. */
extern const ph_command *const ph_commands[];
