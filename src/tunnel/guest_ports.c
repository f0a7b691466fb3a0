#include "tunnel/guest_ports.h"

#include "io/timer.h"
#include "tunnel/flows.h"
#include "tunnel/local_port.h"
#include "tunnel/pipe.h"

/* A connection made while the host changes waits, for about as long as a game would. */
enum { MAX_WAITING = 64, WAIT_MS = 15000 };

typedef struct {
    int fd;
    uint16_t port;
    uint64_t until_ms;
} waiting_connection;

struct ph_entrance {
    uv_loop_t *loop;
    ph_addr listen[PH_MAX_SHARES];
    ph_door *doors[PH_MAX_SHARES];
    ph_shares ports; /* in the order of the doors */
    ph_flows flows;  /* its link is NULL while there is no host */
    uint16_t next_flow;
    ph_pipes pipes;
    waiting_connection waiting[MAX_WAITING]; /* the oldest first */
    size_t waiting_count;
    ph_timer *timer;
};

static void carry(ph_entrance *entrance, int fd, uint16_t port) {
    ph_stream *stream = ph_link_open_stream(entrance->flows.link);
    if (stream)
        ph_pipe_from_socket(&entrance->pipes, entrance->loop, fd, stream, port);
    else
        ph_socket_reset(fd);
}

static void turn_away(ph_entrance *entrance, uint64_t until_ms) {
    size_t kept = 0;
    for (size_t i = 0; i < entrance->waiting_count; i++) {
        if (entrance->waiting[i].until_ms <= until_ms)
            ph_socket_reset(entrance->waiting[i].fd);
        else
            entrance->waiting[kept++] = entrance->waiting[i];
    }
    entrance->waiting_count = kept;
    ph_timer_at(entrance->timer, kept ? entrance->waiting[0].until_ms : PH_NEVER);
}

static void on_waited(void *context) {
    ph_entrance *entrance = context;
    turn_away(entrance, uv_now(entrance->loop));
}

static void on_accepted(void *context, int fd, const ph_addr *peer PH_UNUSED) {
    ph_door *door = context;
    ph_entrance *entrance = door->owner;
    if (entrance->flows.link) {
        carry(entrance, fd, door->share.port);
    } else if (entrance->waiting_count < MAX_WAITING) {
        entrance->waiting[entrance->waiting_count++] =
            (waiting_connection){fd, door->share.port, uv_now(entrance->loop) + WAIT_MS};
        on_waited(entrance);
    } else {
        ph_socket_reset(fd);
    }
}

static void on_received(void *context, ph_udp *socket, ph_udp_batch *batch) {
    ph_door *door = context;
    ph_entrance *entrance = door->owner;
    if (!entrance->flows.link)
        return;
    ph_flow *flow = ph_flows_by_address(&entrance->flows, socket, &batch->remote);
    if (!flow) {
        while (ph_flows_by_number(&entrance->flows, door->share.port, entrance->next_flow))
            entrance->next_flow++;
        flow = ph_flows_add(&entrance->flows, door->share.port, entrance->next_flow++);
        flow->socket = socket;
        flow->remote = batch->remote;
    }
    flow->local = batch->local;
    ph_flow_forward(flow, batch);
}

static void on_datagram(void *context, ph_bytes message) {
    ph_entrance *entrance = context;
    ph_flow_header header;
    ph_bytes datagram;
    if (!ph_flow_assemble(&entrance->flows.assembly, message, &header, &datagram))
        return;
    ph_flow *flow = ph_flows_by_number(&entrance->flows, header.port, header.flow);
    if (flow)
        ph_flow_deliver(flow, datagram);
}

/* A host has no business opening connections to a guest. */
static void on_stream(void *context PH_UNUSED, ph_stream *stream) {
    ph_stream_close(stream);
}

