#include "nodera/node.h"

#include "base/text.h"
#include "nodera/author.h"
#include "nodera/catalog.h"
#include "nodera/fetch.h"
#include "nodera/internal.h"
#include "nodera/key_derivation.h"
#include "nodera/lan_sessions.h"
#include "nodera/manifest_responder.h"
#include "nodera/nodera_home.h"
#include "nodera/owner_gossip.h"
#include "nodera/peer_refresh.h"
#include "nodera/region_fetch.h"
#include "nodera/replicator.h"
#include "nodera/tunnel.h"
#include "nodera/worker_import.h"
#include "nodera/worlds.h"

#include <sodium.h>

/* A stock worker's. */
enum { RELAYS = 3, REPLICATION_PERIOD_S = 300, MIN_REPLICATION_PERIOD_S = 30 };

static int open_net(ph_nodera_node *node, ph_error *error) {
    const char *advertise = ph_nodera_variable("P2P_ADVERTISE", "auto"),
               *bind = ph_nodera_variable("P2P_BIND", "0.0.0.0");
    uint64_t first = ph_nodera_number("P2P_PORT", UINT16_MAX, PH_PEER_PORT), from, last = 0;
    char *range = ph_strdup(ph_nodera_variable("P2P_PORT_RANGE", "")), *dash = strchr(range, '-');
    if (dash)
        *dash = '\0';
    if (dash && ph_text_number(range, UINT16_MAX, &from) && ph_text_number(dash + 1, UINT16_MAX, &last))
        first = from;
    free(range);
    ph_net_config config = {.keypair = &node->keypair,
                            .id = node->id,
                            .last_port = (uint16_t)last,
                            .advertise = strcmp(advertise, "auto") == 0 ? NULL : advertise,
                            .paths = node->config.paths};
    if (!ph_addr_parse(&config.bind, bind, node->config.passing ? 0 : (uint16_t)first))
        return ph_fail(error, PH_ERR_BAD_CONFIG, "NODERA_P2P_BIND must be an IP address, not \"%s\".", bind);
    int status = ph_net_new(node->loop, &config, &node->net, error);
    /* A second user's daemon has no use for that very port. */
    if (status != PH_ERR_PORT_IN_USE || last || ph_nodera_variable("P2P_PORT", NULL))
        return status;
    config.bind = ph_addr_with_port(&config.bind, 0);
    return ph_net_new(node->loop, &config, &node->net, error);
}

static void on_services_changed(void *context) {
    ph_nodera_node *node = context;
    ph_announcer_repeat(node->announcer);
    ph_worlds_announce_soon(node);
}

static void on_deleted(void *context, ph_bytes tombstone) {
    ph_owner_take_deletion(context, PH_TOMBSTONE, tombstone, NULL);
}

static void on_circuit(void *context, ph_conn *conn, const ph_node_id *source) {
    ph_net_take_circuit(((ph_nodera_node *)context)->net, conn, source);
}

static void on_draining(void *context, const ph_service_addr *relay, const ph_addr *address,
                        const ph_drain_notice *notice) {
    ph_service_monitor_take_drain(((ph_nodera_node *)context)->monitor, relay, address, notice);
}

static uint64_t bounded_period_s(uint64_t period_s) {
    return period_s ? PH_MAX(PH_MIN(period_s, UINT32_MAX), MIN_REPLICATION_PERIOD_S) : REPLICATION_PERIOD_S;
}

static void start(ph_nodera_node *node) {
    static const ph_reservations_callbacks on_reservations = {on_circuit, on_draining};
    node->mesh = ph_net_mesh(node->net);
    node->swarm = ph_swarm_new(node->loop, node->mesh, NULL, node->config.budget);
    node->monitor = ph_service_monitor_new(node->loop, &node->keypair, &node->id, &node->configured,
                                           ph_nodera_number("RENDEZVOUS_FANOUT", PH_MAX_SERVICES, RELAYS),
                                           on_services_changed, node);
    node->announcer = ph_announcer_new(
        node->loop, &(ph_announcer_config){&node->keypair, node->id, ph_net_route(node->net),
                                           ph_service_monitor_services(node->monitor), on_deleted, node});
    node->reservations = ph_reservations_new(node->loop, &node->id, &on_reservations, node);
    ph_mesh_observe(node->mesh, &ph_owner_gossip_observer, node);
    ph_mesh_observe(node->mesh, &ph_manifest_responder_observer, node);
    node->tunnel = ph_nodera_tunnel_new(node);
    ph_worker_import_worlds(node);
    if (node->config.passing)
        return;
    ph_authors_read(node);
    node->peer_refresh = ph_peer_refresh_new(node);
    node->replicator = ph_replicator_new(node);
    node->lan = ph_nodera_switch("LAN_WATCH", true) ? ph_lan_sessions_new(node) : NULL;
    if (node->limits.replication_bytes || !node->config.settings.replication_is_default)
        ph_replicator_fit_budget(node->replicator);
}

int ph_nodera_node_open(uv_loop_t *loop, const ph_nodera_node_config *config, ph_nodera_node **opened,
                        ph_error *error) {
    ph_nodera_node *node = ph_alloc(sizeof *node);
    *node = (ph_nodera_node){.loop = loop,
                             .config = *config,
                             .keypair = *config->keypair,
                             .id = config->id,
                             .limits = {.replication_bytes = config->settings.replication_bytes,
                                        .replication_period_s = bounded_period_s(
                                            ph_nodera_number("REPLICATION_SWEEP_SECONDS", UINT32_MAX, 0))},
                             .registry = ph_registry_make(),
                             .quick_worker = ph_worker_new(loop, NULL),
                             .bulk_worker = ph_worker_new(loop, NULL)};
    node->config.settings.trackers = node->config.settings.server = NULL;
    ph_services_find(&node->configured, config->settings.trackers, config->settings.server);
    int status;
    if ((status = ph_worker_import_identity(&node->id, &node->keypair, error)) ||
        (status = ph_worlds_open(node, error)) || (status = open_net(node, error))) {
        ph_nodera_node_close(node);
        return status;
    }
    start(node);
    *opened = node;
    return 0;
}

