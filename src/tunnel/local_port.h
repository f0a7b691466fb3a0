/* One local port of a guest: the sockets that stand for one share. For tunnel/ alone. */
#pragma once

#include "io/listener.h"
#include "tunnel/broadcast_listener.h"
#include "tunnel/share.h"

typedef struct {
    ph_share share;            /* its target is the local address */
    ph_listener *listeners[2]; /* for TCP; two where it has both loopbacks */
    ph_udp *sockets[2];        /* for UDP */
    ph_broadcast_listener *broadcasts;
    void *owner;
} ph_local_port;

/* The context of each callback is the local port. */
typedef struct {
    ph_listener_fn *accepted;
    ph_udp_callbacks udp;
    ph_broadcast_fn *broadcast;
} ph_local_port_callbacks;

/* Opens those of a guest's local ports that are shut, each at its `asked`, where no IP means both loopbacks. With port
 * 0 it takes the number that it had, or else the share's. Where that is taken, ports that a game finds from one another
 * (TCP and UDP of one number, and a run of numbers) move by the same distance. */
int ph_local_ports_open(ph_local_port *const *locals, const ph_addr *asked, size_t count, uv_loop_t *loop,
                        const ph_local_port_callbacks *callbacks, ph_error *error);
/* It may be opened again. */
void ph_local_port_shut(ph_local_port *local);
bool ph_local_port_is_open(const ph_local_port *local);
