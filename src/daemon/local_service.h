/* Offers a process's operations to the user's other processes. One more, `describe`, has the result {pid, rooms} and,
 * from a resident daemon that is not stopping, `dashboard`. */
#pragma once

#include "daemon/daemon.h"

typedef struct ph_local_service ph_local_service;

/* `dashboard` is its address, or NULL. Where there is no place for a socket it says so in a notice, and gives NULL. */
ph_local_service *ph_local_service_open(uv_loop_t *loop, ph_daemon *daemon, const char *dashboard,
                                        const ph_events *events);
/* NULL is fine. */
void ph_local_service_close(ph_local_service *service);
