#include "cli/command.h"

#include "daemon/operations.h"

const ph_command *const *ph_commands;

static const ph_option *const *gather(const ph_command *command, bool only_flags, ph_option_list *list) {
    const ph_option *const *sources[] = {command->operation ? ph_operation_find(command->operation)->arguments : NULL,
                                         command->options};
    size_t count = 0;
    for (size_t i = 0; i < PH_COUNT(sources); i++)
        for (const ph_option *const *each = sources[i]; each && *each && count < PH_MAX_OPTIONS; each++)
            if (!only_flags || (*each)->place == PH_AS_FLAG)
                list->items[count++] = *each;
    list->items[count] = NULL;
    return list->items;
}

const ph_option *const *ph_command_options(const ph_command *command, ph_option_list *list) {
    return gather(command, false, list);
}

const ph_option *const *ph_command_flags(const ph_command *command, ph_option_list *list) {
    return gather(command, true, list);
}
