#include "hosting/member_status.h"

#include "base/map.h"
#include "base/text.h"
#include "wire/member_status.h"

typedef struct {
    ph_node_id id;
    ph_status status;
    ph_players players;
} heard;

struct ph_member_status {
    ph_room *room;
    ph_mesh *mesh;
    ph_map heard;
    ph_buf declared;     /* our last frame */
    ph_buf steady;       /* the same without the progress of a copy */
    ph_buf views, infos; /* of ph_member_view, and of the ph_member_info that its name points into */
    const ph_member_status_callbacks *callbacks;
    void *context;
};

static ph_tip tip_from(const uint8_t *id, uint64_t played_s, uint64_t changed, uint64_t number) {
    ph_tip tip = {.rank = {played_s, changed}, .number = number};
    if (id)
        memcpy(tip.id, id, PH_HASH_BYTES);
    return tip;
}

/* What a later release has added to an enum is taken for its plainest value. */
#define KNOWN(value, last) ((value) <= (last) ? (value) : 0)

static ph_status decode(const ph_status_notice *n) {
    return (ph_status){.claim = n->claim,
                       .term = n->term,
                       .offer = n->offer,
                       .hearing = n->hearing,
                       .tip = tip_from(n->tip, n->tip_played_s, n->tip_changed, n->tip_number),
                       .copies = n->copies,
                       .fetched_bytes = n->fetched_bytes,
                       .fetching_bytes = n->fetching_bytes,
                       .knows_play = n->knows_play,
                       .phase = KNOWN(n->phase, PH_PHASE_DONE),
                       .wish = KNOWN(n->wish, PH_WISH_SWITCH),
                       .wish_after = n->wish_after,
                       .heard_ending = n->heard_ending,
                       .ending = KNOWN(n->ending, PH_ENDING_NOT_HOST),
                       .lack = n->lack,
                       .heir = n->heir,
                       .has_players = n->has_players,
                       .has_open_fork = n->has_open_fork,
                       .line = tip_from(n->line, n->line_played_s, n->line_changed, n->line_number),
                       .unsaved_s = n->unsaved_s,
                       .sitting = n->sitting,
                       .saves_begun = n->saves_begun,
                       .saves_done = n->saves_done};
}

static ph_status_notice encode(const ph_status *s) {
    return (ph_status_notice){.claim = s->claim,
                              .term = s->term,
                              .offer = s->offer,
                              .hearing = s->hearing,
                              .tip = s->tip.id,
                              .tip_played_s = s->tip.rank.played_s,
                              .tip_changed = s->tip.rank.changed,
                              .tip_number = s->tip.number,
                              .copies = s->copies,
                              .fetched_bytes = s->fetched_bytes,
                              .fetching_bytes = s->fetching_bytes,
                              .knows_play = s->knows_play,
                              .phase = s->phase,
                              .wish = s->wish,
                              .wish_after = s->wish_after,
                              .heard_ending = s->heard_ending,
                              .ending = s->ending,
                              .lack = s->lack,
                              .heir = s->heir,
                              .has_players = s->has_players,
                              .has_open_fork = s->has_open_fork,
                              .line = s->line.id,
                              .line_played_s = s->line.rank.played_s,
                              .line_changed = s->line.rank.changed,
                              .line_number = s->line.number,
                              .unsaved_s = s->unsaved_s,
                              .sitting = s->sitting,
                              .saves_begun = s->saves_begun,
                              .saves_done = s->saves_done};
}

static ph_players players_from(const ph_status_player_list *list) {
    ph_players players = {0};
    char name[PH_PLAYER_NAME_BYTES];
    for (size_t i = 0; i < list->count; i++)
        ph_players_add(&players, ph_text_clean(name, sizeof name, list->items[i].name));
    return players;
}

static void on_up(void *context, ph_peer *peer) {
    const ph_member_status *statuses = context;
    if (statuses->declared.len)
        ph_peer_send_frame(peer, ph_buf_bytes(&statuses->declared), false);
}

static void on_status(void *context, ph_peer *peer, const ph_message *message) {
    ph_member_status *statuses = context;
    const ph_status_notice *n = message->body;
    if (n->claim > PH_CLAIM_HOST || n->offer > PH_OFFER_EAGER || n->hearing > PH_HEARING_WELL)
        return;
    heard *from = ph_map_get(&statuses->heard, &n->from);
    bool first = !from;
    if (first)
        ph_map_add(&statuses->heard, from = ph_memdup(&(heard){.id = n->from}, sizeof *from));
    from->status = decode(n);
    from->players = players_from(&n->players);
    if (first) {
        on_up(statuses, peer);
        statuses->callbacks->met(statuses->context, peer);
    }
    statuses->callbacks->changed(statuses->context);
}

