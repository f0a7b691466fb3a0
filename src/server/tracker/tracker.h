/* A tracker's state, and its answer to each request. No I/O. */
#pragma once

#include "server/service/journal.h"
#include "server/service/settings.h"

typedef struct ph_tracker ph_tracker;

typedef struct {
    uint64_t accepted, rejected, queries, reports_accepted, reports_rejected, expired;
    size_t worlds, peers, deleted_worlds, services, draining_rendezvous, draining_trackers;
} ph_tracker_figures;

/* `settings` and `journal` must outlive it. */
ph_tracker *ph_tracker_new(const ph_service_settings *settings, const ph_journal *journal);
void ph_tracker_free(ph_tracker *tracker);
void ph_tracker_restore(ph_tracker *tracker, ph_rows rows, ph_bytes key, ph_bytes value, uint64_t now_ms);

/* Appends the reply; false if there is none, and the caller is to be hung up on. A datagram's source may be forged, so
 * it has quotas of its own, and never becomes a route. */
bool ph_tracker_request(ph_tracker *tracker, ph_bytes bytes, const ph_addr *from, bool by_udp, uint64_t now_ms,
                        ph_buf *reply);
void ph_tracker_prune(ph_tracker *tracker, uint64_t now_ms);
ph_tracker_figures ph_tracker_count(const ph_tracker *tracker);
