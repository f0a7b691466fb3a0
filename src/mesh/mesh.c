#include "mesh/internal.h"
#include "wire/room.h"

#define TICK_MS 1000
#define GREETING_MS 70000 /* past a link's own minute, so that only a peer that will not greet is dropped for it */
#define ANSWERS_PER_SECOND 5
#define ANSWER_BURST 50

/* A room's links know when they are dead, so the keep-alive only has to refresh a member that gossip cast doubt on. */
const ph_mesh_style ph_mesh_in_room = {.keep_alive_ms = 15000, .max_members = PH_MAX_ROOM_MEMBERS};
/* Nodera drops us after 5 s. We wait longer, because one slow route stalls all of a stock peer's keep-alives. */
const ph_mesh_style ph_mesh_with_nodera = {
    .keep_alive_ms = 1000, .update_ms = 1000, .silence_ms = 20000, .max_members = 128, .stock_peers = true};

ph_mesh *ph_mesh_new(const ph_mesh_config *config) {
    ph_mesh *mesh = ph_alloc(sizeof *mesh);
    mesh->config = *config;
    mesh->style = *config->style;
    size_t feature_count = PH_MIN(config->features.count, PH_COUNT(mesh->features));
    for (size_t i = 0; i < feature_count; i++)
        mesh->features[i] = config->features.items[i];
    /* The lowest weight, so that stock peers do not elect us. */
    mesh->profile = (ph_profile){.id = config->id,
                                 .network = config->network,
                                 .product_version = "Porthole " PORTHOLE_VERSION,
                                 .features = {mesh->features, feature_count},
                                 .caps = {.latency_ms = 200, .roles = PH_ROLE_FULL_ARCHIVE}};
    ph_hello_write(&mesh->hello, &mesh->profile, config->keypair);
    ph_membership_start(mesh);
    return mesh;
}

void ph_mesh_free(ph_mesh *mesh) {
    if (!mesh)
        return;
    ph_membership_leave(mesh);
    for (ph_peer *peer; (peer = mesh->peers);) {
        mesh->peers = peer->next;
        free(peer);
    }
    ph_buf_free(&mesh->hello);
    ph_buf_free(&mesh->scratch);
    free(mesh->watches);
    free(mesh->members);
    free(mesh);
}

ph_peer *ph_mesh_attach(ph_mesh *mesh, const ph_node_id *id, const uint8_t key[PH_KEY_BYTES], const ph_carrier *carrier,
                        void *link, bool join, uint64_t now_ms) {
    mesh->now_ms = now_ms;
    ph_peer *peer = ph_alloc(sizeof *peer);
    *peer = (ph_peer){.next = mesh->peers,
                      .mesh = mesh,
                      .id = *id,
                      .carrier = carrier,
                      .link = link,
                      .attached_ms = now_ms,
                      .asked_to_join = join};
    memcpy(peer->key, key, PH_KEY_BYTES);
    mesh->peers = peer;
    ph_router_greet(peer);
    return peer;
}

void ph_mesh_detach(ph_peer *peer, uint64_t now_ms) {
    ph_mesh *mesh = peer->mesh;
    mesh->now_ms = now_ms;
    peer->expelled = true;
    ph_membership_lose(mesh, &peer->id, "transport-down");
    bool was_up = peer->up;
    peer->up = false;
    for (size_t i = 0; was_up && i < mesh->watch_count; i++)
        if (mesh->watches[i].observer && mesh->watches[i].observer->down)
            mesh->watches[i].observer->down(mesh->watches[i].context, peer);
    ph_peer **place = &mesh->peers;
    while (*place != peer)
        place = &(*place)->next;
    *place = peer->next;
    free(peer);
}

void ph_mesh_drained(ph_peer *peer) {
    ph_mesh *mesh = peer->mesh;
    for (size_t i = 0; peer->up && i < mesh->watch_count; i++)
        if (mesh->watches[i].observer && mesh->watches[i].observer->drained)
            mesh->watches[i].observer->drained(mesh->watches[i].context, peer);
}

