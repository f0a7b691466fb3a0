#include "tunnel/guest_ports.h"

#include "base/rate.h"
#include "io/timer.h"
#include "tunnel/flows.h"
#include "tunnel/local_port.h"
#include "tunnel/pipe.h"

/* A connection made while the host changes waits, for about as long as a game would. */
enum { MAX_WAITING = 64, WAIT_MS = 15000 };
/* Each is a socket that the host makes us open. */
enum { NEW_SIDES_PER_SECOND = 100 };

typedef struct {
    ph_tcp *tcp;
    uint16_t port;
    uint64_t until_ms;
} waiting_connection;

struct ph_guest_ports {
    uv_loop_t *loop;
    ph_addr listen[PH_MAX_SHARES];
    ph_local_port *locals[PH_MAX_SHARES];
    ph_shares ports; /* in the order of the local ports */
    ph_flows flows;  /* its link is NULL while there is no host */
    uint16_t next_flow;
    ph_rate new_sides;
    ph_pipes pipes;
    waiting_connection waiting[MAX_WAITING]; /* the oldest first */
    size_t waiting_count;
    ph_timer *timer;
};

static void carry(ph_guest_ports *guest_ports, ph_tcp *tcp, uint16_t port) {
    ph_stream *stream = ph_link_open_stream(guest_ports->flows.link);
    if (stream)
        ph_pipe_from_socket(&guest_ports->pipes, tcp, stream, port);
    else
        ph_tcp_reset(tcp);
}

static void turn_away(ph_guest_ports *guest_ports, uint64_t until_ms) {
    size_t kept = 0;
    for (size_t i = 0; i < guest_ports->waiting_count; i++) {
        if (guest_ports->waiting[i].until_ms <= until_ms)
            ph_tcp_reset(guest_ports->waiting[i].tcp);
        else
            guest_ports->waiting[kept++] = guest_ports->waiting[i];
    }
    guest_ports->waiting_count = kept;
    ph_timer_at(guest_ports->timer, kept ? guest_ports->waiting[0].until_ms : PH_NEVER);
}

static void on_waited(void *context) {
    ph_guest_ports *guest_ports = context;
    turn_away(guest_ports, uv_now(guest_ports->loop));
}

static void on_accepted(void *context, ph_tcp *tcp, const ph_addr *peer PH_UNUSED) {
    ph_local_port *local = context;
    ph_guest_ports *guest_ports = local->owner;
    if (guest_ports->flows.link) {
        carry(guest_ports, tcp, local->share.port);
    } else if (guest_ports->waiting_count < MAX_WAITING) {
        guest_ports->waiting[guest_ports->waiting_count++] =
            (waiting_connection){tcp, local->share.port, uv_now(guest_ports->loop) + WAIT_MS};
        on_waited(guest_ports);
    } else {
        ph_tcp_reset(tcp);
    }
}

static void on_received(void *context, ph_udp *socket, ph_udp_batch *batch) {
    ph_local_port *local = context;
    ph_guest_ports *guest_ports = local->owner;
    if (!guest_ports->flows.link)
        return;
    ph_flow *flow = ph_flows_by_address(&guest_ports->flows, socket, &batch->remote);
    if (!flow) {
        while (ph_flows_by_number_alone(&guest_ports->flows, guest_ports->next_flow))
            guest_ports->next_flow++;
        flow = ph_flows_add(&guest_ports->flows, local->share.port, guest_ports->next_flow++);
        flow->socket = socket;
        flow->remote = batch->remote;
    }
    flow->local = batch->local;
    ph_flow_forward(flow, flow->port, batch);
}

/* It is answered from the port itself, which the game then lists. */
static void on_broadcast(void *context, ph_udp_batch *batch) {
    const ph_local_port *local = context;
    on_received(context, local->sockets[0], batch);
}

static void on_side_received(void *context, ph_udp *socket PH_UNUSED, ph_udp_batch *batch) {
    const ph_side_port *side = context;
    if (ph_addr_equal(&batch->remote, &side->flow->remote))
        ph_flow_forward(side->flow, side->port, batch);
}

static ph_side_port *open_side(ph_guest_ports *guest_ports, ph_flow *flow, uint16_t port) {
    static const ph_udp_callbacks callbacks = {.received = on_side_received};
    if (!port || !ph_rate_take(&guest_ports->new_sides, 1, NEW_SIDES_PER_SECOND, NEW_SIDES_PER_SECOND,
                               uv_now(guest_ports->loop)))
        return NULL;
    ph_side_port *side = ph_flow_add_side(flow, port);
    ph_addr address = ph_addr_is_set(&flow->local) ? flow->local : ph_addr_loopback(flow->remote.any.sa_family, 0);
    if (ph_udp_open(guest_ports->loop, &address, 0, &callbacks, side, &side->socket, NULL) == 0)
        return side;
    side->port = 0;
    return NULL;
}

