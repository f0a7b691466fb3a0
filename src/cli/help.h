/* --help, written from the command table. */
#pragma once

#include "cli/command.h"

/* Lists the commands whose first word is `family`, or all of them if that is NULL. */
void ph_help_overview(const char *family);
/* The few commands that a player needs. */
void ph_help_first_steps(void);
void ph_help_command(const ph_command *command);
bool ph_command_in_family(const ph_command *command, const char *family);
