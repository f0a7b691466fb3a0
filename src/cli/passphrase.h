/* Running an operation that takes a passphrase. It is never a flag, since other users can read a command line. */
#pragma once

#include "cli/args.h"

#define PH_PASSPHRASE_HELP "It asks for the passphrase. A script gives it in PORTHOLE_PASSPHRASE, or on standard input."

/* A person at a terminal types a new one twice. */
int ph_cli_operate_with_passphrase(const char *operation, const ph_args *args, bool is_new, ph_error *error);
