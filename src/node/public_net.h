/* This node in Nodera's public network: its one session, the carriers under that, and the services that list it.
 * A peer is reached by TCP, else through a relay; between two Portholes the traffic then moves to QUIC if a punch
 * works.
 */
#pragma once

#include "base/event.h"
#include "directory/listing.h"
#include "directory/lookup.h"
#include "mesh/mesh.h"
#include "path/endpoint.h"

typedef struct ph_public_net ph_public_net;

#define PH_PEER_PORT 25620
#define PH_PUBLIC_MAX_PEERS 128
#define PH_PUBLIC_MAX_WORLDS 1024

/* `keypair` and `events` must outlive it; the rest is copied. */
typedef struct {
    const ph_keypair *keypair;
    ph_node_id id; /* need not follow from the key */
    const ph_events *events;
    ph_addr bind;          /* port 0 takes a free one */
    uint16_t last_port;    /* if set, the first free port from bind's up to this one is taken */
    const char *advertise; /* the host of our route; NULL for this machine's address on its network */
    ph_services services;
    ph_u32_set features;   /* the observers' own, such as 6 (tunnel), 7 (deletion) and PH_FEATURE_SWARM; ascending */
    size_t relays;         /* how many to reserve at; Nodera's RENDEZVOUS_FANOUT is 3 */
    uint64_t commons_ms;   /* between rounds of meeting every node on the trackers; 0 stays out of the commons */
    ph_path_options paths; /* `relay_only` also dials no route and announces none */
    /* Each may be NULL. None may close the net. */
    /* An announce has been answered: see ph_public_net_listing. */
    void (*announced)(void *context, const uint8_t world[PH_HASH_BYTES]);
    /* A tracker says that a world that we announce is deleted. The tombstone has not been opened. */
    void (*deleted)(void *context, const uint8_t world[PH_HASH_BYTES], ph_bytes tombstone);
    /* Each sweep's result for each world that we announce. */
    ph_found_world_fn *swept;
    void *context;
} ph_public_net_config;

/* Waits for nothing. PH_ERR_PORT_IN_USE where the port is taken. */
int ph_public_net_new(uv_loop_t *loop, const ph_public_net_config *config, ph_public_net **net, ph_error *error);
/* Says goodbye to peers and services, which keeps the loop alive for at most 2 s. Remove the mesh's observers and close
 * every meeting first. No callback follows. NULL is fine. */
void ph_public_net_close(ph_public_net *net);

/* The session, for observers. Every connected peer is up in it, whichever side dialled and for whatever world. */
ph_mesh *ph_public_net_mesh(const ph_public_net *net);
/* "host:port" */
const char *ph_public_net_route(const ph_public_net *net);

/* Services. */

/* The configured ones, then the relays that were chosen from the trackers' directories: for ph_lookup_*. */
const ph_services *ph_public_net_services(const ph_public_net *net);
/* Replaces the configured ones; our worlds are announced to the new ones at once. */
void ph_public_net_set_services(ph_public_net *net, const ph_services *services);
/* How long the last connection to one of them took, tried every 15 s; -1 if it failed or has not been tried. */
int ph_public_net_latency_ms(const ph_public_net *net, const ph_service_addr *service);

/* Worlds. */

/* Adds or replaces the listing, which is copied. It is announced and registered soon if it changed, and again on the
 * trackers' cadence; every 30 s its peers are looked up and joined. False past PH_PUBLIC_MAX_WORLDS. */
bool ph_public_net_announce(ph_public_net *net, const ph_listing *listing);
void ph_public_net_withdraw(ph_public_net *net, const uint8_t world[PH_HASH_BYTES]);
ph_listing_state ph_public_net_listing(const ph_public_net *net, const uint8_t world[PH_HASH_BYTES]);

/* Peers. */

typedef struct ph_meeting ph_meeting;

/* Looks up any world and connects to its peers, seeders first and 16 at most; each comes `up` in the mesh as it is
 * reached. `done` is called once, from the loop, when all have been tried or a second after the first was reached, and
 * the meeting is then gone. ph_mesh_find says which of the found peers are there. */
ph_meeting *ph_public_net_meet(ph_public_net *net, const uint8_t world[PH_HASH_BYTES], ph_found_world_fn *done,
                               void *context);
/* Gives up before `done`. NULL is fine. */
void ph_meeting_close(ph_meeting *meeting);

/* Joins whoever is at "host:port", and again whenever we are alone: Nodera's session address. NULL forgets it.
 * PH_ERR_MALFORMED if it is no address; PH_ERR_REFUSED if it is our own. */
int ph_public_net_join(ph_public_net *net, const char *route, ph_error *error);

typedef struct {
    const char *route; /* as it claims, cleaned; lasts as long as the peer */
    ph_path_kind path;
    uint64_t sent_bytes, received_bytes;
} ph_public_peer;

/* For a peer of this net's mesh. */
ph_public_peer ph_public_net_describe(const ph_public_net *net, const ph_peer *peer);
