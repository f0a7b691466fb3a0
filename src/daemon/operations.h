/* The one table of what can be asked of Porthole: by a command, by the page, or by another of the user's processes.
 * docs/dashboard.md lists the operations. */
#pragma once

#include "daemon/operation.h"

/* NULL if there is none. */
const ph_operation *ph_operation_find(const char *name);

/* Runs it with the values that `args` has for its arguments. */
void ph_operation_start(ph_daemon *daemon, const ph_operation *operation, const ph_args *args,
                        ph_completion completion);
/* The same, from a name and a request's object, neither of which has been checked. */
void ph_operation_call(ph_daemon *daemon, const char *name, const json_t *arguments, ph_completion completion);
