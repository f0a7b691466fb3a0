/* One port mapping on the home's router. Every call blocks, for seconds if the router is silent: see path/portmap.h. */
#pragma once

#include "base/addr.h"

typedef struct ph_gateway ph_gateway;

/* Looks for a router that speaks NAT-PMP, and failing that UPnP, and changes nothing on it. NULL if there is none.
 * With `upnp_only`, for a router that answers NAT-PMP but refuses to map by it. */
ph_gateway *ph_gateway_find(uint16_t port, bool tcp_too, bool upnp_only);
/* Makes or renews the mapping. Returns the seconds that it will last, or 0 if there is none. */
uint32_t ph_gateway_map(ph_gateway *gateway, ph_addr *outside);
bool ph_gateway_is_upnp(const ph_gateway *gateway);
/* Removes the mapping, if there is one. NULL is fine. */
void ph_gateway_free(ph_gateway *gateway);
