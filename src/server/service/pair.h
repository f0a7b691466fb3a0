/* The tracker and the rendezvous as roles of `porthole serve`. */
#pragma once

#include "server/service/service.h"

typedef struct {
    ph_addr tracker_addr, rendezvous_addr;          /* no address turns that role off */
    const char *tracker_config, *rendezvous_config; /* files of Nodera's keys, or NULL; its variables apply too */
    const char *folder;                             /* where both keep their key and their state, unless those say */
} ph_service_pair_config;

/* Each is NULL while it is off. The pair must stay where it is until both have stopped. */
typedef struct {
    ph_service *tracker, *rendezvous;
} ph_service_pair;

/* Unless it has trackers of its own, the rendezvous lists itself in this one. After a failure, stop the pair. */
int ph_service_pair_start(uv_loop_t *loop, const ph_service_pair_config *config, const ph_events *events,
                          ph_service_pair *pair, ph_error *error);
/* As ph_service_stop and ph_service_metrics. */
void ph_service_pair_stop(ph_service_pair *pair);
void ph_service_pair_metrics(const ph_service_pair *pair, ph_buf *out);
