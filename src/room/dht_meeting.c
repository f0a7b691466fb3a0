#include "room/dht_meeting.h"

#include "base/log.h"
#include "base/map.h"
#include "dht/dht.h"
#include "directory/record_view.h"
#include "os/clock.h"
#include "room/internal.h"
#include "room/knocking.h"

enum {
    LISTED_MEMBERS = 4,        /* besides the host; the rest of the record is for those who knock */
    HOST_EAGER_MS = 120000,    /* friends mostly come just after they are sent the code, */
    KNOCK_EAGER_MS = 20000,    /* and together */
    HOST_GOES_FIRST_MS = 2500, /* the host introduces the rest, so a crowd need not knock at each other */
    INTRODUCTION_MS = 8000,    /* after this, a stranger's entry means that the room is in two parts */
    FIRST_ANSWER_MS = 8000,    /* a slow name server takes five seconds */
    LOST_MS = 20000,
    EMPTY_MS = 10000, /* the host may have started a moment ago */
    LONGEST_LOOK_MS = 19000,
};

struct ph_dht_meeting {
    ph_room *room;
    ph_dht *dht;
    ph_record_view view;
    ph_map knockings;
    uint64_t started_ms, eager_until_ms;
    bool was_hosting, was_online;
    ph_error failure; /* of the last try that was answered */
};

static void send_query(void *context, const ph_addr *to, ph_bytes datagram, bool is_first) {
    const ph_dht_meeting *meeting = context;
    ph_endpoint_send_to_dht(meeting->room->endpoint, to, datagram, is_first);
}

static void on_read(void *context, ph_bytes value) {
    ph_dht_meeting *meeting = context;
    ph_dht_record *record = ph_alloc(sizeof *record);
    if (ph_dht_record_open(record, value, meeting->room->keys.record))
        ph_record_view_read(&meeting->view, record, uv_now(meeting->room->loop));
    free(record);
}

static bool rewrite(void *context, ph_bytes held, ph_buf *out) {
    const ph_dht_meeting *meeting = context;
    const ph_room *room = meeting->room;
    ph_dht_record *records = ph_alloc(2 * sizeof *records);
    ph_dht_record_open(&records[0], held, room->keys.record);
    bool changes = ph_record_view_rewrite(&meeting->view, &records[0], &records[1], uv_now(room->loop));
    if (changes) {
        ph_dht_record_seal(ph_buf_reserve(out, PH_DHT_RECORD_BYTES), &records[1], room->keys.record);
        out->len += PH_DHT_RECORD_BYTES;
    }
    free(records);
    return changes;
}

static ph_dht_entry own_entry(const ph_dht_meeting *meeting) {
    const ph_room *room = meeting->room;
    ph_dht_outside outside = ph_dht_describe(meeting->dht).outside;
    ph_dht_entry entry = {.node = room->config.self->id,
                          .hosts = room->hosting,
                          .port_varies = outside.port_varies,
                          .outside = outside.address};
    entry.address_count = ph_endpoint_addresses(room->endpoint, entry.addresses, PH_DHT_MAX_ADDRESSES);
    return entry;
}

/* How long a new entry is left to others. */
static uint64_t first_wait_ms(const ph_dht_meeting *meeting, const ph_dht_entry *entry) {
    if (entry->hosts || meeting->room->hosting)
        return 0;
    if (ph_room_next(meeting->room, NULL))
        return INTRODUCTION_MS;
    for (size_t i = 0; i < meeting->view.count; i++)
        if (meeting->view.others[i].entry.hosts)
            return HOST_GOES_FIRST_MS;
    return 0;
}

static void add_knocking(ph_dht_meeting *meeting, const ph_node_id *node, uint64_t due_ms) {
    if (!ph_map_get(&meeting->knockings, node))
        ph_map_add(
            &meeting->knockings,
            ph_memdup(&(ph_knocking){.room = meeting->room, .node = *node, .due_ms = due_ms}, sizeof(ph_knocking)));
}

static const ph_dht_entry *fresh_entry(const ph_dht_meeting *meeting, const ph_node_id *node) {
    const ph_seen_entry *seen = ph_record_view_find(&meeting->view, node);
    return seen && uv_now(meeting->room->loop) - seen->changed_ms < PH_RECORD_STALE_MS ? &seen->entry : NULL;
}

