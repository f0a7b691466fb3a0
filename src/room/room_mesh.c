#include "room/room_mesh.h"

#include "base/map.h"
#include "io/timer.h"

struct ph_room_mesh {
    uv_loop_t *loop;
    ph_mesh *mesh;
    ph_timer *tick;
    ph_map links;
};

typedef struct {
    ph_member *member;
    ph_peer *peer;
} member_link;

static void send_frame(void *member, ph_bytes frame, bool bulk) {
    ph_room_send(member, bulk ? PH_LANE_BULK : PH_LANE_MESH, frame);
}

static size_t backlog(void *member) {
    return ph_room_backlog(member, PH_LANE_BULK);
}

static bool relayed(void *member) {
    return ph_member_describe(member).path == PH_PATH_RELAYED;
}

static void expel(void *member) {
    ph_room_expel(member);
}

static const ph_carrier room_carrier = {send_frame, backlog, relayed, expel};

static ph_peer *peer_of(const ph_room_mesh *carrier, ph_member *member) {
    return ((member_link *)ph_map_get(&carrier->links, &member))->peer;
}

static void on_tick(void *context) {
    ph_room_mesh *carrier = context;
    uint64_t due_ms = ph_mesh_tick(carrier->mesh, uv_now(carrier->loop));
    ph_timer_at(carrier->tick, carrier->links.count ? due_ms : PH_NEVER);
}

static void on_joined(void *context, ph_member *member) {
    ph_room_mesh *carrier = context;
    ph_member_info info = ph_member_describe(member);
    member_link *link = ph_alloc(sizeof *link);
    link->member = member;
    link->peer = ph_mesh_attach(carrier->mesh, &info.id, info.key, &room_carrier, member, true, uv_now(carrier->loop));
    ph_map_add(&carrier->links, link);
    if (!ph_timer_is_set(carrier->tick))
        on_tick(carrier);
}

static void on_left(void *context, ph_member *member, bool said_goodbye PH_UNUSED) {
    ph_room_mesh *carrier = context;
    member_link *link = ph_map_remove(&carrier->links, &member);
    ph_mesh_detach(link->peer, uv_now(carrier->loop));
    free(link);
}

static void on_message(void *context, ph_member *member, ph_lane lane, ph_bytes message) {
    ph_room_mesh *carrier = context;
    if (lane == PH_LANE_MESH || lane == PH_LANE_BULK)
        ph_mesh_receive(peer_of(carrier, member), message, uv_now(carrier->loop));
}

static void on_changed(void *context, ph_member *member) {
    ph_mesh_drained(peer_of(context, member));
}

static void on_drained(void *context, ph_member *member, ph_lane lane) {
    if (lane == PH_LANE_BULK)
        on_changed(context, member);
}

ph_room_mesh *ph_room_mesh_new(uv_loop_t *loop, ph_room *room, const ph_local_node *self, const ph_code *code,
                               bool always_on) {
    static const uint32_t features[] = {PH_FEATURE_SWARM, PH_FEATURE_MEMBER_STATUS};
    static const ph_room_observer observer = {
        .joined = on_joined, .left = on_left, .message = on_message, .drained = on_drained, .changed = on_changed};
    ph_mesh_config config = {.style = &ph_mesh_in_room,
                             .keypair = &self->keypair,
                             .id = self->id,
                             .features = {features, PH_COUNT(features)},
                             .always_on = always_on};
    memcpy(config.network.bytes, code->room_id, strlen(code->room_id));
    ph_room_mesh *carrier = ph_alloc(sizeof *carrier);
    carrier->loop = loop;
    carrier->mesh = ph_mesh_new(&config);
    carrier->tick = ph_timer_new(loop, on_tick, carrier);
    carrier->links = PH_MAP(member_link, member);
    ph_room_observe(room, &observer, carrier);
    return carrier;
}

ph_mesh *ph_room_mesh_get(const ph_room_mesh *carrier) {
    return carrier->mesh;
}

void ph_room_mesh_close(ph_room_mesh *carrier) {
    if (!carrier)
        return;
    ph_mesh_free(carrier->mesh);
    ph_map_free_all(&carrier->links);
    ph_timer_close(carrier->tick);
    free(carrier);
}
