#include "server/service/service.h"

#include "base/text.h"
#include "io/timer.h"
#include "os/clock.h"
#include "server/metrics.h"
#include "server/service/directory_client.h"
#include "server/service/disk.h"
#include "server/service/role.h"

#define MIN_ANNOUNCE_SECONDS 5

struct ph_service {
    ph_service **handle;
    ph_service_settings settings;
    ph_journal journal;
    ph_role_host host;
    const ph_role *role;
    void *state;
    ph_disk *disk;
    ph_port *port;
    ph_directory_client *client;
    ph_timer *tick, *announce, *advance;
    uint16_t lifecycle;
    uint64_t drain_deadline_ms;
};

static void destroy(ph_service *service) {
    *service->handle = NULL;
    if (service->state)
        service->role->halt(service->state);
    ph_port_close(service->port);
    if (service->state)
        service->role->destroy(service->state);
    ph_timer_close(service->tick);
    ph_timer_close(service->announce);
    ph_timer_close(service->advance);
    ph_directory_client_close(service->client);
    ph_disk_close(service->disk);
    ph_service_settings_free(&service->settings);
    free(service);
}

static void say(const ph_service *service, const char *event, const char *what, const char *detail) {
    ph_emit(service->host.events, event, json_pack("{ss}", "role", service->role->name), "%s: %s%s",
            ph_service_program(service->settings.kind), what, detail);
}

static ph_service_record describe(const ph_service *service) {
    ph_service_record record = {.lifecycle = service->lifecycle};
    if (service->lifecycle != PH_LIFECYCLE_STOPPED) {
        service->role->describe(service->state, &record);
        record.drain_deadline = service->drain_deadline_ms;
    }
    return record;
}

static void announce(void *context) {
    ph_service *service = context;
    ph_directory_client_announce(service->client, describe(service));
}

static void tick(void *context) {
    ph_service *service = context;
    ph_buf figures = {0};
    service->role->tick(service->state, &figures);
    if (figures.len)
        say(service, "figures", (const char *)figures.data, "");
    ph_buf_free(&figures);
}

static void finish(ph_service *service) {
    say(service, "stopped", "stopped", "");
    destroy(service);
}

/* Takes the next step of stopping, if its time has come. */
static void advance(void *context) {
    ph_service *service = context;
    uint64_t now_ms = ph_unix_ms();
    if (service->lifecycle == PH_LIFECYCLE_DRAINING) {
        if (now_ms < service->drain_deadline_ms &&
            (describe(service).active_circuits || !ph_directory_client_is_settled(service->client))) {
            ph_timer_after(service->advance, service->drain_deadline_ms - now_ms);
            return;
        }
        service->lifecycle = PH_LIFECYCLE_STOPPED;
        announce(service);
    }
    if (service->lifecycle == PH_LIFECYCLE_STOPPED && ph_directory_client_is_settled(service->client))
        finish(service);
}

static void advance_soon(void *context) {
    ph_service *service = context;
    if (service->lifecycle != PH_LIFECYCLE_SERVING)
        ph_timer_after(service->advance, 0);
}

void ph_service_stop(ph_service *service) {
    if (!service)
        return;
    if (service->lifecycle != PH_LIFECYCLE_SERVING) {
        finish(service);
        return;
    }
    service->lifecycle = PH_LIFECYCLE_DRAINING;
    service->drain_deadline_ms = ph_unix_ms() + 1000 * PH_MAX(service->settings.drain_grace_seconds, 1);
    ph_timer_at(service->announce, PH_NEVER);
    announce(service);
    if (service->role->drain) {
        ph_buf notice = {0};
        ph_directory_client_put_drain_notice(service->client, &notice, "shutdown");
        service->role->drain(service->state, ph_buf_bytes(&notice));
        ph_buf_free(&notice);
    }
    advance_soon(service);
}

static int open_parts(ph_service *service, ph_error *error) {
    const ph_service_settings *settings = &service->settings;
    uv_loop_t *loop = service->host.loop;
    int status = 0;
    if (settings->persist_dir)
        status =
            ph_disk_open(loop, settings->persist_dir, service->role->name, service->host.events, &service->disk, error);
    if (status)
        return status;
    service->journal = ph_disk_journal(service->disk);
    service->state = service->role->create(&service->host);
    if (service->disk && (status = ph_disk_load(service->disk, service->role->restore, service->state, error)))
        return status;
    if ((status = ph_port_open(loop, settings, &service->role->port, service->state, &service->port, error)))
        return status;
    ph_addr bound = ph_port_addr(service->port);
    return ph_directory_client_new(loop, settings, &bound, advance_soon, service, &service->client, error);
}

static void begin(ph_service *service) {
    char text[PH_ADDR_TEXT_BYTES];
    ph_addr bound = ph_port_addr(service->port);
    ph_addr_text(text, &bound);
    ph_emit(service->host.events, "serving",
            json_pack("{ss ss si}", "role", service->role->name, "address", text, "port", ph_addr_port(&bound)),
            "%s: listening on %s", ph_service_program(service->settings.kind), text);
    if (service->role->listening)
        service->role->listening(service->state, &bound);
    say(service, "identity", "service identity ",
        ph_hex(text, ph_directory_client_id(service->client), PH_NODE_ID_BYTES));
    ph_timer_every(service->tick, 1000 * service->settings.interval_seconds);
    ph_timer_every(service->announce, 1000 * PH_MAX(service->settings.interval_seconds, MIN_ANNOUNCE_SECONDS));
    announce(service);
}

int ph_service_start(uv_loop_t *loop, ph_service_settings *settings, const ph_events *events, ph_service **service,
                     ph_error *error) {
    ph_service *made = ph_alloc(sizeof *made);
    *made = (ph_service){.handle = service,
                         .settings = *settings,
                         .host = {loop, &made->settings, events, &made->journal, advance_soon, made},
                         .role = settings->kind == PH_SERVICE_TRACKER ? &ph_tracker_role : &ph_rendezvous_role,
                         .tick = ph_timer_new(loop, tick, made),
                         .announce = ph_timer_new(loop, announce, made),
                         .advance = ph_timer_new(loop, advance, made),
                         .lifecycle = PH_LIFECYCLE_SERVING};
    *settings = (ph_service_settings){0};
    *service = made;
    int status = open_parts(made, error);
    if (status)
        destroy(made);
    else
        begin(made);
    return status;
}

ph_addr ph_service_address(const ph_service *service) {
    return ph_port_addr(service->port);
}

void ph_service_metrics(const ph_service *service, ph_buf *out) {
    if (!service)
        return;
    char *name = ph_format("porthole_%s_connections", service->role->name);
    ph_metrics_gauge(out, name, "Open TCP connections.", ph_port_callers(service->port));
    free(name);
    service->role->metrics(service->state, out);
}
