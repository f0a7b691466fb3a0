/* Hears the broadcasts with which a game on this machine looks for servers. Those of other machines are dropped, so
 * that a friend's game is not opened to the guest's network. */
#pragma once

#include "os/udp.h"

typedef struct ph_broadcast_listener ph_broadcast_listener;

/* The batch's `remote` is where an answer from loopback reaches the asker. It may not close the listener. */
typedef void ph_broadcast_fn(void *context, ph_udp_batch *batch);

/* On the networks that this machine has now. Where the port cannot be had, it hears nothing. */
ph_broadcast_listener *ph_broadcast_listener_new(uv_loop_t *loop, uint16_t port, ph_broadcast_fn *heard, void *context);
/* NULL is fine. */
void ph_broadcast_listener_close(ph_broadcast_listener *listener);
