#include "hosting/member_status.h"

#include "base/map.h"
#include "wire/member_status.h"
#include "wire/room.h"

typedef struct {
    ph_node_id id;
    ph_stance stance;
    ph_standing standing;
} word;

struct ph_member_status {
    ph_room *room;
    ph_mesh *mesh;
    ph_map words;
    ph_buf declared; /* our last frame */
    const ph_member_status_callbacks *callbacks;
    void *context;
};

static void on_up(void *context, ph_peer *peer) {
    const ph_member_status *statuses = context;
    if (statuses->declared.len)
        ph_peer_send_frame(peer, ph_buf_bytes(&statuses->declared), false);
}

static void on_stance(void *context, ph_peer *peer, const ph_message *message) {
    ph_member_status *statuses = context;
    const ph_stance_notice *n = message->body;
    if (n->seat > PH_SEAT_HOST || n->offer > PH_OFFER_EAGER || n->hearing > PH_HEARING_WELL)
        return;
    word *w = ph_map_get(&statuses->words, &n->from);
    bool first = !w;
    if (first)
        ph_map_add(&statuses->words, w = ph_memdup(&(word){.id = n->from}, sizeof *w));
    w->stance = (ph_stance){n->seat, n->epoch, n->offer, n->hearing, {.epoch = n->tip_epoch, .number = n->tip_number}};
    memcpy(w->stance.tip.id, n->tip, PH_HASH_BYTES);
    w->standing = (ph_standing){n->copies, n->fetched_bytes, n->fetching_bytes, n->server_is_member};
    if (first) {
        on_up(statuses, peer);
        statuses->callbacks->met(statuses->context, peer);
    }
    statuses->callbacks->changed(statuses->context);
}

static void on_down(void *context, ph_peer *peer) {
    ph_member_status *statuses = context;
    free(ph_map_remove(&statuses->words, ph_peer_id(peer)));
}

ph_member_status *ph_member_status_new(ph_room *room, ph_mesh *mesh, const ph_member_status_callbacks *callbacks,
                                       void *context) {
    static const ph_handler handlers[] = {{&ph_kind_stance, on_stance}, {0}};
    static const ph_mesh_observer observer = {.handlers = handlers, .up = on_up, .down = on_down};
    ph_member_status *statuses = ph_alloc(sizeof *statuses);
    *statuses = (ph_member_status){
        .room = room, .mesh = mesh, .words = PH_MAP(word, id), .callbacks = callbacks, .context = context};
    ph_mesh_observe(mesh, &observer, statuses);
    return statuses;
}

void ph_member_status_close(ph_member_status *statuses) {
    if (!statuses)
        return;
    ph_mesh_unobserve(statuses->mesh, statuses);
    ph_map_free_all(&statuses->words);
    ph_buf_free(&statuses->declared);
    free(statuses);
}

void ph_member_status_deliberate(const ph_member_status *statuses, ph_takeover *takeover, uint64_t now_ms) {
    static const ph_seen_by_server seen[] = {[PH_PRESENCE_UNKNOWN] = PH_SEEN_UNKNOWN,
                                             [PH_PRESENCE_HERE] = PH_SEEN_HERE,
                                             [PH_PRESENCE_CLOSED] = PH_SEEN_CLOSED,
                                             [PH_PRESENCE_SILENT] = PH_SEEN_SILENT};
    ph_takeover_peer peers[PH_MAX_ROOM_MEMBERS];
    size_t count = 0;
    for (const ph_member *member = NULL; count < PH_COUNT(peers) && (member = ph_room_next(statuses->room, member));) {
        ph_member_info info = ph_member_describe(member);
        const word *w = ph_map_get(&statuses->words, &info.id);
        peers[count++] = (ph_takeover_peer){info.id,
                                            w != NULL,
                                            statuses->callbacks->may_host(statuses->context, info.key),
                                            w ? w->stance : (ph_stance){0},
                                            info.silent_ms,
                                            seen[info.presence]};
    }
    ph_takeover_update(
        takeover,
        &(ph_takeover_view){peers, count, ph_room_is_online(statuses->room), ph_room_expected(statuses->room)}, now_ms);
}

void ph_member_status_declare(ph_member_status *statuses, const ph_stance *stance, const ph_standing *standing) {
    ph_buf frame = {0};
    ph_put_stance(&frame, &(ph_stance_notice){.from = *ph_mesh_id(statuses->mesh),
                                              .seat = stance->seat,
                                              .epoch = stance->epoch,
                                              .offer = stance->offer,
                                              .hearing = stance->hearing,
                                              .tip = stance->tip.id,
                                              .tip_epoch = stance->tip.epoch,
                                              .tip_number = stance->tip.number,
                                              .copies = standing->copies,
                                              .fetched_bytes = standing->fetched_bytes,
                                              .fetching_bytes = standing->fetching_bytes,
                                              .server_is_member = standing->server_is_member});
    if (!ph_bytes_equal(ph_buf_bytes(&frame), ph_buf_bytes(&statuses->declared)))
        ph_mesh_broadcast_frame(statuses->mesh, ph_buf_bytes(&frame), NULL);
    ph_buf_free(&statuses->declared);
    statuses->declared = frame;
}

bool ph_member_status_heard(const ph_member_status *statuses, const ph_node_id *id, ph_stance *stance,
                            ph_standing *standing) {
    const word *w = ph_map_get(&statuses->words, id);
    if (w) {
        *stance = w->stance;
        *standing = w->standing;
    }
    return w != NULL;
}
