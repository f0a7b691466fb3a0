#include "nodera/node.h"

#include "base/text.h"
#include "nodera/fetch.h"
#include "nodera/lan_sessions.h"
#include "nodera/manifest_responder.h"
#include "nodera/nodera_home.h"
#include "nodera/ownership.h"
#include "nodera/peer_refresh.h"
#include "nodera/replicator.h"
#include "nodera/tunnel.h"
#include "os/file.h"
#include "wire/nodera_files.h"

#include <sodium.h>

enum { MAX_IDENTITY_BYTES = 4096, RELAYS = 3 };

void ph_outcome_tell(ph_outcome *outcome, json_t *result, const ph_error *error) {
    static const ph_error closed = {PH_ERR_CLOSED, "The daemon has stopped."};
    ph_outcome was = *outcome;
    *outcome = (ph_outcome){0};
    if (was.done)
        was.done(was.context, error ? NULL : result, error || result ? error : &closed);
    json_decref(result);
}

static int load_identity(ph_nodera_node *s, ph_error *error) {
    s->keypair = *s->config.keypair;
    s->id = s->config.id;
    ph_buf file = {0};
    int status = PH_ERR_NOT_FOUND;
    for (int in_state_folder = 0; status == PH_ERR_NOT_FOUND && in_state_folder < 2; in_state_folder++) {
        char *path = ph_nodera_path("IDENTITY_FILE", in_state_folder, "worker-identity.bin");
        status = ph_file_read(path, MAX_IDENTITY_BYTES, &file, error);
        if (!status && !ph_node_key_decode(&s->id, &s->keypair, ph_buf_bytes(&file)))
            status = ph_fail(error, PH_ERR_DAMAGED, "%s is damaged. Restore it from a backup, or move it aside.", path);
        free(path);
    }
    if (file.data)
        sodium_memzero(file.data, file.len);
    ph_buf_free(&file);
    return status == PH_ERR_NOT_FOUND ? 0 : status;
}

static int open_net(ph_nodera_node *s, ph_error *error) {
    const char *advertise = ph_nodera_variable("P2P_ADVERTISE", "auto"),
               *bind = ph_nodera_variable("P2P_BIND", "0.0.0.0");
    uint64_t first = ph_nodera_number("P2P_PORT", UINT16_MAX, PH_PEER_PORT), from, last = 0;
    char *range = ph_strdup(ph_nodera_variable("P2P_PORT_RANGE", "")), *dash = strchr(range, '-');
    if (dash)
        *dash = '\0';
    if (dash && ph_text_number(range, UINT16_MAX, &from) && ph_text_number(dash + 1, UINT16_MAX, &last))
        first = from;
    free(range);
    ph_net_config config = {.keypair = &s->keypair,
                            .id = s->id,
                            .last_port = (uint16_t)last,
                            .advertise = strcmp(advertise, "auto") == 0 ? NULL : advertise,
                            .paths = s->config.paths};
    if (!ph_addr_parse(&config.bind, bind, s->config.passing ? 0 : (uint16_t)first))
        return ph_fail(error, PH_ERR_BAD_CONFIG, "NODERA_P2P_BIND must be an IP address, not \"%s\".", bind);
    int status = ph_net_new(s->loop, &config, &s->net, error);
    /* A second user's daemon has no use for that very port. */
    if (status != PH_ERR_PORT_IN_USE || last || ph_nodera_variable("P2P_PORT", NULL))
        return status;
    config.bind = ph_addr_with_port(&config.bind, 0);
    return ph_net_new(s->loop, &config, &s->net, error);
}

static void on_services_changed(void *context) {
    ph_nodera_node *s = context;
    ph_announcer_repeat(s->announcer);
    ph_registry_post_soon(s);
}

static void on_deleted(void *context, ph_bytes tombstone) {
    ph_world_owner_take_deletion_record(context, PH_TOMBSTONE, tombstone, NULL);
}

static void on_circuit(void *context, ph_conn *conn, const ph_node_id *source) {
    ph_net_take_circuit(((ph_nodera_node *)context)->net, conn, source);
}

static void on_draining(void *context, const ph_service_addr *relay, const ph_addr *address,
                        const ph_drain_notice *notice) {
    ph_service_monitor_take_drain(((ph_nodera_node *)context)->monitor, relay, address, notice);
}

