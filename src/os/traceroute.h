/* Counts the routers between this machine and the public internet, as traceroute does. */
#pragma once

#include "base/addr.h"

#include <uv.h>

typedef struct ph_traceroute ph_traceroute;

/* Traces toward `target`, an IPv4 address, for two seconds at most. NULL for any other, or if the system cannot. */
ph_traceroute *ph_traceroute_new(uv_loop_t *loop, const ph_addr *target);
/* The least TTL that takes a packet through every NAT on this side, as far as is known yet. NULL is fine. */
int ph_traceroute_outside_ttl(const ph_traceroute *trace);
/* NULL is fine. */
void ph_traceroute_close(ph_traceroute *trace);
