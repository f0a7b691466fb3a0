/* What `tracker` and `rendezvous` share: the command line of Nodera's two services. */
#pragma once

#include "cli/command.h"

extern const ph_option *const ph_nodera_service_options[];

#define PH_NODERA_SERVICE_DETAILS(program, prefix)                                                                     \
    "It takes " program "'s settings: a flat TOML file named with --config, and " prefix "* variables.\n"              \
    "A link to this program that is named " program " runs this command."

/* `kind` is a PH_SERVICE_*. */
int ph_nodera_service_run(uint16_t kind, const ph_args *args, ph_error *error);
