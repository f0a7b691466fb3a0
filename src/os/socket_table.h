/* Which ports the programs on this machine serve, and to whom, found without touching them. */
#pragma once

#include "base/addr.h"

/* The address at which a program on this machine can reach a socket that listens (TCP) or is bound (UDP) on `port`:
 * IPv4 loopback if that will do, else IPv6 loopback, else the one address that it is bound to. None if there is none.
 */
ph_addr ph_socket_table_find(bool udp, uint16_t port);
/* The id of the process that has such a socket; 0 if there is none, or it is not known. May take milliseconds. */
int64_t ph_socket_table_owner(bool udp, uint16_t port);

typedef enum { PH_CLIENTS_NONE, PH_CLIENTS_MAYBE, PH_CLIENTS_SOME } ph_port_clients;

/* What one look at a port remembers for the next. Starts zeroed. */
typedef struct {
    uint64_t looked_ns, datagrams, server_key;
    int64_t server;
    uint64_t visits[64];
    size_t visit_count;
} ph_client_watch;

/* Whether the port has clients, on this machine or another, besides this process and the server itself. Meant to be
 * called about once a second.
 *
 * SOME is a TCP connection, a connected UDP socket, or a TCP visit that has ended since the last call. Visits from
 * 127.1.0.0 and up count as this process's, since a tunnel gives those addresses to its guests.
 * Other UDP clients cannot be seen. MAYBE is for a process of this user's with a socket on an ephemeral port, or a port
 * that the LAN can reach, while other processes are receiving datagrams; and for a system that does not tell. */
ph_port_clients ph_socket_table_clients(ph_client_watch *watch, bool udp, uint16_t port);