uint64_t ph_mesh_tick(ph_mesh *mesh, uint64_t now_ms) {
    mesh->now_ms = now_ms;
    for (ph_peer *peer = mesh->peers; peer; peer = peer->next)
        if (!peer->up && now_ms - peer->attached_ms >= GREETING_MS)
            ph_peer_expel(peer);
    ph_membership_tick(mesh);
    return now_ms + TICK_MS;
}

void ph_mesh_observe(ph_mesh *mesh, const ph_mesh_observer *observer, void *context) {
    size_t at = mesh->watch_count;
    while (at > 0 && !mesh->watches[at - 1].observer)
        at--;
    mesh->watches = ph_realloc(mesh->watches, at + 1, sizeof *mesh->watches);
    mesh->watches[at] = (ph_watch){observer, context};
    mesh->watch_count = at + 1;
}

void ph_mesh_unobserve(ph_mesh *mesh, const void *context) {
    for (size_t i = 0; i < mesh->watch_count; i++)
        if (mesh->watches[i].context == context)
            mesh->watches[i].observer = NULL;
}

ph_peer *ph_mesh_next(const ph_mesh *mesh, const ph_peer *peer) {
    ph_peer *next = peer ? peer->next : mesh->peers;
    while (next && !next->up)
        next = next->next;
    return next;
}

ph_peer *ph_mesh_find(const ph_mesh *mesh, const ph_node_id *id) {
    ph_peer *peer = ph_mesh_next(mesh, NULL);
    while (peer && !ph_node_id_equal(&peer->id, id))
        peer = ph_mesh_next(mesh, peer);
    return peer;
}

const ph_node_id *ph_mesh_id(const ph_mesh *mesh) {
    return &mesh->profile.id;
}

const ph_node_id *ph_peer_id(const ph_peer *peer) {
    return &peer->id;
}

const uint8_t *ph_peer_key(const ph_peer *peer) {
    return peer->key;
}

bool ph_peer_has_feature(const ph_peer *peer, uint32_t feature) {
    return ph_features_have(&peer->features, feature);
}

bool ph_peer_is_member(const ph_peer *peer) {
    return ph_membership_find(peer->mesh, &peer->id) != NULL;
}

bool ph_peer_is_relayed(const ph_peer *peer) {
    return peer->carrier->relayed(peer->link);
}

size_t ph_peer_backlog(const ph_peer *peer) {
    return peer->carrier->backlog(peer->link);
}

bool ph_peer_may_be_answered(ph_peer *peer) {
    return ph_rate_take(&peer->answers, 1, ANSWERS_PER_SECOND, ANSWER_BURST, peer->mesh->now_ms);
}

void ph_peer_send_frame(ph_peer *peer, ph_bytes frame, bool bulk) {
    ph_frame header;
    ph_frame_parse(&header, frame);
    if (!peer->expelled && (header.kind < PH_FIRST_OWN_KIND || ph_peer_has_feature(peer, header.kind & 0xff00)))
        peer->carrier->send(peer->link, frame, bulk);
}

static ph_bytes encode(ph_mesh *mesh, const ph_kind *kind, const void *body) {
    mesh->scratch.len = 0;
    ph_message_encode(&mesh->scratch, kind, body);
    return ph_buf_bytes(&mesh->scratch);
}

void ph_peer_send(ph_peer *peer, const ph_kind *kind, const void *body) {
    ph_peer_send_frame(peer, encode(peer->mesh, kind, body), false);
}

void ph_peer_send_bulk(ph_peer *peer, const ph_kind *kind, const void *body) {
    ph_peer_send_frame(peer, encode(peer->mesh, kind, body), true);
}

void ph_mesh_broadcast_frame(ph_mesh *mesh, ph_bytes frame, const ph_peer *except) {
    for (ph_peer *peer = NULL; (peer = ph_mesh_next(mesh, peer));)
        if (peer != except && (peer->asked_to_join || ph_peer_is_member(peer)))
            ph_peer_send_frame(peer, frame, false);
}

void ph_mesh_broadcast(ph_mesh *mesh, const ph_kind *kind, const void *body, const ph_peer *except) {
    ph_mesh_broadcast_frame(mesh, encode(mesh, kind, body), except);
}

void ph_peer_expel(ph_peer *peer) {
    if (peer->expelled)
        return;
    peer->expelled = true;
    peer->carrier->close(peer->link);
}
