/* Who is there, and whether it is we who are cut off. A server says both. Without one, a member is gone once it has
 * been silent for long while something else showed that our own network works. */
#include "base/log.h"
#include "os/interfaces.h"
#include "room/internal.h"

enum { WITNESS_MS = 5000 }; /* three of an idle member's visits to the DHT */

static bool is_quiet(const ph_member *member) {
    return ph_member_has_joined(member) && ph_link_describe(member->link).silent_ms >= PH_MEMBER_QUIET_MS;
}

static ph_addr last_address(const ph_member *member) {
    return ph_path_describe(ph_link_path(member->link)).remote;
}

/* The address is in our own home, and we are still connected to that. */
static bool is_on_our_network(const ph_addr *address) {
    if (!ph_addr_is_set(address))
        return false;
    ph_addr own = ph_interfaces_source(address);
    ph_addr our_home = ph_addr_subscriber(&own), its_home = ph_addr_subscriber(address);
    return ph_addr_is_set(&own) && ph_interfaces_have(&own) &&
           (!ph_addr_is_public(address) || ph_addr_equal(&our_home, &its_home));
}

bool ph_presence_misses_somebody(const ph_room *room) {
    const ph_member *member;
    TAILQ_FOREACH (member, &room->members, entry)
        if (is_quiet(member))
            return true;
    return room->needs_witness;
}

/* With no way to the internet, the only witness is our own interface, and that speaks only for the LAN. */
static bool misses_only_neighbours(const ph_room *room) {
    const ph_member *member;
    TAILQ_FOREACH (member, &room->members, entry) {
        ph_addr address = is_quiet(member) ? last_address(member) : (ph_addr){0};
        if (is_quiet(member) && !is_on_our_network(&address))
            return false;
    }
    return !room->needs_witness || is_on_our_network(&room->lost_at);
}

static bool judge_online(const ph_room *room) {
    if (room->server_kind == PH_SERVER_NAMED || room->server_kind == PH_SERVER_LASTING)
        return room->reachable;
    if (room->reachable && room->server_kind == PH_SERVER_OF_MEMBER)
        return true;
    if (!ph_presence_misses_somebody(room))
        return true;
    uint64_t heard_ms = room->meeting ? ph_dht_meeting_heard_ms(room->meeting) : 0;
    return heard_ms ? uv_now(room->loop) - heard_ms < WITNESS_MS : misses_only_neighbours(room);
}

void ph_presence_tend(ph_room *room) {
    bool online = judge_online(room);
    if (online != ph_room_is_online(room)) {
        ph_log("we are %s", online ? "online" : "perhaps cut off, so the others' silence counts for nothing");
        room->online_since_ms = online ? uv_now(room->loop) : PH_NEVER;
    }
    room->needs_witness &= !online;
}

void ph_presence_on_lost(const ph_member *member) {
    if (ph_room_is_online(member->room))
        return;
    member->room->needs_witness = true;
    member->room->lost_at = last_address(member);
}

bool ph_room_is_online(const ph_room *room) {
    return room->online_since_ms != PH_NEVER;
}

ph_presence ph_presence_of(const ph_member *member) {
    const ph_room *room = member->room;
    uint64_t now_ms = uv_now(room->loop);
    if (!ph_room_is_online(room))
        return PH_PRESENCE_UNKNOWN;
    if (room->reachable && member->seat >= 0)
        return PH_PRESENCE_HERE;
    /* Our own server cannot tell a member's outage from ours. */
    bool by_server = room->server_kind != PH_SERVER_OWN || member->absence == PH_PRESENCE_CLOSED;
    if (room->reachable && member->had_seat && by_server) {
        bool overdue = now_ms - member->unseated_ms >= PH_ROOM_SILENCE_MS;
        return member->absence == PH_PRESENCE_UNKNOWN && overdue ? PH_PRESENCE_SILENT : member->absence;
    }
    uint64_t unseen_ms = now_ms - PH_MAX(room->online_since_ms, member->alive_ms);
    return PH_MIN(unseen_ms, ph_link_describe(member->link).silent_ms) >= PH_ROOM_SILENCE_MS ? PH_PRESENCE_SILENT
                                                                                             : PH_PRESENCE_HERE;
}

static bool is_expected(const ph_member *member) {
    if (ph_member_has_joined(member))
        return ph_presence_of(member) == PH_PRESENCE_HERE;
    if (member->room->reachable && member->seat >= 0) /* one that either side has banned is never tried again */
        return member->link || ph_timer_is_set(member->timer);
    return member->link && (member->is_neighbour_of_one || uv_now(member->room->loop) < member->expected_until_ms);
}

size_t ph_room_expected(const ph_room *room) {
    size_t count = 0;
    const ph_member *member;
    TAILQ_FOREACH (member, &room->members, entry)
        count += is_expected(member);
    return count;
}
