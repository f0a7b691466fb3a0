/* Runs a command's event loop. */
#pragma once

#include "base/stop.h"

#include <uv.h>

/* The loop. From here on a Ctrl-C waits for ph_loop_run, so that one that follows a `ready` event is never fatal. */
uv_loop_t *ph_loop_open(void);
/* Runs the loop until nothing is left on it, then closes it. `stop` should set about closing everything. It is called
 * when the process is asked to end, and once more if a second Ctrl-C cuts a slow goodbye short. */
void ph_loop_run(uv_loop_t *loop, void (*stop)(void *context, ph_stop_level level), void *context);
