/* The other members, each from its introduction to the end of its link. */
#include "base/log.h"
#include "base/text.h"
#include "room/internal.h"

enum {
    MAX_MEMBERS = 2 * PH_MAX_ROOM_MEMBERS, /* a full room, and as many whose links have not given up yet */
    RELINK_MS = 1000,
    DEAD_AFTER_MS = 5000,    /* its connection closed this long ago, and its link has been silent since */
    RESTART_WAIT_MS = 10000, /* for a member who has begun a new link; its pings show the way */
    REFUSAL_LASTS_MS = 60000,
};

static void tell_peer(const ph_member *member, const char *state) {
    ph_emit(member->room->config.events, "peer",
            json_pack("{so ss ss}", "node", ph_json_hex(&member->id, sizeof member->id), "name", member->name, "state",
                      state),
            "%s %s.", member->name, state);
}

/* Who relays for it, if that is a member. */
static const ph_member *relay_of(const ph_member *member) {
    uint32_t relay = ph_path_describe(ph_link_path(member->link)).relay;
    const ph_member *each;
    TAILQ_FOREACH (each, &member->room->members, entry)
        if (relay == ph_short_node(&each->id))
            break;
    return each;
}

static json_t *id_or_null(const ph_member *member) {
    return member ? ph_json_hex(&member->id, sizeof member->id) : NULL;
}

static void tell_path(const ph_member *member) {
    static const char *const words[] = {
        [PH_PATH_RELAYED] = "through ", [PH_PATH_PUNCHED] = "direct, through the routers", [PH_PATH_DIRECT] = "direct"};
    ph_link_info link = ph_link_describe(member->link);
    const ph_member *relay = relay_of(member);
    const char *through = link.path != PH_PATH_RELAYED ? "" : relay ? relay->name : "the server";
    ph_emit(member->room->config.events, "path",
            json_pack("{so ss sf so*}", "node", id_or_null(member), "kind", ph_path_kind_name(link.path), "rtt_ms",
                      link.rtt_ms, "via", id_or_null(relay)),
            "%s: %s%s, ping %.0f ms.", member->name, words[link.path], through, link.rtt_ms);
}

static void remove_member(ph_member *member) {
    TAILQ_REMOVE(&member->room->members, member, entry);
    member->room->member_count--;
    member->room->neighbours_changed = true;
    ph_timer_close(member->timer);
    free(member);
}

static void end_link(ph_member *member, ph_link_end why) {
    ph_room *room = member->room;
    bool had_joined = ph_member_has_joined(member);
    if (had_joined && why == PH_LINK_SILENT)
        ph_presence_on_lost(member);
    bool was_named = member->state == PH_MEMBER_NAMED;
    member->state = PH_MEMBER_LINKING;
    if (was_named)
        tell_peer(member, "left");
    if (had_joined)
        PH_ROOM_NOTIFY(room, left, member, why == PH_LINK_GOODBYE);
    if (room->state == PH_ROOM_CLOSED)
        return;
    ph_link_close(member->link, why);
    free(member->neighbours);
    member->link = NULL;
    member->neighbours = NULL;
    member->expected_until_ms = 0;
    member->is_neighbour_of_one = false;
    member->wanted_until_ms = why == PH_LINK_RESTARTED ? uv_now(room->loop) + RESTART_WAIT_MS : 0;
    /* It stays in the list meanwhile, so that an introduction that was on its way does not bring it straight back. */
    if (why == PH_LINK_REFUSED)
        ph_timer_at(member->timer, member->seat < 0 ? uv_now(room->loop) + REFUSAL_LASTS_MS : PH_NEVER);
    else
        ph_timer_after(member->timer, why == PH_LINK_RESTARTED ? 0 : RELINK_MS);
    ph_room_stir(room);
}

static bool all_refuse_us(const ph_room *room) {
    const ph_member *member;
    TAILQ_FOREACH (member, &room->members, entry)
        if (member->state != PH_MEMBER_REFUSING && (member->seat >= 0 || ph_member_has_joined(member)))
            return false;
    return true;
}

static void on_link_ended(void *context, ph_link_end why) {
    ph_member *member = context;
    ph_room *room = member->room;
    ph_log("the link to %s ended (%d)", member->name, why);
    end_link(member, why);
    if (why != PH_LINK_REFUSED)
        return;
    member->state = PH_MEMBER_REFUSING;
    if (!all_refuse_us(room))
        return;
    ph_error error;
    ph_error_set(&error, PH_ERR_REFUSED, "The owner of this world has banned you. Ask them to let you back in.");
    ph_room_fail(room, &error);
}

static bool is_admitted(const ph_room *room, const uint8_t *key) {
    for (size_t i = 0; i < room->observer_count; i++)
        if (room->observers[i].calls->admits && !room->observers[i].calls->admits(room->observers[i].context, key))
            return false;
    return true;
}

