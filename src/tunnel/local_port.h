/* One local port of a guest: the sockets that stand for one share. For tunnel/ alone. */
#pragma once

#include "io/listener.h"
#include "os/udp.h"
#include "tunnel/share.h"

typedef struct {
    ph_share share;            /* its target is the local address */
    ph_listener *listeners[2]; /* for TCP; two where it has both loopbacks */
    ph_udp *sockets[2];        /* for UDP */
    void *owner;
} ph_local_port;

/* The context of both callbacks is the local port. */
typedef struct {
    ph_listener_accept_fn *accepted;
    ph_udp_callbacks udp;
} ph_local_port_callbacks;

/* Opens at `asked`, where no IP means both loopbacks. With port 0 it takes `liked` if that is free, or else the next
 * that is and that none of `others` wants. */
int ph_local_port_open(ph_local_port *local, uv_loop_t *loop, const ph_addr *asked, uint16_t liked,
                       const ph_shares *others, const ph_local_port_callbacks *callbacks, ph_error *error);
/* It may be opened again. */
void ph_local_port_shut(ph_local_port *local);
bool ph_local_port_is_open(const ph_local_port *local);
