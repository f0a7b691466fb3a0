#include "tunnel/local_port.h"

#include <sodium.h>

/* Neighbours first, so that the address saved in the game is likely to hold next time. */
enum { NEIGHBOURS = 20, RANDOM_TRIES = 30, FIRST_UNASSIGNED_PORT = 49152 };

void ph_local_port_shut(ph_local_port *local) {
    ph_broadcast_listener_close(local->broadcasts);
    local->broadcasts = NULL;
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
               : ph_listener_open(loop, address, callbacks->accepted, local, &local->listeners[index], error);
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
    if (!status && local->share.udp && !ph_addr_is_set(asked))
        local->broadcasts = ph_broadcast_listener_new(loop, port, callbacks->broadcast, local);
    return status;
}

typedef struct {
    ph_local_port *const *locals;
    const ph_addr *asked;
    size_t count;
    bool in_group[PH_MAX_SHARES];
    uint16_t liked[PH_MAX_SHARES];
} opening;

static void gather_group(opening *o, size_t first) {
    size_t found[PH_MAX_SHARES] = {first}, found_count = 1;
    memset(o->in_group, 0, sizeof o->in_group);
    o->in_group[first] = true;
    for (size_t next = 0; next < found_count; next++) {
        for (size_t i = 0; i < o->count; i++) {
            if (!o->in_group[i] && !ph_local_port_is_open(o->locals[i]) &&
                abs(o->locals[i]->share.port - o->locals[found[next]]->share.port) <= 1) {
                o->in_group[i] = true;
                found[found_count++] = i;
            }
        }
    }
}

static bool is_liked_outside_group(const opening *o, bool udp, int port) {
    for (size_t i = 0; i < o->count; i++)
        if (!o->in_group[i] && o->locals[i]->share.udp == udp && o->liked[i] == port)
            return true;
    return false;
}

/* All of it or none. */
static int open_group(const opening *o, int distance, uv_loop_t *loop, const ph_local_port_callbacks *callbacks,
                      ph_error *error) {
    int status = 0;
    for (size_t i = 0; i < o->count && !status; i++) {
        int port = o->liked[i] + distance;
        if (!o->in_group[i])
            continue;
        if (port < 1 || port > UINT16_MAX || (distance && is_liked_outside_group(o, o->locals[i]->share.udp, port)))
            status = ph_fail(error, PH_ERR_PORT_IN_USE, "No local port is free for port %u.", o->locals[i]->share.port);
        else
            status = open_at(o->locals[i], loop, &o->asked[i], (uint16_t)port, callbacks, error);
    }
    for (size_t i = 0; i < o->count && status; i++) {
        if (o->in_group[i]) {
            ph_local_port_shut(o->locals[i]);
            o->locals[i]->share.target = ph_addr_with_port(&o->locals[i]->share.target, o->liked[i]);
        }
    }
    return status;
}

int ph_local_ports_open(ph_local_port *const *locals, const ph_addr *asked, size_t count, uv_loop_t *loop,
                        const ph_local_port_callbacks *callbacks, ph_error *error) {
    opening o = {.locals = locals, .asked = asked, .count = count};
    int status = 0;
    for (size_t i = 0; i < count && !status; i++) {
        uint16_t had = ph_addr_port(&locals[i]->share.target);
        o.liked[i] = had ? had : locals[i]->share.port;
        if (ph_addr_port(&asked[i]) && !ph_local_port_is_open(locals[i]))
            status = open_at(locals[i], loop, &asked[i], ph_addr_port(&asked[i]), callbacks, error);
    }
    for (size_t first = 0; first < count && !status; first++) {
        if (ph_local_port_is_open(locals[first]))
            continue;
        gather_group(&o, first);
        status = open_group(&o, 0, loop, callbacks, error);
        for (int i = 1; status && i <= NEIGHBOURS + RANDOM_TRIES; i++) {
            int anywhere = FIRST_UNASSIGNED_PORT + (int)randombytes_uniform(65536 - FIRST_UNASSIGNED_PORT);
            status = open_group(&o, i <= NEIGHBOURS ? i : anywhere - o.liked[first], loop, callbacks, error);
        }
    }
    return status;
}
