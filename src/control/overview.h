/* Everything that the page draws, gathered from the daemon, the store and the user's other processes. */
#pragma once

#include "control/tasks.h"
#include "daemon/daemon.h"

typedef struct ph_overview ph_overview;

/* `tasks` must outlive it. */
ph_overview *ph_overview_new(uv_loop_t *loop, ph_daemon *daemon, const ph_tasks *tasks);
/* Abandons those who wait. NULL is fine. */
void ph_overview_close(ph_overview *overview);

/* Gives the fields of the `state` event, which docs/dashboard.md lists. It looks afresh, but never for longer than a
 * second: what is slower shows the next time. */
void ph_overview_get(ph_overview *overview, ph_completion completion);
/* Something has happened that may have changed the store. */
void ph_overview_outdate(ph_overview *overview);
