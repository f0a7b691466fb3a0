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

/* A DHT client on the main socket, so that the address that its nodes see is the one to punch. */
typedef struct {
    void (*receive)(void *context, const ph_addr *from, ph_bytes datagram);
    /* Nodes that will say how they see another socket. */
    size_t (*witnesses)(void *context, ph_addr *out, size_t most);
    /* This machine's addresses have changed. */
    void (*moved)(void *context);
} ph_endpoint_dht;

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

/* The server to probe and to relay through by UDP; NULL while there is none. Without one, punching needs the DHT. */
void ph_endpoint_set_server(ph_endpoint *endpoint, const ph_room_entry *entry);
/* For an endpoint with no server: who answers the probe, at one port or two. */
void ph_endpoint_set_probe(ph_endpoint *endpoint, const ph_addr *probe, uint16_t second_port);
/* NULL while there is none. */
void ph_endpoint_set_dht(ph_endpoint *endpoint, const ph_endpoint_dht *dht, void *context);
/* `is_first` to that node: it then counts against the router entries that punching may make. */
void ph_endpoint_send_to_dht(ph_endpoint *endpoint, const ph_addr *to, ph_bytes datagram, bool is_first);
/* Where another machine may reach the main socket with no punch, the likeliest first. */
size_t ph_endpoint_addresses(const ph_endpoint *endpoint, ph_addr *out, size_t most);
uint16_t ph_endpoint_port(const ph_endpoint *endpoint);
/* A packet that came by the carrier. */
void ph_endpoint_receive(ph_endpoint *endpoint, ph_bytes packet);
