#include "tunnel/host_ports.h"

#include "base/rate.h"
#include "os/socket_table.h"
#include "tunnel/flows.h"
#include "tunnel/pipe.h"

enum { NEW_FLOWS_PER_SECOND = 100, RECHECK_MS = 1000 };
/* Each holds up the loop for some milliseconds. */
enum { OWNER_CHECKS_PER_SECOND = 2, OWNER_CHECKS_AT_ONCE = 10 };

struct ph_host_ports {
    ph_flows flows;
    ph_pipes pipes;
    const ph_shares *shares;
    ph_addr source;
    ph_rate new_flows, owner_checks;
    bool used;
    ph_addr bound; /* where a TCP game last turned out to listen */
    uint64_t bound_ms;
    const ph_host_ports_callbacks *callbacks;
    void *context;
};

/* The loopback address from which the holder of this key reaches the game, always the same, so that a game that bans
 * by address bans one player. */
static ph_addr source_of(const uint8_t key[PH_KEY_BYTES]) {
    uint8_t ip[PH_HASH_BYTES];
    ph_sha256(ip, key, PH_KEY_BYTES);
    ip[0] = 127;
    ip[1] = (uint8_t)(1 + ip[1] % 254); /* never 127.0.0.1, which games trust as their own machine */
    ip[3] = (uint8_t)(1 + ip[3] % 254);
    return ph_addr_of((ph_bytes){ip, 4}, 0);
}

static ph_addr source_for(const ph_host_ports *ports, const ph_addr *to) {
    return to->any.sa_family == AF_INET && ph_addr_is_loopback(to) ? ports->source : (ph_addr){0};
}

static void add_try(const ph_host_ports *ports, ph_pipe_route *route, ph_addr to) {
    route->tries[route->count].to = to;
    route->tries[route->count++].from = source_for(ports, &to);
}

/* Some games listen only on the machine's LAN address. */
static void add_bound_address(ph_host_ports *ports, ph_pipe_route *route, uint16_t port) {
    uint64_t now_ms = uv_now(ports->flows.loop);
    if (ph_addr_port(&ports->bound) != port || now_ms - ports->bound_ms >= RECHECK_MS) {
        ports->bound = ph_socket_table_find(false, port);
        ports->bound_ms = now_ms;
    }
    if (ph_addr_is_set(&ports->bound))
        add_try(ports, route, ports->bound);
}

static void route_pipe(void *context, uint16_t port, ph_pipe_route *route) {
    ph_host_ports *ports = context;
    const ph_share *share = ph_shares_find(ports->shares, false, port);
    if (share && ph_addr_is_wildcard(&share->target)) {
        add_try(ports, route, ph_addr_loopback(AF_INET, ph_addr_port(&share->target)));
        add_try(ports, route, ph_addr_loopback(AF_INET6, ph_addr_port(&share->target)));
        add_bound_address(ports, route, ph_addr_port(&share->target));
    } else if (share) {
        add_try(ports, route, share->target);
    }
}

static void on_refused(void *context, uint16_t port) {
    ph_host_ports *ports = context;
    const ph_share *share = ph_shares_find(ports->shares, false, port);
    if (share)
        ports->callbacks->refused(ports->context, share);
}

static void on_stream(void *context, ph_stream *stream) {
    static const ph_pipe_router router = {route_pipe, on_refused};
    ph_host_ports *ports = context;
    ports->used = true;
    ph_pipe_from_stream(&ports->pipes, ports->flows.loop, stream, &router, ports);
}

/* Any program here can write to a flow's socket, and none but the game may become reachable by doing so. */
static bool admit_side(ph_flow *flow, uint16_t port) {
    ph_host_ports *ports = PH_OWNER(flow->flows, ph_host_ports, flows);
    const ph_share *share = ph_shares_find(ports->shares, true, flow->port);
    if (!share || !ph_rate_take(&ports->owner_checks, 1, OWNER_CHECKS_PER_SECOND, OWNER_CHECKS_AT_ONCE,
                                uv_now(ports->flows.loop)))
        return false;
    int64_t game = ph_share_is_local(share) ? ph_socket_table_owner(true, ph_addr_port(&flow->remote)) : 0;
    /* On the link, the share's own number means the share. */
    if (game && port != flow->port && ph_socket_table_owner(true, port) == game)
        return ph_flow_add_side(flow, port);
    ports->callbacks->stray(ports->context, share, port);
    return false;
}

