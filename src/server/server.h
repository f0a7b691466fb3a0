/* The room server: Porthole's rooms, the address probe and the relay on one TCP and UDP port number; and, unless it is
 * embedded in a host, frp-sh's rooms and relay and /metrics. */
#pragma once

#include "base/addr.h"
#include "base/error.h"
#include "base/keys.h"

#include <uv.h>

typedef struct ph_server ph_server;

/* 0 is no limit. An address is an IPv4 address or an IPv6 /64. */
typedef struct {
    uint64_t rooms, room_members;
    uint64_t address_rooms, address_connections;
    uint64_t room_relay_bytes_per_second;
} ph_server_limits;

/* Everything is copied. An embedded server needs only `addr` and `only_room_key`. */
typedef struct {
    ph_addr addr;                 /* port 0 takes a number that is free for both TCP and UDP */
    const uint8_t *only_room_key; /* a public key: the server is embedded, and serves that room alone; or NULL */
    ph_addr relay_addr;           /* frp-sh's TCP relay, and by UDP the second probe port; may be no address */
    const char *password;         /* for creating rooms, or NULL */
    uint8_t ticket_key[32];       /* with a password: a secret that stays the same across restarts */
    ph_server_limits limits;      /* an embedded server sets its own */
    void (*more_metrics)(void *context, ph_buf *out); /* may be NULL */
    void *context;
} ph_server_config;

/* PH_ERR_PORT_IN_USE where a port is taken. */
int ph_server_new(uv_loop_t *loop, const ph_server_config *config, ph_server **made, ph_error *error);
/* Members find their connections closed, and are told of no departures. NULL is fine. */
void ph_server_close(ph_server *server);

uint16_t ph_server_port(const ph_server *server);
/* 0 where frp-sh's relay is off. */
uint16_t ph_server_relay_port(const ph_server *server);