static void on_link_ready(void *context) {
    ph_member *member = context;
    ph_room *room = member->room;
    ph_link_info link = ph_link_describe(member->link);
    if (!is_admitted(room, link.key)) {
        end_link(member, PH_LINK_REFUSED);
        return;
    }
    /* Before the hello, so that a newcomer who has had that knows whom else to expect. */
    ph_introductions_greet(member);
    ph_buf hello = {0};
    ph_buf_put_be(&hello, 1, PH_ROOM_HELLO);
    ph_buf_put_sized(&hello, 1, ph_text_bytes(room->config.self->name));
    ph_link_send(member->link, PH_LANE_ROOM, ph_buf_bytes(&hello));
    ph_buf_free(&hello);
    member->state = PH_MEMBER_ADMITTED;
    room->needs_witness = false;
    PH_ROOM_NOTIFY(room, joined, member);
}

static void take_own_message(ph_member *member, ph_bytes message) {
    ph_reader reader = ph_reader_of(message.data, message.len);
    if (ph_read_be(&reader, 1) != PH_ROOM_HELLO) {
        ph_introductions_take(member, message);
        return;
    }
    if (member->state == PH_MEMBER_NAMED)
        return;
    ph_bytes name = ph_read_sized(&reader, 1);
    if (name.len)
        ph_text_clean(member->name, sizeof member->name, name);
    member->state = PH_MEMBER_NAMED;
    if (member->neighbours) /* ours may have changed between our greeting and its first word */
        ph_introductions_greet(member);
    tell_peer(member, "joined");
    tell_path(member);
    ph_room_stir(member->room);
    PH_ROOM_NOTIFY(member->room, changed, member);
}

static void on_link_message(void *context, size_t channel, ph_bytes message) {
    ph_member *member = context;
    if (member->expelled)
        return;
    if (channel == PH_LANE_ROOM)
        take_own_message(member, message);
    else
        PH_ROOM_NOTIFY(member->room, message, member, (ph_lane)channel, message);
}

static void on_link_drained(void *context, size_t channel) {
    ph_member *member = context;
    PH_ROOM_NOTIFY(member->room, drained, member, (ph_lane)channel);
}

static void on_path_changed(void *context) {
    ph_member *member = context;
    if (member->state == PH_MEMBER_NAMED)
        tell_path(member);
    ph_room_stir(member->room);
    PH_ROOM_NOTIFY(member->room, changed, member);
}

static void open_link(ph_member *member) {
    static const ph_link_callbacks callbacks = {.ready = on_link_ready,
                                                .message = on_link_message,
                                                .drained = on_link_drained,
                                                .path_changed = on_path_changed,
                                                .ended = on_link_ended};
    ph_room *room = member->room;
    ph_link_config config = {.keypair = &room->config.self->keypair,
                             .self = room->config.self->id,
                             .peer = member->id,
                             .admission_key = room->keys.admission};
    member->state = PH_MEMBER_LINKING;
    member->expelled = false;
    member->link = ph_link_new(room->loop, room->endpoint, &config, &callbacks, member);
    if (member->link)
        ph_link_set_seat(member->link, member->seat);
    room->neighbours_changed = true;
    ph_timer_after(member->timer, RELINK_MS);
}

static bool is_wanted(const ph_member *member) {
    return member->seat >= 0 || member->is_neighbour_of_one || uv_now(member->room->loop) < member->wanted_until_ms;
}

static bool is_dead(const ph_member *member) {
    return uv_now(member->room->loop) - member->unseated_ms >= DEAD_AFTER_MS &&
           ph_link_describe(member->link).silent_ms >= DEAD_AFTER_MS;
}

static void on_timer(void *context) {
    ph_member *member = context;
    bool has_closed = member->seat < 0 && member->absence == PH_PRESENCE_CLOSED;
    bool joined = ph_member_has_joined(member);
    if (!member->link && is_wanted(member))
        open_link(member);
    else if (!member->link)
        remove_member(member);
    else if (member->expelled)
        end_link(member, PH_LINK_REFUSED);
    else if (joined ? has_closed && is_dead(member) : !is_wanted(member))
        end_link(member, PH_LINK_SILENT);
    else if (has_closed || !joined)
        ph_timer_after(member->timer, RELINK_MS);
}

ph_member *ph_members_find(const ph_room *room, const ph_node_id *id) {
    ph_member *member;
    TAILQ_FOREACH (member, &room->members, entry)
        if (ph_node_id_equal(&member->id, id))
            break;
    return member;
}

