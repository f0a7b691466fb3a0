/* Carriers that have not opened yet: those that others began, and ours, which try each route and then each relay. */
#include "nodera/net/internal.h"

#include "wire/record.h"

/* Most routes are private addresses that never answer, so each gets little time while there is another way to try. */
enum { ROUTE_MS = 1500, LAST_ROUTE_MS = 10000 };
enum { MAX_DIALLED = 64, MAX_ACCEPTED = 128, MAX_ACCEPTED_FROM_ONE = 8 };

struct ph_handshake {
    ph_net *net;
    ph_nodera_carrier *carrier;
    ph_timer *timer;
    bool dialled, is_circuit;
    ph_addr from;
    uint8_t world[PH_HASH_BYTES];
    ph_found_peer peer; /* an id of zero takes whoever answers */
    size_t tried;
    LIST_ENTRY(ph_handshake) entry;
};

static void drop(ph_handshake *h) {
    LIST_REMOVE(h, entry);
    ph_nodera_carrier_close(h->carrier);
    ph_timer_close(h->timer);
    free(h);
}

static void try_next(void *context);

static void on_ready(void *context, const ph_answer *peer) {
    ph_handshake *h = context;
    if ((ph_node_id_is_set(&h->peer.id) && !ph_node_id_equal(&h->peer.id, &peer->id)) ||
        (h->peer.has_key && memcmp(h->peer.key, peer->key, PH_KEY_BYTES) != 0)) {
        try_next(h);
        return;
    }
    ph_handshake was = *h;
    h->carrier = NULL;
    drop(h);
    ph_connection_open(was.net, was.carrier, peer, was.is_circuit, was.dialled);
}

static void open_carrier(ph_handshake *h, ph_conn *conn) {
    static const ph_nodera_carrier_callbacks on_carrier = {.ready = on_ready, .ended = try_next};
    const ph_net *net = h->net;
    ph_nodera_carrier_config config = {net->config.keypair, net->config.id, net->route, h->is_circuit, h->peer.id};
    h->carrier = ph_nodera_carrier_new(net->loop, conn, &config, &on_carrier, h);
}

static void ask_for_circuit(const ph_handshake *h, ph_conn *conn) {
    ph_bytes world = {h->world, sizeof h->world};
    ph_buf out = {0};
    size_t begun = ph_record_begin(&out);
    ph_put_relay_connect(&out, &(ph_relay_connect){.network = ph_world_network(world),
                                                   .world = world,
                                                   .source = h->net->config.id,
                                                   .target = h->peer.id});
    ph_record_end(&out, begun);
    ph_conn_write(conn, ph_buf_bytes(&out));
    ph_buf_free(&out);
}

static void try_next(void *context) {
    ph_handshake *h = context;
    size_t routes = h->peer.route_count, ways = routes + h->peer.relay_count;
    if (h->tried == ways || ph_map_get(&h->net->connections, &h->peer.id)) {
        drop(h);
        return;
    }
    ph_nodera_carrier_close(h->carrier);
    h->is_circuit = h->tried >= routes;
    const ph_service_addr *to = h->is_circuit ? &h->peer.relays[h->tried - routes] : &h->peer.routes[h->tried];
    ph_conn *conn = ph_conn_connect_name(h->net->loop, to->host, to->port, &ph_nodera_carrier_placeholder, NULL);
    if (h->is_circuit)
        ask_for_circuit(h, conn);
    open_carrier(h, conn);
    ph_timer_after(h->timer, ++h->tried < ways && !h->is_circuit ? ROUTE_MS : LAST_ROUTE_MS);
}

static ph_handshake *add(ph_net *net) {
    ph_handshake *h = ph_alloc(sizeof *h);
    h->net = net;
    h->timer = ph_timer_new(net->loop, try_next, h);
    LIST_INSERT_HEAD(&net->handshakes, h, entry);
    return h;
}

static size_t count(const ph_net *net, bool dialled, const ph_addr *from) {
    size_t found = 0;
    const ph_handshake *h;
    LIST_FOREACH (h, &net->handshakes, entry)
        found += h->dialled == dialled && (!from || ph_addr_equal(from, &h->from));
    return found;
}

bool ph_net_is_reaching(const ph_net *net, const ph_node_id *id) {
    const ph_handshake *h;
    LIST_FOREACH (h, &net->handshakes, entry)
        if (h->dialled && ph_node_id_equal(&h->peer.id, id))
            return true;
    return false;
}

void ph_net_reach(ph_net *net, const uint8_t *world, const ph_found_peer *peer) {
    if (ph_node_id_equal(&peer->id, &net->config.id) || ph_map_get(&net->connections, &peer->id) ||
        ph_net_is_reaching(net, &peer->id) || count(net, true, NULL) >= MAX_DIALLED)
        return;
    ph_handshake *h = add(net);
    h->dialled = true;
    h->peer = *peer;
    if (net->config.paths.relay_only)
        h->peer.route_count = 0;
    if (world)
        memcpy(h->world, world, sizeof h->world);
    ph_timer_after(h->timer, 0);
}

void ph_handshake_accept(ph_net *net, ph_conn *conn, const ph_node_id *circuit_source) {
    ph_addr peer = ph_conn_peer(conn), from = ph_addr_subscriber(&peer);
    if (count(net, false, NULL) >= MAX_ACCEPTED || count(net, false, &from) >= MAX_ACCEPTED_FROM_ONE ||
        (net->max_peers && net->connections.count >= net->max_peers)) {
        net->totals.refused++;
        ph_conn_close(conn);
        return;
    }
    ph_handshake *h = add(net);
    h->from = from;
    h->is_circuit = circuit_source != NULL;
    if (circuit_source)
        h->peer.id = *circuit_source;
    open_carrier(h, conn);
}

void ph_handshakes_close(ph_net *net) {
    for (ph_handshake *h = LIST_FIRST(&net->handshakes), *next; h; h = next) {
        next = LIST_NEXT(h, entry);
        drop(h);
    }
}
