/* What a tracker and a rendezvous each add to the life cycle that they share. */
#pragma once

#include "base/event.h"
#include "server/service/journal.h"
#include "server/service/port.h"

/* All of it outlives the role. */
typedef struct {
    uv_loop_t *loop;
    const ph_service_settings *settings;
    const ph_events *events;
    const ph_journal *journal;
    void (*idle)(void *context); /* for the role to call when its last work in flight has ended */
    void *context;
} ph_role_host;

/* Each function's first argument is what `create` returned. Those marked optional may be NULL. */
typedef struct {
    const char *name;
    void *(*create)(const ph_role_host *host);
    ph_row_fn *restore;
    ph_port_callbacks port;
    void (*listening)(void *role, const ph_addr *addr); /* optional */
    /* Once an interval. Appends a line of figures, unless there has been no traffic. */
    void (*tick)(void *role, ph_buf *figures);
    /* Fills in the counters. */
    void (*describe)(void *role, ph_service_record *record);
    void (*metrics)(void *role, ph_buf *out);
    void (*drain)(void *role, ph_bytes notice); /* optional */
    /* Called before the port closes, and `destroy` after. */
    void (*halt)(void *role);
    void (*destroy)(void *role);
} ph_role;

extern const ph_role ph_tracker_role, ph_rendezvous_role;