void ph_nodera_node_close(ph_nodera_node *node) {
    if (!node)
        return;
    ph_nodera_catalog_close(node);
    ph_world_fetch_cancel(node, NULL);
    ph_region_fetches_close(node);
    ph_key_derivations_close(node);
    ph_replicator_close(node->replicator);
    ph_peer_refresh_close(node->peer_refresh);
    ph_lan_sessions_close(node->lan);
    ph_nodera_tunnel_close(node->tunnel);
    ph_swarm_close(node->swarm);
    ph_reservations_close(node->reservations);
    ph_announcer_close(node->announcer);
    ph_service_monitor_close(node->monitor);
    ph_net_close(node->net);
    ph_worlds_close(node);
    ph_worker_close(node->quick_worker);
    ph_worker_close(node->bulk_worker);
    sodium_memzero(&node->keypair, sizeof node->keypair);
    free(node);
}

static void use_services(ph_nodera_node *node) {
    ph_services all = node->configured;
    for (size_t i = 0; i < node->added_trackers.count; i++)
        ph_service_list_add(&all.trackers, &node->added_trackers.items[i]);
    if (!ph_service_monitor_configure(node->monitor, &all))
        return;
    on_services_changed(node);
    ph_nodera_node_refresh(node);
}

static void set_replication_bytes(ph_nodera_node *node, uint64_t bytes) {
    if (bytes > node->limits.replication_bytes)
        ph_replicator_hurry(node->replicator);
    node->limits.replication_bytes = bytes;
    ph_replicator_fit_budget(node->replicator);
}

void ph_nodera_node_change(ph_nodera_node *node, const ph_nodera_settings *settings) {
    ph_nodera_settings *own = &node->config.settings;
    if (settings->replication_bytes != own->replication_bytes ||
        settings->replication_is_default != own->replication_is_default)
        set_replication_bytes(node, settings->replication_bytes);
    own->replication_bytes = settings->replication_bytes;
    own->replication_is_default = settings->replication_is_default;
    ph_services_find(&node->configured, settings->trackers, settings->server);
    use_services(node);
}

void ph_nodera_node_add_trackers(ph_nodera_node *node, const ph_service_list *trackers) {
    node->added_trackers = *trackers;
    use_services(node);
}

ph_nodera_limits ph_nodera_node_limits(const ph_nodera_node *node) {
    return node->limits;
}

void ph_nodera_node_set_limits(ph_nodera_node *node, ph_nodera_limits limits) {
    node->limits.max_peers = limits.max_peers;
    node->limits.replication_period_s = bounded_period_s(limits.replication_period_s);
    ph_net_limit_peers(node->net, limits.max_peers);
    uint64_t bytes = limits.replication_bytes ? limits.replication_bytes : node->config.settings.replication_bytes;
    if (bytes != node->limits.replication_bytes)
        set_replication_bytes(node, bytes);
}

ph_budget *ph_nodera_node_budget(const ph_nodera_node *node) {
    return node->config.budget;
}

const ph_node_id *ph_nodera_node_id(const ph_nodera_node *node) {
    return &node->id;
}

const ph_keypair *ph_nodera_node_keypair(const ph_nodera_node *node) {
    return &node->keypair;
}

const ph_registry *ph_nodera_node_registry(const ph_nodera_node *node) {
    return &node->registry;
}

const ph_services *ph_nodera_node_services(const ph_nodera_node *node) {
    return ph_service_monitor_services(node->monitor);
}

const ph_net *ph_nodera_node_net(const ph_nodera_node *node) {
    return node->net;
}

int ph_nodera_node_latency_ms(const ph_nodera_node *node, const ph_service_addr *service) {
    return ph_service_monitor_latency_ms(node->monitor, service);
}

void ph_nodera_node_announced(const ph_nodera_node *node, const ph_hash *world, int *asked, int *accepted) {
    ph_announcer_result(node->announcer, world->bytes, asked, accepted);
}

json_t *ph_nodera_node_worlds(const ph_nodera_node *node) {
    return ph_registry_describe(&node->registry, node->keypair.public_key);
}

json_t *ph_nodera_node_trackers(const ph_nodera_node *node) {
    const ph_service_list *list = &ph_nodera_node_services(node)->trackers;
    char address[PH_SERVICE_ADDR_TEXT_BYTES];
    json_t *all = json_array();
    for (const ph_service_addr *each = list->items; each < list->items + list->count; each++)
        json_array_append_new(all, json_pack("{so sb}", "address", ph_json_text(ph_service_addr_text(address, each)),
                                             "reachable", ph_nodera_node_latency_ms(node, each) >= 0));
    return all;
}

int ph_nodera_node_join_mesh(ph_nodera_node *node, const char *route, ph_error *error) {
    return ph_net_join(node->net, route, error);
}

void ph_nodera_node_refresh(ph_nodera_node *node) {
    ph_peer_refresh_hurry(node->peer_refresh);
    ph_replicator_hurry(node->replicator);
}
