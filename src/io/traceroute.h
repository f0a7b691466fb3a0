/* Counts the routers between this machine and the public internet, as traceroute does. */
#pragma once

#include "base/addr.h"

#include <uv.h>

typedef struct ph_hops ph_hops;

/* Traces toward `far`, an IPv4 address, for two seconds at most. NULL for any other, or if descriptors are short. */
ph_hops *ph_hops_new(uv_loop_t *loop, const ph_addr *far);
/* The least TTL that takes a packet through every NAT on this side, as far as is known yet. NULL is fine. */
int ph_hops_outside_ttl(const ph_hops *hops);
/* NULL is fine. */
void ph_hops_close(ph_hops *hops);
