/* One port mapping on the home's router. Every call blocks, for seconds if the router is silent: see path/portmap.h. */
#pragma once

#include "base/addr.h"

typedef struct ph_router_client ph_router_client;

/* Looks for a router that speaks NAT-PMP, and failing that UPnP, and changes nothing on it. NULL if there is none.
 * With `upnp_only`, for a router that answers NAT-PMP but refuses to map by it. */
ph_router_client *ph_router_client_find(uint16_t port, bool tcp_too, bool upnp_only);
/* Makes or renews the mapping. Returns the seconds that it will last, or 0 if there is none. */
uint32_t ph_router_client_map(ph_router_client *gateway, ph_addr *outside);
/* The first time, removes what killed runs on this machine have left: some routers make only mappings that never lapse.
 * NULL is fine. */
void ph_router_client_sweep(ph_router_client *gateway);
bool ph_router_client_is_upnp(const ph_router_client *gateway);
/* Removes the mapping, if there is one. NULL is fine. */
void ph_router_client_free(ph_router_client *gateway);
