/* One NDR2 session: negotiation, membership, and a router that checks each message's policy before any handler sees
 * it. It does no I/O and reads no clock. A carrier, which is a room's links or Nodera's TCP, attaches peers and passes
 * frames in; observers, such as the swarm, handle kinds and send. */
#pragma once

#include "wire/kinds.h"

typedef struct ph_mesh ph_mesh;
typedef struct ph_peer ph_peer;

/* Porthole's own kinds belong to the feature that is their number with a low byte of 0. They are neither sent to nor
 * taken from a peer that did not negotiate it. */
#define PH_FEATURE_SWARM 0x5000
#define PH_FEATURE_MEMBER_STATUS 0x5100

#define PH_MESH_MAX_FEATURES 32

/* How lively a session is. */
typedef struct {
    uint64_t keep_alive_ms;
    uint64_t update_ms;  /* between a gateway's full updates; 0 sends one only when membership changes */
    uint64_t silence_ms; /* after which a member is dropped; 0 leaves that to the carrier */
    size_t max_members;  /* ourselves included */
    /* Among Nodera's peers a Hello is optional, faults get no answer, and the gateway is whoever they say it is. */
    bool stock_peers;
} ph_mesh_style;

extern const ph_mesh_style ph_mesh_in_room, ph_mesh_with_nodera;

/* Everything is copied. */
typedef struct {
    const ph_mesh_style *style;
    const ph_keypair *keypair;
    ph_node_id id;
    ph_node_id network;
    ph_u32_set features; /* ascending; never 2 or 3, which would make us a validator */
    const char *route;   /* where others can dial us, or NULL */
    bool always_on;      /* a daemon, which should be the gateway */
    /* False refuses a key: a ban. May be NULL. */
    bool (*admits)(void *context, const uint8_t key[PH_KEY_BYTES]);
    /* Gossip has named a member that we have no connection to. `route` is that stranger's text. May be NULL. */
    void (*introduce)(void *context, const ph_node_id *id, const char *route);
    void *context;
} ph_mesh_config;

ph_mesh *ph_mesh_new(const ph_mesh_config *config);
/* Says goodbye and frees the peers, with no call to an observer. Not from a callback. NULL is fine. */
void ph_mesh_free(ph_mesh *mesh);

/* For carriers. */

/* `link` is the carrier's own. None of these may call the mesh. */
typedef struct {
    /* Small frames go before game traffic and bulk ones after it. Each sort stays in order. */
    void (*send)(void *link, ph_bytes frame, bool bulk);
    size_t (*backlog)(void *link); /* bulk bytes not yet sent */
    bool (*relayed)(void *link);
    /* The peer is refused or silent: end the connection, and call ph_mesh_detach later. */
    void (*close)(void *link);
} ph_carrier;

/* The carrier has proven that the peer holds `key`, and has at most one connection to each id. With `join` we greet it
 * and join its session; without, we only greet it, as for a fetch or a connection that it made. */
ph_peer *ph_mesh_attach(ph_mesh *mesh, const ph_node_id *id, const uint8_t key[PH_KEY_BYTES], const ph_carrier *carrier,
                        void *link, bool join, uint64_t now_ms);
/* The connection is gone; frees the peer. Not from a callback. */
void ph_mesh_detach(ph_peer *peer, uint64_t now_ms);
void ph_mesh_receive(ph_peer *peer, ph_bytes bytes, uint64_t now_ms);
/* The bulk backlog has fallen low, or whether the peer is relayed has changed. */
void ph_mesh_drained(ph_peer *peer);
/* Does what is due, and returns when to call it again, which is within a second while there are peers. */
uint64_t ph_mesh_tick(ph_mesh *mesh, uint64_t now_ms);

/* For observers. */

typedef struct {
    const ph_kind *kind;
    /* The message has decoded and passed its kind's policy. It lasts for the call. */
    void (*handle)(void *context, ph_peer *from, const ph_message *message);
} ph_handler;

/* Each may be NULL. They may send, expel, and add or remove observers. */
typedef struct {
    const ph_handler *handlers; /* ends with a NULL kind. Every observer that lists a kind gets its messages */
    /* A peer is valid, and gets messages, from `up` until `down` returns. With stock peers `up` comes again when their
     * features become known. */
    void (*up)(void *context, ph_peer *peer);
    void (*down)(void *context, ph_peer *peer);
    void (*drained)(void *context, ph_peer *peer);
} ph_mesh_observer;

/* Observers are called in the order in which they were added. `observer` must outlive this. Peers that are up already
 * are not announced, and what they sent before is lost: walk ph_mesh_next and ask them. */
void ph_mesh_observe(ph_mesh *mesh, const ph_mesh_observer *observer, void *context);
void ph_mesh_unobserve(ph_mesh *mesh, const void *context);

/* The peer that is up after `peer`, or the first after NULL; NULL at the end. */
ph_peer *ph_mesh_next(const ph_mesh *mesh, const ph_peer *peer);
ph_peer *ph_mesh_find(const ph_mesh *mesh, const ph_node_id *id);
const ph_node_id *ph_mesh_id(const ph_mesh *mesh);

const ph_node_id *ph_peer_id(const ph_peer *peer);
const uint8_t *ph_peer_key(const ph_peer *peer);
bool ph_peer_has_feature(const ph_peer *peer, uint32_t feature);
/* It has joined the session, as opposed to only connecting. */
bool ph_peer_is_member(const ph_peer *peer);
bool ph_peer_is_relayed(const ph_peer *peer);
size_t ph_peer_backlog(const ph_peer *peer);

/* `body` is the kind's struct. */
void ph_peer_send(ph_peer *peer, const ph_kind *kind, const void *body);
void ph_peer_send_bulk(ph_peer *peer, const ph_kind *kind, const void *body);
/* For a frame that is already encoded, such as gossip that is passed on. */
void ph_peer_send_frame(ph_peer *peer, ph_bytes frame, bool bulk);
/* To every member that is up but `except`, which may be NULL. */
void ph_mesh_broadcast(ph_mesh *mesh, const ph_kind *kind, const void *body, const ph_peer *except);
void ph_mesh_broadcast_frame(ph_mesh *mesh, ph_bytes frame, const ph_peer *except);
/* Nothing more is sent to it or taken from it; `down` follows when the carrier has let go. */
void ph_peer_expel(ph_peer *peer);

/* Membership. */

const ph_node_id *ph_mesh_gateway(const ph_mesh *mesh);
int64_t ph_mesh_epoch(const ph_mesh *mesh);
/* Ourselves included, and those known only by gossip. */
size_t ph_mesh_member_count(const ph_mesh *mesh);
