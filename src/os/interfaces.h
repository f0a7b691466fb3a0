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
/* Whether the IP is one of this machine's, link-local ones included. */
bool ph_interfaces_have(const ph_addr *address);

/* Each system has its own of these two. */

/* The number by which multicast names the interface of this address. */
unsigned ph_interfaces_index(const uv_interface_address_t *address);
/* The address from which this machine would send to `remote`; none if there is no route. Sends nothing. */
ph_addr ph_interfaces_source(const ph_addr *remote);