ph_entrance *ph_entrance_new(uv_loop_t *loop, const ph_addr *listen, size_t listen_count) {
    ph_entrance *entrance = ph_alloc(sizeof *entrance);
    entrance->loop = loop;
    entrance->timer = ph_timer_new(loop, on_waited, entrance);
    for (size_t i = 0; i < PH_MIN(listen_count, PH_MAX_SHARES); i++)
        entrance->listen[i] = listen[i];
    ph_flows_init(&entrance->flows, loop, NULL, false);
    return entrance;
}

static void shut_door(ph_entrance *entrance, ph_door *door) {
    for (ph_flow *flow = TAILQ_FIRST(&entrance->flows.by_use), *next; flow; flow = next) {
        next = TAILQ_NEXT(flow, entry);
        if (door->share.udp && flow->port == door->share.port)
            ph_flows_remove(flow);
    }
    ph_door_shut(door);
}

void ph_entrance_shut(ph_entrance *entrance) {
    turn_away(entrance, UINT64_MAX);
    for (size_t i = 0; i < entrance->ports.count; i++)
        shut_door(entrance, entrance->doors[i]);
}

/* Keeps the doors of shares that stay, in the new order, and makes shut ones for the rest. True if any differs. */
static bool rearrange(ph_entrance *entrance, const ph_shares *shares) {
    ph_door *doors[PH_MAX_SHARES] = {0};
    bool changed = shares->count != entrance->ports.count;
    for (size_t i = 0; i < entrance->ports.count; i++) {
        ph_door *door = entrance->doors[i];
        const ph_share *stays = ph_shares_find(shares, door->share.udp, door->share.port);
        if (stays) {
            doors[stays - shares->items] = door;
        } else {
            shut_door(entrance, door);
            free(door);
        }
    }
    entrance->ports.count = shares->count;
    for (size_t i = 0; i < shares->count; i++) {
        if (!doors[i]) {
            doors[i] = ph_alloc(sizeof *doors[i]);
            *doors[i] =
                (ph_door){.share = {.udp = shares->items[i].udp, .port = shares->items[i].port}, .owner = entrance};
        }
        entrance->doors[i] = doors[i];
    }
    return changed;
}

int ph_entrance_open(ph_entrance *entrance, const ph_shares *shares, ph_error *error) {
    static const ph_door_callbacks callbacks = {on_accepted, {.received = on_received}};
    bool changed = rearrange(entrance, shares);
    int status = 0;
    for (size_t i = 0; i < shares->count; i++) {
        ph_door *door = entrance->doors[i];
        uint16_t had = ph_addr_port(&door->share.target);
        if (!status && !ph_door_is_open(door)) {
            changed = true;
            status = ph_door_open(door, entrance->loop, &entrance->listen[i], had ? had : door->share.port, shares,
                                  &callbacks, error);
        }
        entrance->ports.items[i] = door->share;
    }
    if (status)
        ph_entrance_shut(entrance);
    return status ? status : changed;
}

const ph_shares *ph_entrance_ports(const ph_entrance *entrance) {
    return &entrance->ports;
}

void ph_entrance_lead(ph_entrance *entrance, ph_link *link) {
    static const ph_link_traffic traffic = {on_stream, on_datagram};
    if (link == entrance->flows.link)
        return;
    if (entrance->flows.link)
        ph_link_set_traffic(entrance->flows.link, NULL, NULL);
    ph_pipes_reset(&entrance->pipes);
    ph_flows_free(&entrance->flows);
    entrance->flows.link = link;
    if (!link)
        return;
    ph_link_set_traffic(link, &traffic, entrance);
    for (size_t i = 0; i < entrance->waiting_count; i++)
        carry(entrance, entrance->waiting[i].fd, entrance->waiting[i].port);
    entrance->waiting_count = 0;
}

void ph_entrance_close(ph_entrance *entrance) {
    if (!entrance)
        return;
    ph_entrance_lead(entrance, NULL);
    ph_entrance_shut(entrance);
    rearrange(entrance, &(ph_shares){0});
    ph_timer_close(entrance->timer);
    free(entrance);
}