static void start(ph_nodera_node *s) {
    static const ph_reservations_callbacks on_reservations = {on_circuit, on_draining};
    s->mesh = ph_net_mesh(s->net);
    s->swarm = ph_swarm_new(s->loop, s->mesh, NULL, s->config.budget);
    s->monitor =
        ph_service_monitor_new(s->loop, &s->keypair, &s->id, &s->configured,
                               ph_nodera_number("RENDEZVOUS_FANOUT", PH_MAX_SERVICES, RELAYS), on_services_changed, s);
    s->announcer =
        ph_announcer_new(s->loop, &(ph_announcer_config){&s->keypair, s->id, ph_net_route(s->net),
                                                         ph_service_monitor_services(s->monitor), on_deleted, s});
    s->reservations = ph_reservations_new(s->loop, &s->id, &on_reservations, s);
    ph_mesh_observe(s->mesh, &ph_world_owner_observer, s);
    ph_mesh_observe(s->mesh, &ph_manifest_responder_observer, s);
    ph_mesh_observe(s->mesh, &ph_world_fetch_observer, s);
    s->tunnel = ph_nodera_tunnel_new(s);
    if (s->config.passing)
        return;
    s->rounds = ph_peer_refresh_new(s);
    s->replicator = ph_replicator_new(s);
    s->lan = ph_nodera_switch("LAN_WATCH", true) ? ph_lan_sessions_new(s) : NULL;
}

int ph_nodera_node_open(uv_loop_t *loop, const ph_nodera_node_config *config, ph_nodera_node **opened,
                        ph_error *error) {
    ph_nodera_node *s = ph_alloc(sizeof *s);
    *s = (ph_nodera_node){.loop = loop,
                          .config = *config,
                          .started_ms = uv_now(loop),
                          .sweep_s = ph_nodera_number("REPLICATION_SWEEP_SECONDS", UINT32_MAX, PH_DEFAULT_SWEEP_S),
                          .quick_worker = ph_worker_new(loop, NULL),
                          .bulk_worker = ph_worker_new(loop, NULL)};
    ph_services_find(&s->configured);
    int status;
    if ((status = load_identity(s, error)) || (status = ph_registry_open(s, error)) || (status = open_net(s, error))) {
        ph_nodera_node_close(s);
        return status;
    }
    start(s);
    *opened = s;
    return 0;
}

void ph_nodera_node_close(ph_nodera_node *s) {
    if (!s)
        return;
    ph_acquisitions_close(s);
    ph_replicator_close(s->replicator);
    ph_peer_refresh_close(s->rounds);
    ph_lan_sessions_close(s->lan);
    ph_nodera_tunnel_close(s->tunnel);
    ph_swarm_close(s->swarm);
    ph_reservations_close(s->reservations);
    ph_announcer_close(s->announcer);
    ph_service_monitor_close(s->monitor);
    ph_net_close(s->net);
    ph_registry_close(s);
    ph_worker_close(s->quick_worker);
    ph_worker_close(s->bulk_worker);
    sodium_memzero(&s->keypair, sizeof s->keypair);
    free(s);
}

void ph_nodera_node_add_trackers(ph_nodera_node *s, const ph_service_list *trackers) {
    ph_service_list all = s->configured.trackers;
    for (size_t i = 0; i < trackers->count; i++)
        ph_service_list_add(&all, &trackers->items[i]);
    ph_service_monitor_set_trackers(s->monitor, &all);
    on_services_changed(s);
}

/* It outlives the Nodera node, and so takes along which worlds have rows. */
typedef struct {
    ph_outcome outcome;
    json_t *kept;
} catalog_request;

static void on_catalog(void *context, const ph_found_catalog *found) {
    catalog_request *request = context;
    json_t *worlds = json_array();
    for (size_t at = 0; at < found->count; at++) {
        const ph_found_row *row = &found->rows[at];
        char id[PH_HASH_TEXT_BYTES];
        ph_hex(id, row->world, PH_HASH_BYTES);
        json_array_append_new(worlds, json_pack("{ss so sI sI ss sI sb}", "world", id, "name", ph_json_text(row->name),
                                                "players", (json_int_t)(row->players & INT32_MAX), "pieces",
                                                (json_int_t)(row->stored_pieces & INT32_MAX), "health",
                                                ph_health_name(row->health), "retention_deadline",
                                                (json_int_t)(row->retention_deadline & INT64_MAX), "kept",
                                                json_object_get(request->kept, id) != NULL));
    }
    ph_outcome_tell(&request->outcome, json_pack("{sI so}", "answers", (json_int_t)found->answers, "worlds", worlds),
                    NULL);
    json_decref(request->kept);
    free(request);
}

void ph_nodera_node_catalog(ph_nodera_node *s, ph_outcome outcome) {
    catalog_request *request = ph_memdup(&(catalog_request){outcome, json_object()}, sizeof *request);
    char id[PH_HASH_TEXT_BYTES];
    size_t cursor = 0;
    for (const ph_public_world *v; (v = ph_map_next(&s->public_worlds, &cursor));)
        if (v->has_row)
            json_object_set_new(request->kept, ph_hex(id, &v->id, PH_HASH_BYTES), json_true());
    ph_lookup_catalog(s->loop, ph_service_monitor_services(s->monitor), on_catalog, request);
}
