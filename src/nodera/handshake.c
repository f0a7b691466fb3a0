/* Lines that have not opened yet: those that others have begun, and ours, which try each route and then each relay. */
#include "nodera/connection.h"

#include "wire/record.h"

enum { ROUTE_MS = 1500, LAST_ROUTE_MS = 10000, MAX_DIALLED = 64, MAX_ACCEPTED = 128, MAX_ACCEPTED_FROM_ONE = 8 };

struct ph_handshake {
    ph_net *net;
    ph_nodera_carrier *line;
    ph_timer *timer;
    bool dialled, is_circuit;
    ph_addr from;
    uint8_t world[PH_HASH_BYTES];
    ph_found_peer peer; /* an id of zero takes whoever answers */
    size_t tried;
    LIST_ENTRY(ph_handshake) entry;
};

static void drop(ph_handshake *a) {
    LIST_REMOVE(a, entry);
    ph_nodera_carrier_close(a->line);
    ph_timer_close(a->timer);
    free(a);
}

static void try_next(void *context);

static void on_ready(void *context, const ph_answer *peer) {
    ph_handshake *a = context;
    if ((!ph_node_id_equal(&a->peer.id, &(ph_node_id){0}) && !ph_node_id_equal(&a->peer.id, &peer->id)) ||
        (a->peer.has_key && memcmp(a->peer.key, peer->key, PH_KEY_BYTES) != 0)) {
        try_next(a);
        return;
    }
    ph_handshake was = *a;
    a->line = NULL;
    drop(a);
    ph_connection_open(was.net, was.line, peer, was.is_circuit, was.dialled);
}

static void open_line(ph_handshake *a, ph_conn *conn) {
    static const ph_nodera_carrier_callbacks on_line = {.ready = on_ready, .ended = try_next};
    const ph_net *net = a->net;
    ph_nodera_carrier_config config = {net->config.keypair, net->config.id, net->route, a->is_circuit, a->peer.id};
    a->line = ph_nodera_carrier_new(net->loop, conn, &config, &on_line, a);
}

static void ask_for_circuit(const ph_handshake *a, ph_conn *conn) {
    ph_bytes world = {a->world, sizeof a->world};
    ph_buf out = {0};
    size_t begun = ph_record_begin(&out);
    ph_put_relay_connect(&out, &(ph_relay_connect){.network = ph_world_network(world),
                                                   .world = world,
                                                   .source = a->net->config.id,
                                                   .target = a->peer.id});
    ph_record_end(&out, begun);
    ph_conn_write(conn, ph_buf_bytes(&out));
    ph_buf_free(&out);
}

static void try_next(void *context) {
    ph_handshake *a = context;
    size_t routes = a->peer.route_count, ways = routes + a->peer.relay_count;
    if (a->tried == ways || ph_map_get(&a->net->connections, &a->peer.id)) {
        drop(a);
        return;
    }
    ph_nodera_carrier_close(a->line);
    a->is_circuit = a->tried >= routes;
    const ph_service_addr *to = a->is_circuit ? &a->peer.relays[a->tried - routes] : &a->peer.routes[a->tried];
    ph_conn *conn = ph_conn_connect_name(a->net->loop, to->host, to->port, &ph_nodera_carrier_placeholder, NULL);
    if (a->is_circuit)
        ask_for_circuit(a, conn);
    open_line(a, conn);
    ph_timer_after(a->timer, ++a->tried < ways && !a->is_circuit ? ROUTE_MS : LAST_ROUTE_MS);
}

static ph_handshake *add(ph_net *net) {
    ph_handshake *a = ph_alloc(sizeof *a);
    a->net = net;
    a->timer = ph_timer_new(net->loop, try_next, a);
    LIST_INSERT_HEAD(&net->approaches, a, entry);
    return a;
}

static size_t count(const ph_net *net, bool dialled, const ph_addr *from) {
    size_t found = 0;
    const ph_handshake *a;
    LIST_FOREACH (a, &net->approaches, entry)
        found += a->dialled == dialled && (!from || ph_addr_equal(from, &a->from));
    return found;
}

bool ph_net_is_reaching(const ph_net *net, const ph_node_id *id) {
    const ph_handshake *a;
    LIST_FOREACH (a, &net->approaches, entry)
        if (a->dialled && ph_node_id_equal(&a->peer.id, id))
            return true;
    return false;
}

void ph_net_reach(ph_net *net, const uint8_t *world, const ph_found_peer *peer) {
    if (ph_node_id_equal(&peer->id, &net->config.id) || ph_map_get(&net->connections, &peer->id) ||
        ph_net_is_reaching(net, &peer->id) || count(net, true, NULL) >= MAX_DIALLED)
        return;
    ph_handshake *a = add(net);
    a->dialled = true;
    a->peer = *peer;
    if (net->config.paths.relay_only)
        a->peer.route_count = 0;
    if (world)
        memcpy(a->world, world, sizeof a->world);
    ph_timer_after(a->timer, 0);
}

void ph_handshake_accept(ph_net *net, ph_conn *conn, const ph_node_id *circuit_source) {
    ph_addr peer = ph_conn_peer(conn), from = ph_addr_subscriber(&peer);
    if (count(net, false, NULL) >= MAX_ACCEPTED || count(net, false, &from) >= MAX_ACCEPTED_FROM_ONE ||
        (net->totals.max_peers && net->connections.count >= net->totals.max_peers)) {
        net->totals.refused++;
        ph_conn_close(conn);
        return;
    }
    ph_handshake *a = add(net);
    a->from = from;
    a->is_circuit = circuit_source != NULL;
    if (circuit_source)
        a->peer.id = *circuit_source;
    open_line(a, conn);
}

void ph_approaches_close(ph_net *net) {
    for (ph_handshake *a = LIST_FIRST(&net->approaches), *next; a; a = next) {
        next = LIST_NEXT(a, entry);
        drop(a);
    }
}
