/* The UDP conversations over one link, as either end keeps them. */
#pragma once

#include "link/link.h"
#include "os/udp.h"
#include "wire/flow.h"

#include <sys/queue.h>

/* One more pushes out the one that has been quiet longest. */
#define PH_MAX_FLOWS 256

/* Further ports from which a game answers one conversation. One more pushes out the oldest. */
#define PH_MAX_SIDE_PORTS 4

/* A player's game may write back to such a port, so each has a socket of its own on the guest. */
typedef struct {
    struct ph_flow *flow;
    uint16_t port;  /* the game's; 0 while this is free */
    ph_udp *socket; /* on the guest */
} ph_side_port;

typedef struct ph_flow {
    struct ph_flows *flows;
    uint16_t port, number;
    ph_udp *socket;
    ph_addr remote, local; /* of the game, and the IP that it sends to */
    uint64_t used_ms;
    uint64_t checked_ms; /* on the host: when the game last answered, or was looked for */
    ph_side_port sides[PH_MAX_SIDE_PORTS];
    size_t sides_added;
    TAILQ_ENTRY(ph_flow) entry;
} ph_flow;

typedef struct ph_flows {
    uv_loop_t *loop;
    ph_link *link;
    bool owns_sockets;
    TAILQ_HEAD(ph_flow_list, ph_flow) by_use; /* the latest first */
    size_t count;
    uint16_t serial;
    ph_flow_assembly assembly;
} ph_flows;

/* It must not move. With `owns_sockets`, a flow's socket is closed with it. */
void ph_flows_init(ph_flows *flows, uv_loop_t *loop, ph_link *link, bool owns_sockets);
void ph_flows_free(ph_flows *flows);

ph_flow *ph_flows_add(ph_flows *flows, uint16_t port, uint16_t number);
void ph_flows_remove(ph_flow *flow);
ph_flow *ph_flows_by_number(const ph_flows *flows, uint16_t port, uint16_t number);
ph_flow *ph_flows_by_address(const ph_flows *flows, const ph_udp *socket, const ph_addr *remote);

/* A guest gives each number to one flow only. */
ph_flow *ph_flows_by_number_alone(const ph_flows *flows, uint16_t number);

ph_side_port *ph_flow_side(ph_flow *flow, uint16_t port);
ph_side_port *ph_flow_add_side(ph_flow *flow, uint16_t port);

/* From the game into the link; each datagram whole or not at all. `port` is the flow's own, or a side port. */
void ph_flow_forward(ph_flow *flow, uint16_t port, const ph_udp_batch *batch);
/* From the link to the game, by way of `side` unless that is NULL. */
void ph_flow_deliver(ph_flow *flow, const ph_side_port *side, ph_bytes datagram);
