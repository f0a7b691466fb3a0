/* An in-memory carrier between meshes, on a simulated clock. Like a QUIC link, a connection keeps each lane in order,
 * turns loss into delay, and holds what was sent during an outage. */
#pragma once

#include "mesh/mesh.h"

#define MESH_NET_MAX_NODES 40

typedef struct mesh_net mesh_net;

/* One direction of a connection. Set its first members as a test needs. */
typedef struct {
    bool cut;     /* nothing arrives for now */
    bool relayed; /* what the sender is told */
    /* May change a frame before it arrives, or empty it to drop it. */
    void (*tamper)(ph_buf *frame);
    uint64_t sent_bytes;

    mesh_net *net;
    ph_peer *peer; /* the receiver, as the sender's mesh knows it; NULL while not connected */
    bool closing;
    struct mesh_net_frame *first[2], *last[2];
    size_t bulk_bytes;
} mesh_net_wire;

typedef struct {
    ph_keypair keypair;
    ph_node_id id;
    ph_mesh *mesh;
    uint64_t tick_ms;
    mesh_net_wire to[MESH_NET_MAX_NODES];
} mesh_net_node;

struct mesh_net {
    uint64_t seed, now_ms;
    uint64_t delay_ms;     /* one way */
    unsigned loss_percent; /* each loss costs a frame three more delays */
    size_t count;
    mesh_net_node nodes[MESH_NET_MAX_NODES];
};

mesh_net *mesh_net_new(uint64_t seed);
/* Frees the meshes too. */
void mesh_net_free(mesh_net *net);

/* The key and the id are filled in. With no style it is a room's, and with no features it has all of Porthole's. */
mesh_net_node *mesh_net_add(mesh_net *net, ph_mesh_config config);
/* `a` joins `b`; in a room `b` also joins `a`. */
void mesh_net_connect(mesh_net *net, size_t a, size_t b, bool both_join);
/* Loses what is on its way. */
void mesh_net_disconnect(mesh_net *net, size_t a, size_t b);

/* Advances the clock, delivering and ticking. Returns the number of frames delivered. */
size_t mesh_net_run(mesh_net *net, uint64_t ms);
