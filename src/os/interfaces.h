/* This machine's own addresses. */
#pragma once

#include "base/addr.h"

#define PH_MAX_INTERFACES 32

typedef struct {
    ph_addr address;   /* with port 0 */
    ph_addr broadcast; /* of an IPv4 network, or none */
    unsigned index;
} ph_interface;

/* One entry for each address of each interface that is up, loopback included and IPv6 link-local left out. */
size_t ph_interfaces_list(ph_interface out[PH_MAX_INTERFACES]);
/* Those worth offering to others, the likeliest to work first: the addresses by which this machine reaches the
 * internet, other public ones, and then the rest, such as containers' bridges. Loopback is left out. */
size_t ph_interfaces_offer(ph_addr out[PH_MAX_INTERFACES]);
/* Whether the IP is one of this machine's, link-local ones included. */
bool ph_interfaces_have(const ph_addr *address);

/* Each system has its own of these. */

/* False for an IPv6 address that is deprecated, or not yet known to be unique. */
bool ph_interfaces_is_preferred(const ph_interface *entry);
/* The number by which multicast names the interface of this address. */
unsigned ph_interfaces_index(const uv_interface_address_t *address);
/* The address from which this machine would send to `remote`; none if there is no route. Sends nothing. */
ph_addr ph_interfaces_source(const ph_addr *remote);