static ph_member *find_or_add(ph_room *room, const ph_node_id *id) {
    ph_member *member = ph_members_find(room, id);
    if (member || room->member_count == MAX_MEMBERS || ph_node_id_equal(id, &room->config.self->id))
        return member;
    member = ph_alloc(sizeof *member);
    *member = (ph_member){
        .room = room, .id = *id, .name = "someone", .seat = -1, .timer = ph_timer_new(room->loop, on_timer, member)};
    TAILQ_INSERT_TAIL(&room->members, member, entry);
    room->member_count++;
    open_link(member);
    return member;
}

ph_member *ph_members_introduce(ph_room *room, const ph_node_id *id, uint64_t for_ms) {
    ph_member *member = find_or_add(room, id);
    if (member)
        member->wanted_until_ms = PH_MAX(member->wanted_until_ms, uv_now(room->loop) + for_ms);
    return member;
}

void ph_members_seat(ph_room *room, const ph_node_id *id, uint16_t seat) {
    ph_member *member = find_or_add(room, id);
    if (!member)
        return;
    member->seat = seat;
    member->had_seat = true;
    if (member->link)
        ph_link_set_seat(member->link, seat);
    else
        open_link(member);
    if (ph_member_has_joined(member))
        PH_ROOM_NOTIFY(room, changed, member);
}

void ph_members_unseat(ph_member *member, ph_presence absence) {
    member->seat = -1;
    member->absence = absence;
    member->unseated_ms = uv_now(member->room->loop);
    if (member->link)
        ph_link_set_seat(member->link, -1);
    if (!member->expelled || !member->link)
        ph_timer_after(member->timer, member->link ? RELINK_MS : 0);
}

void ph_members_depart(ph_member *member, ph_presence absence) {
    ph_members_unseat(member, absence);
    if (ph_member_has_joined(member)) {
        PH_ROOM_NOTIFY(member->room, changed, member);
    } else if (member->link) {
        end_link(member, PH_LINK_SILENT);
    }
}

void ph_members_close(ph_room *room) {
    ph_member *member;
    /* Those who are reached through another member first, while that way is still there. */
    TAILQ_FOREACH (member, &room->members, entry) {
        if (member->link && relay_of(member)) {
            ph_link_close(member->link, PH_LINK_GOODBYE);
            member->link = NULL;
        }
    }
    TAILQ_FOREACH (member, &room->members, entry) {
        ph_link_close(member->link, PH_LINK_GOODBYE);
        ph_timer_close(member->timer);
    }
}

void ph_members_free(ph_room *room) {
    for (ph_member *member = TAILQ_FIRST(&room->members), *next; member; member = next) {
        next = TAILQ_NEXT(member, entry);
        free(member->neighbours);
        free(member);
    }
}

ph_member *ph_room_next(const ph_room *room, const ph_member *member) {
    ph_member *next = member ? TAILQ_NEXT(member, entry) : TAILQ_FIRST(&room->members);
    while (next && !ph_member_has_joined(next))
        next = TAILQ_NEXT(next, entry);
    return next;
}

ph_member *ph_room_find(const ph_room *room, const ph_node_id *id) {
    ph_member *member = ph_members_find(room, id);
    return member && ph_member_has_joined(member) ? member : NULL;
}

ph_member_info ph_member_describe(const ph_member *member) {
    ph_link_info link = ph_link_describe(member->link);
    ph_member_info info = {.id = member->id,
                           .path = link.path,
                           .rtt_ms = link.rtt_ms,
                           .silent_ms = link.silent_ms,
                           .presence = ph_presence_of(member),
                           .sent_bytes = link.sent_bytes,
                           .received_bytes = link.received_bytes};
    memcpy(info.key, link.key, sizeof info.key);
    memcpy(info.name, member->name, sizeof info.name);
    return info;
}

ph_link *ph_member_link(const ph_member *member) {
    return member->link;
}

void ph_room_send(ph_member *member, ph_lane lane, ph_bytes message) {
    ph_link_send(member->link, lane, message);
}

size_t ph_room_backlog(const ph_member *member, ph_lane lane) {
    return ph_link_backlog(member->link, lane);
}

void ph_room_expel(ph_member *member) {
    member->expelled = true;
    ph_timer_after(member->timer, 0);
}

json_t *ph_room_describe(const ph_room *room) {
    json_t *members = json_array();
    for (const ph_member *each = NULL; (each = ph_room_next(room, each));) {
        ph_member_info info = ph_member_describe(each);
        json_array_append_new(members, json_pack("{so so ss ss so* sf sI sI sI}", "node", id_or_null(each), "key",
                                                 ph_json_hex(info.key, sizeof info.key), "name", info.name, "path",
                                                 ph_path_kind_name(info.path), "via", id_or_null(relay_of(each)),
                                                 "rtt_ms", info.rtt_ms, "silent_ms", (json_int_t)info.silent_ms,
                                                 "sent_bytes", (json_int_t)info.sent_bytes, "received_bytes",
                                                 (json_int_t)info.received_bytes));
    }
    return members;
}
