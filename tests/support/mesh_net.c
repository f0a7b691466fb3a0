#include "support/mesh_net.h"

#include "support/test.h"

#define STEP_MS 10

typedef struct mesh_net_frame {
    struct mesh_net_frame *next;
    uint64_t due_ms;
    ph_buf bytes;
} frame;

static void wire_send(void *link, ph_bytes bytes, bool bulk) {
    mesh_net_wire *wire = link;
    mesh_net *net = wire->net;
    frame *sent = ph_alloc(sizeof *sent);
    ph_buf_put(&sent->bytes, bytes.data, bytes.len);
    sent->due_ms = net->now_ms + net->delay_ms;
    while (test_random_below(&net->seed, 100) < net->loss_percent)
        sent->due_ms += 3 * net->delay_ms;
    *(wire->first[bulk] ? &wire->last[bulk]->next : &wire->first[bulk]) = sent;
    wire->last[bulk] = sent;
    wire->sent_bytes += bytes.len;
    wire->bulk_bytes += bulk ? bytes.len : 0;
}

static size_t wire_backlog(void *link) {
    return ((mesh_net_wire *)link)->bulk_bytes;
}

static bool wire_relayed(void *link) {
    return ((mesh_net_wire *)link)->relayed;
}

static void wire_close(void *link) {
    ((mesh_net_wire *)link)->closing = true;
}

static const ph_carrier carrier = {wire_send, wire_backlog, wire_relayed, wire_close};

static frame *take(mesh_net_wire *wire, bool bulk) {
    frame *first = wire->first[bulk];
    wire->first[bulk] = first->next;
    wire->bulk_bytes -= bulk ? first->bytes.len : 0;
    return first;
}

static void frame_free(frame *done) {
    ph_buf_free(&done->bytes);
    free(done);
}

static void empty(mesh_net_wire *wire) {
    for (int bulk = 0; bulk < 2; bulk++)
        while (wire->first[bulk])
            frame_free(take(wire, bulk));
    wire->closing = false;
}

mesh_net *mesh_net_new(uint64_t seed) {
    mesh_net *net = ph_alloc(sizeof *net);
    net->seed = seed;
    net->delay_ms = 20;
    return net;
}

void mesh_net_free(mesh_net *net) {
    for (mesh_net_node *node = net->nodes; node < net->nodes + net->count; node++) {
        ph_mesh_free(node->mesh);
        for (size_t to = 0; to < net->count; to++)
            empty(&node->to[to]);
    }
    free(net);
}

mesh_net_node *mesh_net_add(mesh_net *net, ph_mesh_config config) {
    static const uint32_t features[] = {PH_FEATURE_SWARM, PH_FEATURE_MEMBER_STATUS};
    assert_true(net->count < MESH_NET_MAX_NODES);
    mesh_net_node *node = &net->nodes[net->count++];
    uint8_t seed[32];
    test_random_bytes(&net->seed, seed, sizeof seed);
    ph_keypair_from_seed(&node->keypair, seed);
    config.keypair = &node->keypair;
    config.id = node->id = ph_node_id_of(node->keypair.public_key, 1);
    if (!config.style)
        config.style = &ph_mesh_in_room;
    if (!config.features.count)
        config.features = (ph_u32_set){features, PH_COUNT(features)};
    node->mesh = ph_mesh_new(&config);
    return node;
}

static void attach(mesh_net *net, size_t from, size_t to, bool join) {
    mesh_net_wire *wire = &net->nodes[from].to[to];
    wire->net = net;
    wire->peer = ph_mesh_attach(net->nodes[from].mesh, &net->nodes[to].id, net->nodes[to].keypair.public_key, &carrier,
                                wire, join, net->now_ms);
}

void mesh_net_connect(mesh_net *net, size_t a, size_t b, bool both_join) {
    attach(net, a, b, true);
    attach(net, b, a, both_join);
}

void mesh_net_disconnect(mesh_net *net, size_t a, size_t b) {
    mesh_net_wire *wires[] = {&net->nodes[a].to[b], &net->nodes[b].to[a]};
    for (size_t i = 0; i < PH_COUNT(wires); i++) {
        if (wires[i]->peer)
            ph_mesh_detach(wires[i]->peer, net->now_ms);
        wires[i]->peer = NULL;
        empty(wires[i]);
    }
}

static size_t carry(mesh_net *net, size_t from, size_t to) {
    mesh_net_wire *wire = &net->nodes[from].to[to];
    size_t delivered = 0;
    bool had_bulk = wire->bulk_bytes > 0;
    for (int bulk = 0; bulk < 2 && !wire->cut; bulk++) {
        for (; wire->first[bulk] && wire->first[bulk]->due_ms <= net->now_ms; delivered++) {
            frame *arrived = take(wire, bulk);
            if (wire->tamper)
                wire->tamper(&arrived->bytes);
            if (arrived->bytes.len)
                ph_mesh_receive(net->nodes[to].to[from].peer, ph_buf_bytes(&arrived->bytes), net->now_ms);
            frame_free(arrived);
        }
    }
    if (wire->closing && (!wire->first[false] || wire->cut))
        mesh_net_disconnect(net, from, to);
    else if (had_bulk && !wire->bulk_bytes)
        ph_mesh_drained(wire->peer);
    return delivered;
}

size_t mesh_net_run(mesh_net *net, uint64_t ms) {
    size_t delivered = 0;
    for (uint64_t end_ms = net->now_ms + ms; net->now_ms < end_ms;) {
        net->now_ms += STEP_MS;
        for (size_t from = 0; from < net->count; from++) {
            mesh_net_node *node = &net->nodes[from];
            if (net->now_ms >= node->tick_ms)
                node->tick_ms = ph_mesh_tick(node->mesh, net->now_ms);
            for (size_t to = 0; to < net->count; to++)
                if (node->to[to].peer)
                    delivered += carry(net, from, to);
        }
    }
    return delivered;
}