/* One for each entry and each member. */
static void match_knockings(ph_dht_meeting *meeting, uint64_t now_ms) {
    ph_knocking *knocking;
    for (size_t cursor = 0; (knocking = ph_map_next(&meeting->knockings, &cursor));) {
        if (fresh_entry(meeting, &knocking->node) || ph_room_find(meeting->room, &knocking->node))
            continue;
        ph_knocking_stop(knocking);
        free(ph_map_remove(&meeting->knockings, &knocking->node));
        cursor--;
    }
    for (const ph_seen_entry *seen = meeting->view.others; seen < meeting->view.others + meeting->view.count; seen++)
        if (now_ms - seen->changed_ms < PH_RECORD_STALE_MS)
            add_knocking(meeting, &seen->entry.node, now_ms + first_wait_ms(meeting, &seen->entry));
    for (const ph_member *member = NULL; (member = ph_room_next(meeting->room, member));)
        add_knocking(meeting, &member->id, now_ms);
}

static void tell_failure(ph_dht_meeting *meeting, const ph_knocking *knocking) {
    const ph_room *room = meeting->room;
    const ph_dht_entry *theirs = fresh_entry(meeting, &knocking->node);
    const char *who = theirs && theirs->hosts ? "the host" : "a friend who has the code";
    ph_knocking_explain(knocking, who, &meeting->failure);
    if (room->state == PH_ROOM_INSIDE || room->config.create)
        ph_emit_notice(room->config.events, "no_path", "%s", meeting->failure.message);
}

/* Adds our knocks to the entry: if there are too many, those that are answered. */
static void knock(ph_dht_meeting *meeting, ph_dht_entry *own, bool starts_anew, uint64_t now_ms) {
    ph_knocking *knocking;
    for (size_t cursor = 0; (knocking = ph_map_next(&meeting->knockings, &cursor));) {
        if (starts_anew)
            knocking->due_ms = knocking->rest_ms = 0;
        if (ph_knocking_tend(knocking, own, fresh_entry(meeting, &knocking->node)))
            tell_failure(meeting, knocking);
        if (knocking->state != PH_KNOCKING_RESTING)
            meeting->eager_until_ms = PH_MAX(meeting->eager_until_ms, now_ms + KNOCK_EAGER_MS);
    }
    for (int state = PH_KNOCKING_ANSWERED; state > PH_KNOCKING_RESTING; state--)
        for (size_t cursor = 0; (knocking = ph_map_next(&meeting->knockings, &cursor));)
            if ((int)knocking->state == state && now_ms >= knocking->publish_ms && own->knock_count < PH_DHT_MAX_KNOCKS)
                own->knocks[own->knock_count++] = knocking->knock;
}

/* Those whom a newcomer can reach most easily are listed first, and then the lowest ids. */
static bool should_be_listed(const ph_dht_meeting *meeting, const ph_dht_entry *own) {
    size_t ahead = 0;
    for (const ph_member *member = NULL; (member = ph_room_next(meeting->room, member));) {
        const ph_dht_entry *theirs = fresh_entry(meeting, &member->id);
        if (theirs && !theirs->hosts)
            ahead += theirs->port_varies != own->port_varies ? own->port_varies
                                                             : ph_node_id_compare(&member->id, &own->node) < 0;
    }
    return own->hosts || own->knock_count || ahead < LISTED_MEMBERS;
}

static void update(void *context) {
    ph_dht_meeting *meeting = context;
    ph_room *room = meeting->room;
    uint64_t now_ms = uv_now(room->loop);
    ph_dht_entry own = own_entry(meeting);
    const ph_addr *was_at = &meeting->view.own.outside;
    bool has_moved = ph_addr_is_set(was_at) && !ph_addr_same_ip(was_at, &own.outside);
    bool is_back = ph_room_is_online(room) && !meeting->was_online && room->state == PH_ROOM_INSIDE;
    meeting->was_online = ph_room_is_online(room);
    match_knockings(meeting, now_ms);
    knock(meeting, &own, has_moved || is_back, now_ms);

    meeting->view.own_note = room->own_note;
    if (ph_record_view_set_own(&meeting->view, should_be_listed(meeting, &own) ? &own : NULL, now_ms))
        ph_dht_hurry(meeting->dht);
    if (room->state == PH_ROOM_LOOKING)
        meeting->eager_until_ms = PH_MAX(meeting->eager_until_ms, now_ms + KNOCK_EAGER_MS);
    if (room->hosting && !meeting->was_hosting)
        meeting->eager_until_ms = now_ms + HOST_EAGER_MS;
    meeting->was_hosting = room->hosting;
    ph_dht_set_eager(meeting->dht, now_ms < meeting->eager_until_ms);
}

void ph_dht_meeting_tend(ph_dht_meeting *meeting) {
    ph_room *room = meeting->room;
    update(meeting);
    const ph_version_note *read = &meeting->view.read_note;
    if (ph_version_note_outranks(read, &room->newest_note))
        room->newest_note = *read;
}

