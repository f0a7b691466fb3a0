/* This program, started once more beside a game. It stops the game in good order when Porthole says so, or dies. It
 * also has no console, so it can attach to the game's, which is the only way to send a Ctrl-C. */
#pragma once

#include "base/bytes.h"
#include "os/stop_request.h"
#include "os/win/system.h"

#define PH_SUPERVISOR_ARGUMENT "--supervise-job"

/* Its standard input brings this, and then at most one byte, which asks it to stop the game. The input's end
 * means that Porthole has died. */
typedef struct {
    HANDLE job, input, output, errors; /* inherited: the game's job, and our ends of its standard streams */
    char console[64];                  /* the name of the pipe through which others type; or empty */
    ph_stop_request stop_with;
} ph_supervisor_orders;

_Noreturn void ph_supervisor_run(void);

/* Types at a game's input, which does not block, and ends each line as Windows does. */
void ph_supervisor_type(HANDLE input, ph_bytes text);