static void on_answer(void *context, ph_udp *socket PH_UNUSED, ph_udp_batch *batch) {
    ph_flow *flow = context;
    /* A game bound to every address may answer from any of this machine's loopback addresses. */
    bool from_game = ph_addr_is_loopback(&flow->remote) ? ph_addr_is_loopback(&batch->remote)
                                                        : ph_addr_same_ip(&batch->remote, &flow->remote);
    uint16_t port = ph_addr_port(&batch->remote);
    bool from_share = port == ph_addr_port(&flow->remote);
    if (!from_game || !(from_share || ph_flow_side(flow, port) || admit_side(flow, port)))
        return;
    flow->checked_ms = uv_now(flow->flows->loop);
    ph_flow_forward(flow, from_share ? flow->port : port, batch);
}

/* UDP has no refusal to learn from, so the system is asked which address the game is on. */
static ph_addr find_game(ph_host_ports *ports, const ph_share *share) {
    if (!ph_addr_is_wildcard(&share->target))
        return share->target;
    ph_addr found = ph_socket_table_find(true, ph_addr_port(&share->target));
    if (ph_addr_is_set(&found))
        return found;
    ports->callbacks->refused(ports->context, share);
    return ph_addr_loopback(AF_INET, ph_addr_port(&share->target));
}

static bool aim(ph_host_ports *ports, ph_flow *flow, const ph_share *share) {
    static const ph_udp_callbacks callbacks = {.received = on_answer};
    ph_addr game = find_game(ports, share), source = source_for(ports, &game);
    flow->checked_ms = flow->used_ms = uv_now(ports->flows.loop);
    if (ph_addr_equal(&game, &flow->remote))
        return true;
    if (!ph_addr_is_set(&source) && ph_addr_is_loopback(&game))
        source = ph_addr_with_port(&game, 0);
    ph_udp_close(flow->socket);
    flow->socket = NULL;
    flow->remote = game;
    memset(flow->sides, 0, sizeof flow->sides);
    return ph_udp_open(ports->flows.loop, &source, 0, &callbacks, flow, &flow->socket, NULL) == 0;
}

static void on_datagram(void *context, ph_bytes message) {
    ph_host_ports *ports = context;
    ph_flow_header header;
    ph_bytes datagram;
    if (!ph_flow_assemble(&ports->flows.assembly, message, &header, &datagram))
        return;
    uint64_t now_ms = uv_now(ports->flows.loop);
    const ph_share *share = ph_shares_find(ports->shares, true, header.port);
    ph_flow *flow = share ? ph_flows_by_number(&ports->flows, header.port, header.flow) : NULL;
    const ph_side_port *side =
        flow ? NULL : ph_flow_side(ph_flows_by_number_alone(&ports->flows, header.flow), header.port);
    if (side) {
        ports->used = true;
        ph_flow_deliver(side->flow, side, datagram);
        return;
    }
    if (share && !flow && ph_rate_take(&ports->new_flows, 1, NEW_FLOWS_PER_SECOND, PH_MAX_FLOWS, now_ms))
        flow = ph_flows_add(&ports->flows, header.port, header.flow);
    if (!flow)
        return;
    ports->used = true;
    if ((flow->socket && now_ms - flow->checked_ms < RECHECK_MS) || aim(ports, flow, share))
        ph_flow_deliver(flow, NULL, datagram);
    else
        ph_flows_remove(flow);
}

ph_host_ports *ph_host_ports_new(uv_loop_t *loop, ph_link *link, const ph_shares *shares,
                                 const ph_host_ports_callbacks *callbacks, void *context) {
    static const ph_link_traffic traffic = {on_stream, on_datagram};
    ph_host_ports *ports = ph_alloc(sizeof *ports);
    ph_link_info guest = ph_link_describe(link);
    *ports =
        (ph_host_ports){.shares = shares, .source = source_of(guest.key), .callbacks = callbacks, .context = context};
    ph_flows_init(&ports->flows, loop, link, true);
    ph_link_set_traffic(link, &traffic, ports);
    return ports;
}

bool ph_host_ports_take_used(ph_host_ports *ports) {
    bool used = ports->used || !LIST_EMPTY(&ports->pipes);
    ports->used = false;
    return used;
}

void ph_host_ports_close(ph_host_ports *ports) {
    if (!ports)
        return;
    ph_link_set_traffic(ports->flows.link, NULL, NULL);
    ph_pipes_reset(&ports->pipes);
    ph_flows_free(&ports->flows);
    free(ports);
}
