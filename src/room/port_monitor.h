/* Watches over a host's shared ports: keeps guests on this machine off them, and says while no game listens there. */
#pragma once

#include "base/event.h"
#include "tunnel/share.h"

#include <uv.h>

typedef struct ph_port_monitor ph_port_monitor;

/* `events` must outlive it. */
ph_port_monitor *ph_port_monitor_new(uv_loop_t *loop, const ph_shares *shares, const ph_events *events);
/* NULL is fine. */
void ph_port_monitor_close(ph_port_monitor *monitor);
/* A guest was turned away by the share. */
void ph_port_monitor_refused(ph_port_monitor *monitor, const ph_share *share);
