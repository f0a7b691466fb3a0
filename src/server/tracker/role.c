/* A tracker on its ports. */
#include "server/service/role.h"

#include "os/clock.h"
#include "os/udp.h"
#include "server/metrics.h"
#include "server/tracker/tracker.h"
#include "wire/probe.h"

#include <inttypes.h>

typedef struct {
    const ph_role_host *host;
    ph_tracker *tracker;
    ph_udp *udp;
    ph_buf reply;
    uint64_t expired;
} role;

static void *create(const ph_role_host *host) {
    return ph_memdup(&(role){.host = host, .tracker = ph_tracker_new(host->settings, host->journal)}, sizeof(role));
}

static void restore(void *context, ph_rows rows, ph_bytes key, ph_bytes value) {
    ph_tracker_restore(((role *)context)->tracker, rows, key, value, ph_unix_ms());
}

static bool on_request(void *context, ph_caller *caller, ph_bytes frame, ph_buf *reply) {
    return ph_tracker_request(((role *)context)->tracker, frame, ph_caller_addr(caller), false, ph_unix_ms(), reply);
}

/* The address probe too, as a second port beside a rendezvous's. */
static bool answer(role *self, ph_bytes datagram, const ph_addr *from) {
    char token[PH_PROBE_TOKEN_BYTES];
    if (!ph_probe_parse_echo(datagram, token))
        return ph_tracker_request(self->tracker, datagram, from, true, ph_unix_ms(), &self->reply);
    self->reply.len = ph_probe_put_addr(ph_buf_reserve(&self->reply, PH_PROBE_MAX_BYTES), token, from).len;
    return true;
}

static void on_datagrams(void *context, ph_udp *udp, ph_udp_batch *batch) {
    role *self = context;
    const ph_service_settings *settings = self->host->settings;
    for (ph_bytes datagram = {0}; ph_udp_next(batch, &datagram);) {
        ph_bytes frame = {datagram.data, PH_MIN(datagram.len, settings->udp_max_request_bytes)};
        self->reply.len = 0;
        if (answer(self, frame, &batch->remote) &&
            self->reply.len <= PH_MIN(settings->udp_max_reply_bytes, frame.len * settings->udp_max_amplification))
            ph_udp_send(udp, &(ph_udp_batch){.remote = batch->remote,
                                             .local = batch->local,
                                             .data = self->reply.data,
                                             .len = self->reply.len});
    }
}

static void listening(void *context, const ph_addr *addr) {
    static const ph_udp_callbacks callbacks = {.received = on_datagrams};
    role *self = context;
    char text[PH_ADDR_TEXT_BYTES];
    ph_error error;
    ph_tracker_prune(self->tracker, ph_unix_ms());
    if (!self->host->settings->udp_enabled)
        return;
    if (ph_udp_open(self->host->loop, addr, 0, &callbacks, self, &self->udp, &error))
        ph_emit_notice(self->host->events, "no_udp", "nodera-tracker: serving TCP only. %s", error.message);
    else
        ph_emit(self->host->events, "serving_udp", json_pack("{ss}", "role", "tracker"),
                "nodera-tracker: udp listening on %s", ph_addr_text(text, addr));
}

static void tick(void *context, ph_buf *line) {
    role *self = context;
    ph_tracker_prune(self->tracker, ph_unix_ms());
    ph_tracker_figures f = ph_tracker_count(self->tracker);
    if (f.accepted || f.rejected || f.queries)
        ph_buf_printf(line,
                      "worlds=%zu announces_accepted=%" PRIu64 " announces_rejected=%" PRIu64 " queries=%" PRIu64
                      " expired_now=%" PRIu64 " deleted_worlds=%zu services=%zu draining=%zurdv/%zutrk reports=%" PRIu64
                      "/%" PRIu64,
                      f.worlds, f.accepted, f.rejected, f.queries, f.expired - self->expired, f.deleted_worlds,
                      f.services, f.draining_rendezvous, f.draining_trackers, f.reports_accepted, f.reports_rejected);
    self->expired = f.expired;
}

static void describe(void *context, ph_service_record *record) {
    const role *self = context;
    ph_tracker_figures f = ph_tracker_count(self->tracker);
    record->active_sessions = (uint32_t)f.worlds;
    record->max_sessions = (uint32_t)self->host->settings->max_groups;
    record->rejected = (uint32_t)PH_MIN(f.rejected, INT32_MAX);
}

static void metrics(void *context, ph_buf *out) {
    ph_tracker_figures f = ph_tracker_count(((role *)context)->tracker);
    ph_metrics_gauge(out, "porthole_tracker_worlds", "Listed worlds.", f.worlds);
    ph_metrics_gauge(out, "porthole_tracker_peers", "Live records.", f.peers);
    ph_metrics_gauge(out, "porthole_tracker_deleted_worlds", "Kept tombstones.", f.deleted_worlds);
    ph_metrics_gauge(out, "porthole_tracker_services", "Listed services.", f.services);
    ph_metrics_family(out, "porthole_tracker_announces_total", "counter", "Announces of peers and of services.");
    ph_metrics_sample(out, "porthole_tracker_announces_total", "result", "accepted", f.accepted);
    ph_metrics_sample(out, "porthole_tracker_announces_total", "result", "rejected", f.rejected);
    ph_metrics_counter(out, "porthole_tracker_queries_total", "Queries of every kind.", f.queries);
}

static void halt(void *context) {
    ph_udp_close(((role *)context)->udp);
}

static void destroy(void *context) {
    role *self = context;
    ph_tracker_free(self->tracker);
    ph_buf_free(&self->reply);
    free(self);
}

const ph_role ph_tracker_role = {.name = "tracker",
                                 .create = create,
                                 .restore = restore,
                                 .port = {.request = on_request},
                                 .listening = listening,
                                 .tick = tick,
                                 .describe = describe,
                                 .metrics = metrics,
                                 .halt = halt,
                                 .destroy = destroy};