static void on_datagram(void *context, ph_bytes message) {
    ph_guest_ports *guest_ports = context;
    ph_flow_header header;
    ph_bytes datagram;
    if (!ph_flow_assemble(&guest_ports->flows.assembly, message, &header, &datagram))
        return;
    ph_flow *flow = ph_flows_by_number_alone(&guest_ports->flows, header.flow);
    ph_side_port *side = ph_flow_side(flow, header.port);
    if (flow && (header.port == flow->port || side || (side = open_side(guest_ports, flow, header.port))))
        ph_flow_deliver(flow, side, datagram);
}

/* A host has no business opening connections to a guest. */
static void on_stream(void *context PH_UNUSED, ph_stream *stream) {
    ph_stream_close(stream);
}

ph_guest_ports *ph_guest_ports_new(uv_loop_t *loop, const ph_addr *listen, size_t listen_count) {
    ph_guest_ports *guest_ports = ph_alloc(sizeof *guest_ports);
    guest_ports->loop = loop;
    guest_ports->timer = ph_timer_new(loop, on_waited, guest_ports);
    for (size_t i = 0; i < PH_MIN(listen_count, PH_MAX_SHARES); i++)
        guest_ports->listen[i] = listen[i];
    ph_flows_init(&guest_ports->flows, loop, NULL, false);
    return guest_ports;
}

static void shut_local(ph_guest_ports *guest_ports, ph_local_port *local) {
    for (ph_flow *flow = TAILQ_FIRST(&guest_ports->flows.by_use), *next; flow; flow = next) {
        next = TAILQ_NEXT(flow, entry);
        if (local->share.udp && flow->port == local->share.port)
            ph_flows_remove(flow);
    }
    ph_local_port_shut(local);
}

void ph_guest_ports_shut(ph_guest_ports *guest_ports) {
    turn_away(guest_ports, UINT64_MAX);
    for (size_t i = 0; i < guest_ports->ports.count; i++)
        shut_local(guest_ports, guest_ports->locals[i]);
}

/* Keeps the local ports of shares that stay, in the new order, and makes shut ones for the rest. True if any differs.
 */
static bool rearrange(ph_guest_ports *guest_ports, const ph_shares *shares) {
    ph_local_port *locals[PH_MAX_SHARES] = {0};
    bool changed = shares->count != guest_ports->ports.count;
    for (size_t i = 0; i < guest_ports->ports.count; i++) {
        ph_local_port *local = guest_ports->locals[i];
        const ph_share *stays = ph_shares_find(shares, local->share.udp, local->share.port);
        if (stays) {
            locals[stays - shares->items] = local;
        } else {
            shut_local(guest_ports, local);
            free(local);
        }
    }
    guest_ports->ports.count = shares->count;
    for (size_t i = 0; i < shares->count; i++) {
        if (!locals[i]) {
            locals[i] = ph_alloc(sizeof *locals[i]);
            *locals[i] = (ph_local_port){.share = {.udp = shares->items[i].udp, .port = shares->items[i].port},
                                         .owner = guest_ports};
        }
        guest_ports->locals[i] = locals[i];
    }
    return changed;
}

int ph_guest_ports_open(ph_guest_ports *guest_ports, const ph_shares *shares, ph_error *error) {
    static const ph_local_port_callbacks callbacks = {on_accepted, {.received = on_received}, on_broadcast};
    bool changed = rearrange(guest_ports, shares);
    for (size_t i = 0; i < shares->count; i++)
        changed |= !ph_local_port_is_open(guest_ports->locals[i]);
    int status = ph_local_ports_open(guest_ports->locals, guest_ports->listen, shares->count, guest_ports->loop,
                                     &callbacks, error);
    for (size_t i = 0; i < shares->count; i++)
        guest_ports->ports.items[i] = guest_ports->locals[i]->share;
    if (status)
        ph_guest_ports_shut(guest_ports);
    return status ? status : changed;
}

const ph_shares *ph_guest_ports_ports(const ph_guest_ports *guest_ports) {
    return &guest_ports->ports;
}

void ph_guest_ports_lead(ph_guest_ports *guest_ports, ph_link *link) {
    static const ph_link_traffic traffic = {on_stream, on_datagram};
    if (link == guest_ports->flows.link)
        return;
    if (guest_ports->flows.link)
        ph_link_set_traffic(guest_ports->flows.link, NULL, NULL);
    ph_pipes_reset(&guest_ports->pipes);
    ph_flows_free(&guest_ports->flows);
    guest_ports->flows.link = link;
    if (!link)
        return;
    ph_link_set_traffic(link, &traffic, guest_ports);
    for (size_t i = 0; i < guest_ports->waiting_count; i++)
        carry(guest_ports, guest_ports->waiting[i].tcp, guest_ports->waiting[i].port);
    guest_ports->waiting_count = 0;
}

void ph_guest_ports_close(ph_guest_ports *guest_ports) {
    if (!guest_ports)
        return;
    ph_guest_ports_lead(guest_ports, NULL);
    ph_guest_ports_shut(guest_ports);
    rearrange(guest_ports, &(ph_shares){0});
    ph_timer_close(guest_ports->timer);
    free(guest_ports);
}
