/* A rendezvous on its port, and its circuits. */
#include "server/service/role.h"

#include "os/clock.h"
#include "server/metrics.h"
#include "server/relay.h"
#include "server/rendezvous/rendezvous.h"
#include "server/splice.h"

#include <inttypes.h>
#include <sys/queue.h>

typedef struct circuit circuit;

typedef struct {
    const ph_role_host *host;
    ph_rendezvous *rendezvous;
    ph_relay *probe; /* lets two Portholes that meet here punch; NULL if the UDP port is taken */
    LIST_HEAD(, circuit) circuits;
    uint64_t expired, bytes;
} role;

struct circuit {
    role *role;
    ph_caller *source, *target;
    ph_splice *splice;
    LIST_ENTRY(circuit) entry;
};

static void close_circuit(circuit *c) {
    c->role->bytes += ph_splice_bytes(c->splice);
    ph_rendezvous_circuit_ended(c->role->rendezvous);
    ph_splice_close(c->splice);
    ph_caller_hang_up(c->source);
    ph_caller_hang_up(c->target);
    LIST_REMOVE(c, entry);
    free(c);
}

static void on_circuit_ended(void *context, const char *why) {
    circuit *c = context;
    const ph_role_host *host = c->role->host;
    char text[PH_ADDR_TEXT_BYTES];
    ph_emit(host->events, "circuit",
            json_pack("{ss sI}", "reason", why, "bytes", (json_int_t)ph_splice_bytes(c->splice)),
            "nodera-rendezvous: circuit via %s closed (%s), %" PRIu64 " bytes",
            ph_addr_text(text, ph_caller_addr(c->target)), why, ph_splice_bytes(c->splice));
    close_circuit(c);
    host->idle(host->context);
}

static void bridge(void *context, ph_rendezvous_client *source, ph_rendezvous_client *target) {
    role *self = context;
    const ph_service_settings *s = self->host->settings;
    ph_splice_limits limits = {s->circuit_max_bytes, 1000 * s->circuit_max_seconds, 1000 * s->circuit_idle_seconds,
                               s->circuit_bytes_per_second};
    circuit *c = ph_memdup(&(circuit){.role = self, .source = source->handle, .target = target->handle}, sizeof *c);
    c->splice = ph_splice_new(self->host->loop, ph_caller_detach(c->source), ph_caller_detach(c->target), &limits,
                              on_circuit_ended, c);
    LIST_INSERT_HEAD(&self->circuits, c, entry);
}

static void send_frame(void *context PH_UNUSED, ph_rendezvous_client *to, ph_bytes frame) {
    ph_caller_send(to->handle, frame);
}

static void hang_up(void *context PH_UNUSED, ph_rendezvous_client *client) {
    ph_caller_hang_up(client->handle);
}

static void *create(const ph_role_host *host) {
    static const ph_rendezvous_actions actions = {send_frame, hang_up, bridge};
    role *self = ph_memdup(&(role){.host = host}, sizeof *self);
    self->rendezvous = ph_rendezvous_new(host->settings, host->journal, &actions, self);
    return self;
}

static void restore(void *context, ph_rows rows, ph_bytes key, ph_bytes value) {
    ph_rendezvous_restore(((role *)context)->rendezvous, rows, key, value, ph_unix_ms());
}

static bool on_request(void *context, ph_caller *caller, ph_bytes frame, ph_buf *reply) {
    void **data = ph_caller_data(caller);
    if (!*data)
        *data = ph_memdup(&(ph_rendezvous_client){caller, *ph_caller_addr(caller), ph_caller_local_addr(caller), NULL},
                          sizeof(ph_rendezvous_client));
    ph_rendezvous_client *client = *data;
    bool had_slot = client->slot != NULL;
    bool welcome = ph_rendezvous_request(((role *)context)->rendezvous, client, frame, ph_unix_ms(), reply);
    if (client->slot && !had_slot)
        ph_caller_keep(caller);
    return welcome;
}

static void on_gone(void *context, ph_caller *caller) {
    ph_rendezvous_client *client = *ph_caller_data(caller);
    if (client)
        ph_rendezvous_gone(((role *)context)->rendezvous, client);
    free(client);
}

static void listening(void *context, const ph_addr *addr) {
    role *self = context;
    ph_relay_open(self->host->loop, addr, 0, &self->probe, NULL);
    ph_rendezvous_prune(self->rendezvous, ph_unix_ms());
}

static void tick(void *context, ph_buf *line) {
    role *self = context;
    ph_rendezvous_prune(self->rendezvous, ph_unix_ms());
    ph_rendezvous_figures f = ph_rendezvous_count(self->rendezvous);
    if (f.registrations || f.discoveries || f.reservations || f.rejected)
        ph_buf_printf(line,
                      "namespaces=%zu registrations=%" PRIu64 " discoveries=%" PRIu64 " reservations=%" PRIu64
                      " circuits=%" PRIu64 " rejected=%" PRIu64 " expired_now=%" PRIu64 " in_flight=%zu draining=%s",
                      f.namespaces, f.registrations, f.discoveries, f.reservations, f.circuits, f.rejected,
                      f.expired - self->expired, f.in_flight, f.draining ? "true" : "false");
    self->expired = f.expired;
}

static void describe(void *context, ph_service_record *record) {
    const role *self = context;
    const ph_service_settings *s = self->host->settings;
    ph_rendezvous_figures f = ph_rendezvous_count(self->rendezvous);
    record->active_sessions = (uint32_t)f.records;
    record->max_sessions = (uint32_t)PH_MIN(s->max_groups * s->max_group_peers, INT32_MAX);
    record->active_circuits = (uint32_t)f.in_flight;
    record->max_circuits = (uint32_t)s->max_circuits;
    record->rejected = (uint32_t)PH_MIN(f.rejected, INT32_MAX);
}

static void metrics(void *context, ph_buf *out) {
    const role *self = context;
    ph_rendezvous_figures f = ph_rendezvous_count(self->rendezvous);
    ph_metrics_gauge(out, "porthole_rendezvous_records", "Registered peers.", f.records);
    ph_metrics_gauge(out, "porthole_rendezvous_reservations", "Open reservations.", f.slots);
    ph_metrics_gauge(out, "porthole_rendezvous_circuits", "Open circuits.", f.in_flight);
    ph_metrics_counter(out, "porthole_rendezvous_registrations_total", "Registrations accepted.", f.registrations);
    ph_metrics_counter(out, "porthole_rendezvous_rejected_total", "Requests refused.", f.rejected);
    ph_metrics_counter(out, "porthole_rendezvous_bytes_total", "What circuits that have ended carried.", self->bytes);
}

static void drain(void *context, ph_bytes notice) {
    ph_rendezvous_drain(((role *)context)->rendezvous, notice);
}

static void halt(void *context) {
    role *self = context;
    ph_relay_close(self->probe);
    for (circuit *c = LIST_FIRST(&self->circuits), *next; c; c = next) {
        next = LIST_NEXT(c, entry);
        close_circuit(c);
    }
}

static void destroy(void *context) {
    ph_rendezvous_free(((role *)context)->rendezvous);
    free(context);
}

const ph_role ph_rendezvous_role = {.name = "rendezvous",
                                    .create = create,
                                    .restore = restore,
                                    .port = {on_request, on_gone},
                                    .listening = listening,
                                    .tick = tick,
                                    .describe = describe,
                                    .metrics = metrics,
                                    .drain = drain,
                                    .halt = halt,
                                    .destroy = destroy};
