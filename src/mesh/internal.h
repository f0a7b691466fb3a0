/* What the files of the mesh share. Nothing outside mesh/ includes this. */
#pragma once

#include "base/rate.h"
#include "mesh/election.h"
#include "mesh/negotiation.h"

#define PH_ROUTE_BYTES 272 /* a host name, a colon and a port */
#define PH_CLIENT_BYTES 64

struct ph_peer {
    ph_peer *next;
    ph_mesh *mesh;
    ph_node_id id;
    uint8_t key[PH_KEY_BYTES];
    const ph_carrier *carrier;
    void *link;
    ph_features features;
    uint64_t attached_ms;
    bool asked_to_join;  /* we sent it a PeerJoin */
    bool greeted, acked; /* its Hello, and its answer to ours */
    bool up, expelled;
    ph_rate answers;
};

typedef struct {
    ph_contender contender;
    ph_caps caps;
    char route[PH_ROUTE_BYTES], client[PH_CLIENT_BYTES];
    bool has_key;
    uint8_t key[PH_SPKI_BYTES]; /* as it travels */
    bool first_hand;            /* the entry is its own word, which gossip does not replace */
    bool heard;
    uint64_t seen_ms;
} ph_mesh_member;

typedef struct {
    const ph_mesh_observer *observer; /* NULL once removed */
    void *context;
} ph_watch;

struct ph_mesh {
    ph_mesh_config config;
    ph_mesh_style style;
    ph_profile profile;
    uint32_t features[PH_MESH_MAX_FEATURES];
    ph_buf hello, scratch;
    ph_peer *peers;
    ph_watch *watches;
    size_t watch_count;
    uint64_t now_ms;

    ph_mesh_member *members; /* the first is ourselves */
    size_t member_count;
    int64_t epoch;
    ph_node_id gateway;
    uint64_t keep_alives, keep_alive_due_ms, update_due_ms;
    bool changed; /* since the last full update */
    ph_rate introductions;
};

/* Whether to answer the peer once more: every answer that it can provoke counts against one rate. */
bool ph_peer_may_be_answered(ph_peer *peer);

/* router.c */
void ph_router_greet(ph_peer *peer);

/* membership.c */
extern const ph_handler ph_membership_handlers[];
void ph_membership_start(ph_mesh *mesh);
ph_mesh_member *ph_membership_find(const ph_mesh *mesh, const ph_node_id *id);
void ph_membership_join(ph_peer *peer);
void ph_membership_lose(ph_mesh *mesh, const ph_node_id *id, const char *reason);
void ph_membership_tick(ph_mesh *mesh);
void ph_membership_leave(ph_mesh *mesh);
