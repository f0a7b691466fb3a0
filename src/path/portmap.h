/* Asks the home's router to forward a port to this machine, by NAT-PMP or UPnP, and keeps that mapping alive. */
#pragma once

#include "base/addr.h"

#include <uv.h>

typedef struct ph_portmap ph_portmap;

/* `outside` is NULL if no mapping could be had, or it was lost. It may be a private address, where another NAT lies
 * beyond the router. The first call comes within about 1.5 s, later ones only on a change. It may close the portmap. */
typedef void ph_portmap_changed_fn(void *context, const ph_addr *outside);

/* Maps UDP `port`, and with `tcp_too` TCP as well, both to one outside number: `port` itself if that is free. */
ph_portmap *ph_portmap_new(uv_loop_t *loop, uint16_t port, bool tcp_too, ph_portmap_changed_fn *changed, void *context);
/* The network may have changed: asks again. Cheap to call often. */
void ph_portmap_refresh(ph_portmap *portmap);
/* "NAT-PMP" or "UPnP" while there is a mapping, else NULL. */
const char *ph_portmap_protocol(const ph_portmap *portmap);
/* Removes the mapping, which keeps the loop alive for at most a second. No callback follows. NULL is fine. */
void ph_portmap_close(ph_portmap *portmap);
