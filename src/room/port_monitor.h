/* Watches over a host's shared ports: keeps guests on this machine off them, and says while no game listens there. */
#pragma once

#include "base/event.h"
#include "tunnel/share.h"

#include <uv.h>

typedef struct ph_lookout ph_lookout;

/* `events` must outlive it. */
ph_lookout *ph_lookout_new(uv_loop_t *loop, const ph_shares *shares, const ph_events *events);
/* NULL is fine. */
void ph_lookout_close(ph_lookout *lookout);
/* A guest was turned away by the share. */
void ph_lookout_refused(ph_lookout *lookout, const ph_share *share);
