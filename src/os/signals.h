/* The ways in which the user or the system asks this process to end. */
#pragma once

#include "base/stop.h"

#include <uv.h>

typedef struct ph_signals ph_signals;

/* From here on a request to end waits for ph_signals_open, and is not fatal. */
void ph_signals_hold(void);

/* Calls `stop` from the loop each time that the level rises, so at most twice. Only a second Ctrl-C means PH_STOP_NOW:
 * a closing terminal or a shutdown may ask any number of times. It does not keep the loop alive. */
ph_signals *ph_signals_open(uv_loop_t *loop, void (*stop)(void *context, ph_stop_level level), void *context);
/* Everything has stopped, so the system need wait no longer. */
void ph_signals_close(ph_signals *signals);

/* Raises by one step the level of a Porthole that this process started. */
void ph_signals_pass_on(uv_process_t *child);
