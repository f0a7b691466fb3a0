/* Which ports the programs on this machine serve, found without touching them. */
#pragma once

#include "base/addr.h"

/* The address at which a program on this machine can reach a socket that listens (TCP) or is bound (UDP) on `port`:
 * IPv4 loopback if that will do, else IPv6 loopback, else the one address that it is bound to. None if there is none.
 */
ph_addr ph_socket_table_find(bool udp, uint16_t port);
/* Whether the other end of a TCP connection is a socket of this very user's on this machine. */
bool ph_socket_table_peer_is_ours(int fd);
