#include "tunnel/local_port.h"

#include <sodium.h>

/* Neighbours first, so that the address saved in the game is likely to hold next time. */
enum { NEIGHBOURS = 20, RANDOM_TRIES = 30, FIRST_UNASSIGNED_PORT = 49152 };

void ph_door_shut(ph_door *door) {
    for (size_t i = 0; i < 2; i++) {
        ph_listener_close(door->listeners[i]);
        ph_udp_close(door->sockets[i]);
        door->listeners[i] = NULL;
        door->sockets[i] = NULL;
    }
}

bool ph_door_is_open(const ph_door *door) {
    return door->listeners[0] || door->sockets[0];
}

static int open_one(ph_door *door, size_t index, uv_loop_t *loop, const ph_addr *address,
                    const ph_door_callbacks *callbacks, ph_error *error) {
    return door->share.udp ? ph_udp_open(loop, address, 0, &callbacks->udp, door, &door->sockets[index], error)
                           : ph_listener_new(loop, address, callbacks->accepted, door, &door->listeners[index], error);
}

static int open_at(ph_door *door, uv_loop_t *loop, const ph_addr *asked, uint16_t port,
                   const ph_door_callbacks *callbacks, ph_error *error) {
    if (ph_share_is_reserved(door->share.udp, port))
        return ph_fail(error, PH_ERR_PORT_IN_USE,
                       "Port %u is that of a game shared from this machine. Choose another with --listen.", port);
    ph_addr first = ph_addr_is_set(asked) ? ph_addr_with_port(asked, port) : ph_addr_loopback(AF_INET, port);
    ph_addr second = ph_addr_loopback(AF_INET6, port);
    int status = open_one(door, 0, loop, &first, callbacks, error);
    /* A machine may have no IPv6; but if another program has the port there, "localhost" could lead to that. */
    if (!status && !ph_addr_is_set(asked) && open_one(door, 1, loop, &second, callbacks, error) == PH_ERR_PORT_IN_USE)
        status = PH_ERR_PORT_IN_USE;
    if (status)
        ph_door_shut(door);
    else
        door->share.target = first;
    return status;
}

int ph_door_open(ph_door *door, uv_loop_t *loop, const ph_addr *asked, uint16_t liked, const ph_shares *others,
                 const ph_door_callbacks *callbacks, ph_error *error) {
    if (ph_addr_port(asked))
        return open_at(door, loop, asked, ph_addr_port(asked), callbacks, error);
    int status = open_at(door, loop, asked, liked, callbacks, error);
    for (unsigned i = 1; status && i <= NEIGHBOURS + RANDOM_TRIES; i++) {
        unsigned port =
            i <= NEIGHBOURS ? liked + i : FIRST_UNASSIGNED_PORT + randombytes_uniform(65536 - FIRST_UNASSIGNED_PORT);
        if (port <= UINT16_MAX && !ph_shares_find(others, door->share.udp, (uint16_t)port))
            status = open_at(door, loop, asked, (uint16_t)port, callbacks, error);
    }
    return status;
}
