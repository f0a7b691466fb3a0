/* Members tell each other whom they reach. That introduces a newcomer to the rest, and shows who can relay for whom. */
#include "room/internal.h"

enum {
    RELAYS_PER_MEMBER = 2, /* the nearest, and one to fall back on */
    TRY_FOR_MS = 3000,     /* after the last member who reached it has stopped saying so */
    RTT_NEWS_MS = 10,
    /* In a crowd, news gathers for this long for each member, so that each sends ten lists a second at most. */
    CROWD_GATHER_MS = 100,
};

static void send_neighbours(ph_member *to) {
    ph_buf message = {0};
    ph_neighbours_put(&message, &to->room->told);
    ph_link_send(to->link, PH_LANE_ROOM, ph_buf_bytes(&message));
    ph_buf_free(&message);
}

/* A member through whom packets can go now. */
static bool is_neighbour(const ph_member *member, ph_path_info *path) {
    if (!ph_member_has_joined(member) || !member->neighbours || member->expelled)
        return false;
    *path = ph_path_describe(ph_link_path(member->link));
    return path->works && !path->relay;
}

static bool differs(const ph_neighbour *now, const ph_neighbour *told) {
    return !ph_node_id_equal(&now->id, &told->id) || now->by_server != told->by_server ||
           abs(now->rtt_ms - told->rtt_ms) > RTT_NEWS_MS + told->rtt_ms / 2;
}

static void review_neighbours(ph_room *room) {
    ph_neighbours now = {0};
    ph_path_info path;
    ph_member *member;
    TAILQ_FOREACH (member, &room->members, entry)
        if (now.count < PH_COUNT(now.items) && is_neighbour(member, &path))
            now.items[now.count++] =
                (ph_neighbour){member->id, (uint16_t)PH_MIN(path.rtt_ms, UINT16_MAX), path.kind == PH_PATH_RELAYED};
    bool is_news = now.count != room->told.count;
    for (size_t i = 0; !is_news && i < now.count; i++)
        is_news = differs(&now.items[i], &room->told.items[i]);
    if (!is_news)
        return;
    room->told = now;
    room->neighbours_changed = true;
    if (!room->tell_due_ms)
        room->tell_due_ms = uv_now(room->loop) + (now.count < PH_ROOM_CROWD ? 0 : now.count * CROWD_GATHER_MS);
}

static void tell_neighbours(ph_room *room) {
    ph_member *member;
    if (!room->tell_due_ms || uv_now(room->loop) < room->tell_due_ms)
        return;
    room->tell_due_ms = 0;
    TAILQ_FOREACH (member, &room->members, entry)
        if (ph_member_has_joined(member) && member->neighbours)
            send_neighbours(member);
}

void ph_introductions_greet(ph_member *member) {
    send_neighbours(member);
}

void ph_introductions_take(ph_member *from, ph_bytes message) {
    ph_neighbours theirs;
    if (!ph_neighbours_parse(message, &theirs))
        return;
    if (!from->neighbours) {
        from->neighbours = ph_alloc(sizeof theirs);
        ph_path_allow_relaying(ph_link_path(from->link));
    }
    *from->neighbours = theirs;
    from->room->neighbours_changed = true;
    ph_room_stir(from->room);
}

static const ph_neighbour *find(const ph_neighbours *neighbours, const ph_node_id *id) {
    for (size_t i = 0; i < neighbours->count; i++)
        if (ph_node_id_equal(&neighbours->items[i].id, id))
            return &neighbours->items[i];
    return NULL;
}

/* The shortest ways round. With a seat the server is nearer than any member who is reached through it. */
static void choose_relays(ph_member *to) {
    uint32_t relays[RELAYS_PER_MEMBER + 1];
    double rtts[RELAYS_PER_MEMBER + 1];
    size_t count = 0;
    ph_path_info path;
    const ph_member *through;
    to->is_neighbour_of_one = false;
    TAILQ_FOREACH (through, &to->room->members, entry) {
        const ph_neighbour *far_leg = is_neighbour(through, &path) ? find(through->neighbours, &to->id) : NULL;
        to->is_neighbour_of_one |= far_leg != NULL;
        if (!far_leg || (to->seat >= 0 && (far_leg->by_server || path.kind == PH_PATH_RELAYED)))
            continue;
        size_t at = count;
        for (; at && rtts[at - 1] > path.rtt_ms + far_leg->rtt_ms; at--) {
            relays[at] = relays[at - 1];
            rtts[at] = rtts[at - 1];
        }
        relays[at] = ph_short_node(&through->id);
        rtts[at] = path.rtt_ms + far_leg->rtt_ms;
        count = PH_MIN(count + 1, RELAYS_PER_MEMBER);
    }
    if (to->link)
        ph_path_set_relays(ph_link_path(to->link), relays, count);
}

void ph_introductions_tend(ph_room *room) {
    review_neighbours(room);
    tell_neighbours(room);
    if (!room->neighbours_changed)
        return;
    ph_path_info path;
    ph_member *member;
    TAILQ_FOREACH (member, &room->members, entry)
        for (size_t i = 0; is_neighbour(member, &path) && i < member->neighbours->count; i++)
            ph_members_introduce(room, &member->neighbours->items[i].id, TRY_FOR_MS);
    room->neighbours_changed = false;
    TAILQ_FOREACH (member, &room->members, entry)
        choose_relays(member);
}
