#include "tunnel/local_port.h"

#include <sodium.h>

/* Neighbours first, so that the address saved in the game is likely to hold next time. */
enum { NEIGHBOURS = 20, RANDOM_TRIES = 30, FIRST_UNASSIGNED_PORT = 49152 };

void ph_local_port_shut(ph_local_port *local) {
    for (size_t i = 0; i < 2; i++) {
        ph_listener_close(local->listeners[i]);
        ph_udp_close(local->sockets[i]);
        local->listeners[i] = NULL;
        local->sockets[i] = NULL;
    }
}

bool ph_local_port_is_open(const ph_local_port *local) {
    return local->listeners[0] || local->sockets[0];
}

static int open_one(ph_local_port *local, size_t index, uv_loop_t *loop, const ph_addr *address,
                    const ph_local_port_callbacks *callbacks, ph_error *error) {
    return local->share.udp
               ? ph_udp_open(loop, address, 0, &callbacks->udp, local, &local->sockets[index], error)
               : ph_listener_new(loop, address, callbacks->accepted, local, &local->listeners[index], error);
}

static int open_at(ph_local_port *local, uv_loop_t *loop, const ph_addr *asked, uint16_t port,
                   const ph_local_port_callbacks *callbacks, ph_error *error) {
    if (ph_share_is_reserved(local->share.udp, port))
        return ph_fail_because(error, PH_ERR_PORT_IN_USE, "own_game_port",
                               "Port %u is that of a game shared from this machine.", port);
    ph_addr first = ph_addr_is_set(asked) ? ph_addr_with_port(asked, port) : ph_addr_loopback(AF_INET, port);
    ph_addr second = ph_addr_loopback(AF_INET6, port);
    int status = open_one(local, 0, loop, &first, callbacks, error);
    /* A machine may have no IPv6; but if another program has the port there, "localhost" could lead to that. */
    if (!status && !ph_addr_is_set(asked) && open_one(local, 1, loop, &second, callbacks, error) == PH_ERR_PORT_IN_USE)
        status = PH_ERR_PORT_IN_USE;
    if (status)
        ph_local_port_shut(local);
    else
        local->share.target = first;
    return status;
}

int ph_local_port_open(ph_local_port *local, uv_loop_t *loop, const ph_addr *asked, uint16_t liked,
                       const ph_shares *others, const ph_local_port_callbacks *callbacks, ph_error *error) {
    if (ph_addr_port(asked))
        return open_at(local, loop, asked, ph_addr_port(asked), callbacks, error);
    int status = open_at(local, loop, asked, liked, callbacks, error);
    for (unsigned i = 1; status && i <= NEIGHBOURS + RANDOM_TRIES; i++) {
        unsigned port =
            i <= NEIGHBOURS ? liked + i : FIRST_UNASSIGNED_PORT + randombytes_uniform(65536 - FIRST_UNASSIGNED_PORT);
        if (port <= UINT16_MAX && !ph_shares_find(others, local->share.udp, (uint16_t)port))
            status = open_at(local, loop, asked, (uint16_t)port, callbacks, error);
    }
    return status;
}
