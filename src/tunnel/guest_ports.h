/* A guest's local ports, which stay open while links come and go. */
#pragma once

#include "link/link.h"
#include "tunnel/share.h"

typedef struct ph_guest_ports ph_guest_ports;

/* `listen` as in ph_forwarding_config; it is copied. */
ph_guest_ports *ph_guest_ports_new(uv_loop_t *loop, const ph_addr *listen, size_t listen_count);
/* NULL is fine. */
void ph_guest_ports_close(ph_guest_ports *guest_ports);

/* Has one local port for each share from now on. Those that were open, or were once, keep their numbers.
 * Returns 1 if anything changed, 0 if not, or an error, with no port left open. */
int ph_guest_ports_open(ph_guest_ports *guest_ports, const ph_shares *shares, ph_error *error);
/* Closes the ports, and remembers their numbers. */
void ph_guest_ports_shut(ph_guest_ports *guest_ports);
/* Each share with its local address as the target: that of both loopbacks is 127.0.0.1. */
const ph_shares *ph_guest_ports_ports(const ph_guest_ports *guest_ports);

/* Leads to this link, or with NULL to none, and resets the connections to the one before. Call it before that closes.
 */
void ph_guest_ports_lead(ph_guest_ports *guest_ports, ph_link *link);
