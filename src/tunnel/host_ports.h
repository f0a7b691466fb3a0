/* The host's end of one guest's traffic: it reaches the shared ports, and nothing else. */
#pragma once

#include "link/link.h"
#include "tunnel/share.h"

typedef struct ph_host_ports ph_host_ports;

/* Neither may close it. */
typedef struct {
    void (*refused)(void *context, const ph_share *share); /* nothing listens there */
    /* An answer came from another port, which is not known to be the game's, and was dropped. */
    void (*stray)(void *context, const ph_share *share, uint16_t port);
} ph_host_ports_callbacks;

/* `shares` must outlive it, and may change. */
ph_host_ports *ph_host_ports_new(uv_loop_t *loop, ph_link *link, const ph_shares *shares,
                                 const ph_host_ports_callbacks *callbacks, void *context);
/* Resets the guest's connections. Before the link closes; NULL is fine. */
void ph_host_ports_close(ph_host_ports *ports);

/* Whether the guest has had a connection to the game, however short, or sent it a datagram, since the last call. */
bool ph_host_ports_take_used(ph_host_ports *ports);
