/* This process's end of all its paths in one room: the main UDP socket, the addresses that it has, and the relay. */
#pragma once

#include "base/keys.h"
#include "directory/room_client.h"
#include "path/kind.h"

typedef struct ph_endpoint ph_endpoint;

typedef struct {
    bool relay_only; /* reveal no address, and try none */
    bool port_mapping;
    bool port_search; /* against a NAT that picks ports at random */
    const char *stun; /* "host" or "host:port", or NULL */
    char dht[512];    /* the DHT's first contacts, as "host:port,..."; "off"; or empty for the built-in ones */
} ph_path_options;

/* The relay's reliable form, as in room_client.h. Any carrier of packets will do, and then needs only `send`. */
typedef struct {
    void (*send)(void *context, uint16_t seat, ph_bytes bytes, size_t segment_bytes);
    void (*receive_by_udp)(void *context, bool udp);
    void (*check)(void *context);
} ph_relay_carrier;

/* Everything but the carrier is copied. */
typedef struct {
    ph_node_id self;
    const uint8_t *probe_key; /* 32 bytes that all members share */
    ph_path_options options;
    const ph_relay_carrier *carrier;
    void *carrier_context;
} ph_endpoint_config;

int ph_endpoint_new(uv_loop_t *loop, const ph_endpoint_config *config, ph_endpoint **opened, ph_error *error);
/* Its links must be closed first. NULL is fine. */
void ph_endpoint_close(ph_endpoint *endpoint);

/* The server to probe and to relay through by UDP; NULL while there is none. Without one, punching needs STUN. */
void ph_endpoint_set_server(ph_endpoint *endpoint, const ph_room_entry *entry);
/* For an endpoint with no server: who answers the probe, at one port or two. */
void ph_endpoint_set_probe(ph_endpoint *endpoint, const ph_addr *probe, uint16_t second_port);
uint16_t ph_endpoint_port(const ph_endpoint *endpoint);
/* A packet that came by the carrier. */
void ph_endpoint_receive(ph_endpoint *endpoint, ph_bytes packet);
