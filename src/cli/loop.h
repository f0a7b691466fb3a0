/* Runs a command's event loop. */
#pragma once

#include <uv.h>

/* The loop. From here on a Ctrl-C waits for ph_loop_run, so that one that follows a `ready` event is never fatal. */
uv_loop_t *ph_loop_open(void);
/* Runs the loop until nothing is left on it, then closes it. Each Ctrl-C, SIGTERM or SIGHUP calls `stop`, which
 * should set about closing everything; `times` counts from 1, so that a second Ctrl-C can cut a slow goodbye short. */
void ph_loop_run(uv_loop_t *loop, void (*stop)(void *context, int times), void *context);
