#include "cli/command.h"

#define PH_COMMAND(name) extern const ph_command ph_command_##name;
#include "command_list.h"
#undef PH_COMMAND

#define PH_COMMAND(name) &ph_command_##name,
const ph_command *const ph_commands[] = {
#include "command_list.h"
    NULL};
