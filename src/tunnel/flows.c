#include "tunnel/flows.h"

/* Well past any pause in a game. A flow that is forgotten starts again, from another port. */
enum { QUIET_MS = 30 * 60 * 1000 };

void ph_flows_init(ph_flows *flows, uv_loop_t *loop, ph_link *link, bool owns_sockets) {
    *flows = (ph_flows){.loop = loop, .link = link, .owns_sockets = owns_sockets};
    TAILQ_INIT(&flows->by_use);
}

void ph_flows_remove(ph_flow *flow) {
    ph_flows *flows = flow->flows;
    if (flows->owns_sockets)
        ph_udp_close(flow->socket);
    for (size_t i = 0; i < PH_MAX_SIDE_PORTS; i++)
        ph_udp_close(flow->sides[i].socket);
    TAILQ_REMOVE(&flows->by_use, flow, entry);
    flows->count--;
    free(flow);
}

void ph_flows_free(ph_flows *flows) {
    for (ph_flow *flow = TAILQ_FIRST(&flows->by_use), *next; flow; flow = next) {
        next = TAILQ_NEXT(flow, entry);
        ph_flows_remove(flow);
    }
    ph_flow_assembly_free(&flows->assembly);
}

ph_flow *ph_flows_add(ph_flows *flows, uint16_t port, uint16_t number) {
    uint64_t now_ms = uv_now(flows->loop);
    ph_flow *flow = ph_alloc(sizeof *flow), *oldest = TAILQ_LAST(&flows->by_use, ph_flow_list);
    *flow = (ph_flow){.flows = flows, .port = port, .number = number, .used_ms = now_ms};
    TAILQ_INSERT_HEAD(&flows->by_use, flow, entry);
    if (++flows->count > PH_MAX_FLOWS || (oldest && now_ms - oldest->used_ms > QUIET_MS))
        ph_flows_remove(oldest);
    return flow;
}

/* A game has a flow or two, and the busy ones are in front. */
ph_flow *ph_flows_by_number(const ph_flows *flows, uint16_t port, uint16_t number) {
    ph_flow *flow;
    TAILQ_FOREACH (flow, &flows->by_use, entry)
        if (flow->port == port && flow->number == number)
            break;
    return flow;
}

ph_flow *ph_flows_by_address(const ph_flows *flows, const ph_udp *socket, const ph_addr *remote) {
    ph_flow *flow;
    TAILQ_FOREACH (flow, &flows->by_use, entry)
        if (flow->socket == socket && ph_addr_equal(&flow->remote, remote))
            break;
    return flow;
}

ph_flow *ph_flows_by_number_alone(const ph_flows *flows, uint16_t number) {
    ph_flow *flow;
    TAILQ_FOREACH (flow, &flows->by_use, entry)
        if (flow->number == number)
            break;
    return flow;
}

ph_side_port *ph_flow_side(ph_flow *flow, uint16_t port) {
    for (size_t i = 0; flow && port && i < PH_MAX_SIDE_PORTS; i++)
        if (flow->sides[i].port == port)
            return &flow->sides[i];
    return NULL;
}

ph_side_port *ph_flow_add_side(ph_flow *flow, uint16_t port) {
    ph_side_port *side = &flow->sides[flow->sides_added++ % PH_MAX_SIDE_PORTS];
    ph_udp_close(side->socket);
    *side = (ph_side_port){.flow = flow, .port = port};
    return side;
}

static void touch(ph_flow *flow) {
    flow->used_ms = uv_now(flow->flows->loop);
    TAILQ_REMOVE(&flow->flows->by_use, flow, entry);
    TAILQ_INSERT_HEAD(&flow->flows->by_use, flow, entry);
}

static void forward_one(ph_flow *flow, uint16_t port, ph_bytes datagram) {
    ph_link *link = flow->flows->link;
    if (!ph_link_datagram_room(link, datagram.len))
        return;
    ph_flow_header header = {.port = port, .flow = flow->number, .pieces = 1};
    size_t piece_bytes = datagram.len;
    if (PH_FLOW_WHOLE_HEADER_BYTES + datagram.len > ph_link_datagram_bytes(link)) {
        piece_bytes = PH_FLOW_PIECE_BYTES;
        header.pieces = (uint8_t)((datagram.len + piece_bytes - 1) / piece_bytes);
        header.serial = flow->flows->serial++;
    }
    for (size_t at = 0; header.piece < header.pieces; header.piece++, at += piece_bytes) {
        uint8_t head[PH_FLOW_MAX_HEADER_BYTES];
        ph_link_send_datagram(link, ph_flow_put_header(head, &header),
                              (ph_bytes){datagram.data + at, PH_MIN(piece_bytes, datagram.len - at)});
    }
}

void ph_flow_forward(ph_flow *flow, uint16_t port, const ph_udp_batch *batch) {
    touch(flow);
    for (ph_bytes datagram = {0}; ph_udp_next(batch, &datagram);)
        forward_one(flow, port, datagram);
}

void ph_flow_deliver(ph_flow *flow, const ph_side_port *side, ph_bytes datagram) {
    touch(flow);
    ph_udp_batch batch = {
        .remote = flow->remote, .local = flow->local, .data = (uint8_t *)datagram.data, .len = datagram.len};
    if (side && !side->socket)
        batch.remote = ph_addr_with_port(&flow->remote, side->port);
    ph_udp_send(side && side->socket ? side->socket : flow->socket, &batch);
}
