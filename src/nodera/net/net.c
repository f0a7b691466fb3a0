#include "nodera/net/internal.h"

#include "os/interfaces.h"
#include "wire/public.h"

#include <stdio.h>

static void on_accepted(void *context, ph_tcp *tcp, const ph_addr *peer PH_UNUSED) {
    ph_net *net = context;
    ph_handshake_accept(net, ph_conn_adopt(tcp, &ph_nodera_carrier_placeholder, NULL), NULL);
}

static void dial_session(ph_net *net) {
    ph_net_reach(net, NULL, &(ph_found_peer){.routes = {net->session}, .route_count = 1});
}

static void on_tick(void *context) {
    ph_net *net = context;
    ph_timer_at(net->tick, ph_mesh_tick(net->mesh, uv_now(net->loop)));
    size_t cursor = 0;
    for (ph_connection *c; (c = ph_map_next(&net->connections, &cursor));) {
        c->info.sent_per_second = c->info.sent_bytes - c->sent_before;
        c->info.received_per_second = c->info.received_bytes - c->received_before;
        c->sent_before = c->info.sent_bytes;
        c->received_before = c->info.received_bytes;
    }
    if (net->session.port && !net->connections.count)
        dial_session(net);
}

/* Gossip may lead to this machine only if we are announced there ourselves. */
static void introduce(void *context, const ph_node_id *id, const char *route) {
    ph_net *net = context;
    ph_found_peer peer = {.id = *id, .route_count = 1};
    ph_addr own = {0};
    ph_addr_parse(&own, net->route, 0);
    if (ph_route_is_dialable(peer.routes, ph_text_bytes(route), &own))
        ph_net_reach(net, NULL, &peer);
}

static void choose_route(ph_net *net) {
    ph_addr bound = ph_listener_addr(net->listener), own = bound;
    if (ph_addr_is_wildcard(&bound)) {
        ph_interface found[PH_MAX_INTERFACES];
        own = ph_addr_loopback(AF_INET, 0);
        for (size_t i = ph_interfaces_list(found); i-- > 0;)
            if (found[i].address.any.sa_family == AF_INET && !ph_addr_is_loopback(&found[i].address))
                own = found[i].address;
    }
    ph_service_addr route = {.port = ph_addr_port(&bound)};
    if (net->config.advertise)
        snprintf(route.host, sizeof route.host, "%s", net->config.advertise);
    else
        ph_addr_ip_text(route.host, &own);
    if (!net->config.paths.relay_only)
        ph_service_addr_text(net->route, &route);
}

int ph_net_new(uv_loop_t *loop, const ph_net_config *config, ph_net **made, ph_error *error) {
    static const uint32_t features[] = {PH_FEATURE_TUNNEL, PH_FEATURE_DELETION, PH_FEATURE_PUBLIC, PH_FEATURE_REGIONS};
    ph_net *net = ph_alloc(sizeof *net);
    *net = (ph_net){.loop = loop, .config = *config, .connections = PH_MAP(ph_connection, id)};
    int status;
    uint32_t port = ph_addr_port(&config->bind);
    do {
        ph_addr bind = ph_addr_with_port(&config->bind, (uint16_t)port);
        status = ph_listener_open(loop, &bind, on_accepted, net, &net->listener, error);
    } while (status == PH_ERR_PORT_IN_USE && ++port <= config->last_port);
    if (status) {
        free(net);
        return status;
    }
    choose_route(net);
    net->mesh = ph_mesh_new(&(ph_mesh_config){.style = &ph_mesh_with_nodera,
                                              .keypair = config->keypair,
                                              .id = config->id,
                                              .features = {features, PH_COUNT(features)},
                                              .route = net->route,
                                              .introduce = introduce,
                                              .context = net});
    ph_mesh_observe(net->mesh, &ph_connection_upgrader, net);
    net->tick = ph_timer_new(loop, on_tick, net);
    on_tick(net);
    *made = net;
    return 0;
}

void ph_net_close(ph_net *net) {
    if (!net)
        return;
    ph_listener_close(net->listener);
    ph_timer_close(net->tick);
    ph_handshakes_close(net);
    ph_mesh_free(net->mesh);
    size_t cursor = 0;
    for (ph_connection *c; (c = ph_map_next(&net->connections, &cursor));)
        ph_connection_free(c);
    ph_map_free(&net->connections);
    ph_map_free_all(&net->pins);
    free(net);
}

ph_mesh *ph_net_mesh(const ph_net *net) {
    return net->mesh;
}

const char *ph_net_route(const ph_net *net) {
    return net->route;
}

void ph_net_take_circuit(ph_net *net, ph_conn *conn, const ph_node_id *source) {
    ph_handshake_accept(net, conn, source);
}

int ph_net_join(ph_net *net, const char *route, ph_error *error) {
    ph_service_addr session = {0};
    if (route && !ph_service_addr_parse(&session, ph_text_bytes(route), PH_PEER_PORT))
        return ph_fail(error, PH_ERR_MALFORMED, "malformed route '%s'", route);
    if (route && strcmp(route, net->route) == 0)
        return ph_fail(error, PH_ERR_REFUSED, "refusing to dial self");
    net->session = session;
    size_t cursor = 0;
    for (const ph_connection *c; route && (c = ph_map_next(&net->connections, &cursor));)
        if (strcmp(c->info.route, route) == 0)
            return 0;
    if (route)
        dial_session(net);
    return 0;
}

void ph_net_limit_peers(ph_net *net, uint64_t max_peers) {
    net->max_peers = max_peers;
}

const ph_net_totals *ph_net_counters(const ph_net *net) {
    return &net->totals;
}

const ph_net_peer *ph_net_describe(const ph_net *net, const ph_peer *peer) {
    return &((const ph_connection *)ph_map_get(&net->connections, ph_peer_id(peer)))->info;
}