static void on_down(void *context, ph_peer *peer) {
    ph_member_status *statuses = context;
    free(ph_map_remove(&statuses->heard, ph_peer_id(peer)));
}

ph_member_status *ph_member_status_new(ph_room *room, ph_mesh *mesh, const ph_member_status_callbacks *callbacks,
                                       void *context) {
    static const ph_handler handlers[] = {{&ph_kind_status, on_status}, {0}};
    static const ph_mesh_observer observer = {.handlers = handlers, .up = on_up, .down = on_down};
    ph_member_status *statuses = ph_alloc(sizeof *statuses);
    *statuses = (ph_member_status){
        .room = room, .mesh = mesh, .heard = PH_MAP(heard, id), .callbacks = callbacks, .context = context};
    ph_mesh_observe(mesh, &observer, statuses);
    return statuses;
}

void ph_member_status_close(ph_member_status *statuses) {
    if (!statuses)
        return;
    ph_mesh_unobserve(statuses->mesh, statuses);
    ph_map_free_all(&statuses->heard);
    ph_buf_free(&statuses->declared);
    ph_buf_free(&statuses->steady);
    ph_buf_free(&statuses->views);
    ph_buf_free(&statuses->infos);
    free(statuses);
}

ph_room_view ph_member_status_view(ph_member_status *statuses) {
    static const ph_seen seen[] = {[PH_PRESENCE_UNKNOWN] = PH_SEEN_UNKNOWN,
                                   [PH_PRESENCE_HERE] = PH_SEEN_HERE,
                                   [PH_PRESENCE_CLOSED] = PH_SEEN_CLOSED,
                                   [PH_PRESENCE_SILENT] = PH_SEEN_SILENT};
    size_t count = 0;
    for (const ph_member *member = NULL; (member = ph_room_next(statuses->room, member));)
        count++;
    ph_member_info *infos = (void *)ph_buf_reserve(&statuses->infos, (count + 1) * sizeof *infos);
    ph_member_view *views = (void *)ph_buf_reserve(&statuses->views, (count + 1) * sizeof *views);
    const ph_member *member = NULL;
    for (size_t i = 0; i < count; i++) {
        infos[i] = ph_member_describe(member = ph_room_next(statuses->room, member));
        const heard *from = ph_map_get(&statuses->heard, &infos[i].id);
        views[i] = (ph_member_view){.id = infos[i].id,
                                    .name = infos[i].name,
                                    .has_status = from != NULL,
                                    .may_host = statuses->callbacks->may_host(statuses->context, infos[i].key),
                                    .silent_ms = infos[i].silent_ms,
                                    .seen = seen[infos[i].presence]};
        if (from)
            views[i].status = from->status;
    }
    return (ph_room_view){views, count, ph_room_is_online(statuses->room), ph_room_expected(statuses->room)};
}

const ph_players *ph_member_status_players(const ph_member_status *statuses, const ph_node_id *id) {
    const heard *from = ph_map_get(&statuses->heard, id);
    return from ? &from->players : NULL;
}

/* True if *frame has changed. */
static bool renew(ph_buf *frame, const ph_status_notice *notice) {
    ph_buf old = *frame;
    *frame = (ph_buf){0};
    ph_put_status(frame, notice);
    bool differs = !ph_bytes_equal(ph_buf_bytes(frame), ph_buf_bytes(&old));
    ph_buf_free(&old);
    return differs;
}

/* A copy's progress changes several times a second, and only a host that is handing over reads it. */
static void tell_hosts(const ph_member_status *statuses) {
    for (ph_peer *peer = NULL; (peer = ph_mesh_next(statuses->mesh, peer));) {
        const heard *from = ph_map_get(&statuses->heard, ph_peer_id(peer));
        if (from && (from->status.claim != PH_CLAIM_NONE || from->status.phase != PH_PHASE_GUEST))
            ph_peer_send_frame(peer, ph_buf_bytes(&statuses->declared), false);
    }
}

void ph_member_status_declare(ph_member_status *statuses, const ph_status *status, const ph_players *players) {
    ph_status_notice notice = encode(status);
    ph_status_player named[PH_MAX_NAMED_PLAYERS];
    for (size_t i = 0; i < players->count; i++)
        named[i] = (ph_status_player){.name = ph_text_bytes(players->names[i])};
    notice.players = (ph_status_player_list){named, players->count};
    notice.from = *ph_mesh_id(statuses->mesh);
    notice.server_is_member = ph_room_server_is_member(statuses->room);
    bool is_news = renew(&statuses->declared, &notice);
    notice.fetched_bytes = notice.fetching_bytes = 0;
    if (renew(&statuses->steady, &notice))
        ph_mesh_broadcast_frame(statuses->mesh, ph_buf_bytes(&statuses->declared), NULL);
    else if (is_news)
        tell_hosts(statuses);
}
