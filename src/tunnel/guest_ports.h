/* A guest's local ports, which stay open while links come and go. */
#pragma once

#include "link/link.h"
#include "tunnel/share.h"

typedef struct ph_entrance ph_entrance;

/* `listen` as in ph_play_config; it is copied. */
ph_entrance *ph_entrance_new(uv_loop_t *loop, const ph_addr *listen, size_t listen_count);
/* NULL is fine. */
void ph_entrance_close(ph_entrance *entrance);

/* Has one local port for each share from now on. Those that were open, or were once, keep their numbers.
 * Returns 1 if anything changed, 0 if not, or an error, with no port left open. */
int ph_entrance_open(ph_entrance *entrance, const ph_shares *shares, ph_error *error);
/* Closes the ports, and remembers their numbers. */
void ph_entrance_shut(ph_entrance *entrance);
/* Each share with its local address as the target: that of both loopbacks is 127.0.0.1. */
const ph_shares *ph_entrance_ports(const ph_entrance *entrance);

/* Leads to this link, or with NULL to none, and resets the connections to the one before. Call it before that closes.
 */
void ph_entrance_lead(ph_entrance *entrance, ph_link *link);