static void on_datagram(void *context, const ph_addr *from, ph_bytes datagram) {
    ph_dht_receive(((ph_dht_meeting *)context)->dht, from, datagram);
}

static size_t witnesses(void *context, ph_addr *out, size_t most) {
    return ph_dht_witnesses(((ph_dht_meeting *)context)->dht, out, most);
}

static void on_moved(void *context) {
    ph_dht_hurry(((ph_dht_meeting *)context)->dht);
}

ph_dht_meeting *ph_dht_meeting_new(ph_room *room) {
    static const ph_dht_calls calls = {send_query, on_read, rewrite};
    static const ph_endpoint_dht on_endpoint = {on_datagram, witnesses, on_moved};
    ph_dht_meeting *meeting = ph_alloc(sizeof *meeting);
    meeting->room = room;
    meeting->view.own = (ph_dht_entry){.node = room->config.self->id, .stamp = ph_unix_ms()};
    meeting->knockings = PH_MAP(ph_knocking, node);
    meeting->started_ms = uv_now(room->loop);
    ph_dht_config dht = {.contacts = room->config.paths.dht,
                         .keypair = &room->keys.dht,
                         .calls = &calls,
                         .answered = update,
                         .context = meeting};
    meeting->dht = ph_dht_new(room->loop, &dht);
    ph_endpoint_set_dht(room->endpoint, &on_endpoint, meeting);
    return meeting;
}

void ph_dht_meeting_close(ph_dht_meeting *meeting) {
    if (!meeting)
        return;
    ph_knocking *knocking;
    for (size_t cursor = 0; (knocking = ph_map_next(&meeting->knockings, &cursor));)
        ph_knocking_stop(knocking);
    ph_map_free_all(&meeting->knockings);
    meeting->view.own_note = meeting->room->own_note;
    ph_record_view_set_own(&meeting->view, NULL, uv_now(meeting->room->loop));
    ph_dht_close(meeting->dht);
    ph_endpoint_set_dht(meeting->room->endpoint, NULL, NULL);
    free(meeting);
}

ph_dht_reach ph_dht_meeting_reach(const ph_dht_meeting *meeting) {
    ph_dht_status status = ph_dht_describe(meeting->dht);
    uint64_t now_ms = uv_now(meeting->room->loop);
    if (status.answered_ms ? now_ms - status.answered_ms >= LOST_MS : now_ms - meeting->started_ms >= FIRST_ANSWER_MS)
        return PH_DHT_UNREACHABLE;
    if (status.has_read && status.has_written)
        return PH_DHT_REACHED;
    return now_ms - meeting->started_ms >= LONGEST_LOOK_MS && !status.has_written ? PH_DHT_UNREACHABLE : PH_DHT_LOOKING;
}

uint64_t ph_dht_meeting_heard_ms(const ph_dht_meeting *meeting) {
    ph_dht_status status = ph_dht_describe(meeting->dht);
    return status.has_read ? status.answered_ms : 0;
}

int ph_dht_meeting_verdict(const ph_dht_meeting *meeting, ph_error *error) {
    const char *room_id = meeting->room->config.invite.code.room_id;
    uint64_t spent_ms = uv_now(meeting->room->loop) - meeting->started_ms;
    ph_dht_reach reach = ph_dht_meeting_reach(meeting);
    if (reach == PH_DHT_UNREACHABLE)
        return ph_fail_because(
            error, PH_ERR_NO_SUCH_ROOM, "no_dht",
            "Nobody on this network has the room %s, and it cannot be looked for on the internet: no "
            "node of the DHT answers. You may be offline, or this network may block UDP.",
            room_id);
    const ph_knocking *knocking, *answered = NULL;
    bool is_trying = reach == PH_DHT_LOOKING || spent_ms < EMPTY_MS;
    for (size_t cursor = 0; (knocking = ph_map_next(&meeting->knockings, &cursor));) {
        is_trying |= knocking->state != PH_KNOCKING_RESTING;
        answered = knocking->state == PH_KNOCKING_ANSWERED ? knocking : answered;
    }
    if (is_trying && spent_ms < LONGEST_LOOK_MS)
        return 0;
    if (answered)
        return ph_knocking_explain(answered, "your friend", error);
    if (meeting->failure.code) {
        *error = meeting->failure;
        return error->code;
    }
    if (meeting->view.count)
        return ph_fail(error, PH_ERR_NO_SUCH_ROOM,
                       "The code is right, but nobody in the room %s answers. Check that your friend is still hosting.",
                       room_id);
    return ph_fail(error, PH_ERR_NO_SUCH_ROOM,
                   "There is no room %s, on this network or on the internet. Check the code, and that your friend is "
                   "hosting and has been told that friends anywhere can join.",
                   room_id);
}
