/* This node in Nodera's public network: its one session, and the carriers under that. A peer is reached by TCP, else
 * through a relay; between two Portholes the traffic then moves from the relay to QUIC if a punch works. */
#pragma once

#include "io/conn.h"
#include "mesh/mesh.h"
#include "nodera/lookup.h"
#include "path/endpoint.h"

typedef struct ph_net ph_net;

#define PH_PEER_PORT 25620
#define PH_NET_MAX_PEERS 127
enum { PH_FEATURE_TUNNEL = 6, PH_FEATURE_DELETION = 7 };

/* What the pointers lead to must outlive it. */
typedef struct {
    const ph_keypair *keypair;
    ph_node_id id;         /* need not follow from the key */
    ph_addr bind;          /* port 0 takes a free one */
    uint16_t last_port;    /* if set, the first free port from bind's up to this one is taken */
    const char *advertise; /* the host of our route; NULL for this machine's address on its network */
    ph_path_options paths; /* `relay_only` also dials no route and announces none */
} ph_net_config;

/* PH_ERR_PORT_IN_USE where the port is taken. */
int ph_net_new(uv_loop_t *loop, const ph_net_config *config, ph_net **made, ph_error *error);
/* Remove the mesh's observers first. NULL is fine. */
void ph_net_close(ph_net *net);

/* Every connected peer is up in it, whichever side dialled and for whatever world. */
ph_mesh *ph_net_mesh(const ph_net *net);
/* "host:port", or empty. */
const char *ph_net_route(const ph_net *net);

/* Connects to a peer of `world`, unless it is connected, being tried, or ourselves. Without relays, `world` may be
 * NULL. */
void ph_net_reach(ph_net *net, const uint8_t *world, const ph_found_peer *peer);
/* Whether ph_net_reach is still trying it. */
bool ph_net_is_reaching(const ph_net *net, const ph_node_id *id);
/* Takes a circuit that a relay has opened to us. */
void ph_net_take_circuit(ph_net *net, ph_conn *conn, const ph_node_id *source);
/* Joins whoever is at "host:port", and again whenever we are alone. NULL forgets it. */
int ph_net_join(ph_net *net, const char *route, ph_error *error);

typedef struct {
    uint64_t sent_bytes, received_bytes, refused;
} ph_net_totals;

const ph_net_totals *ph_net_counters(const ph_net *net);
/* How many may connect to us; 0 for PH_NET_MAX_PEERS. */
void ph_net_limit_peers(ph_net *net, uint64_t max_peers);

typedef struct {
    char route[PH_SERVICE_ADDR_TEXT_BYTES]; /* as it claims, cleaned */
    uint64_t sent_bytes, received_bytes, sent_per_second, received_per_second;
} ph_net_peer;

const ph_net_peer *ph_net_describe(const ph_net *net, const ph_peer *peer);
