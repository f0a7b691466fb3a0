/* Finding the room, and being found: at a server, on the LAN or through the DHT; and when the first look is over. */
#include "base/log.h"
#include "dht/dht.h"
#include "room/internal.h"

enum {
    /* Later searches join two halves of a room that began apart, and find a member whose address has changed. */
    SEARCH_EVERY_MS = 15000,
    SEARCH_FOR_MISSING_MS = 2000,
    TELL_LOOK_MS = 3000, /* most joins are over by then */
    LAN_LINK_MS = 3000,  /* many times what a link on a LAN takes; a firewall may let only the search through */
};

/* The invite names a server, and that is where newcomers go. */
static bool meets_at_server(const ph_room *room) {
    return room->reachable && *room->config.invite.server;
}

static void meet(void *context, const ph_node_id *node, const ph_addr *address) {
    ph_room *room = context;
    ph_member *member = ph_members_introduce(room, node, LAN_LINK_MS);
    if (!member || !member->link)
        return;
    member->expected_until_ms = uv_now(room->loop) + LAN_LINK_MS;
    ph_path_try(ph_link_path(member->link), address);
}

static ph_lan_card own_card(const ph_room *room) {
    return (ph_lan_card){room->config.self->id, room->config.paths.relay_only ? 0 : ph_endpoint_port(room->endpoint)};
}

static void tell_place(void *context, char server[PH_SERVER_BYTES], ph_lan_card *card) {
    const ph_room *room = context;
    if (room->reachable && (room->own_server || !room->config.paths.relay_only))
        memcpy(server, room->server, PH_SERVER_BYTES);
    if (!meets_at_server(room))
        *card = own_card(room);
}

static void on_searched(void *context, const char *server, const ph_error *error) {
    ph_room *room = context;
    if (room->state == PH_ROOM_LOOKING && server && !room->reachable)
        ph_server_seat_take(room, PH_SERVER_NAMED, server);
    else if (error)
        room->lan_error = *error;
    ph_lan_search_close(room->search);
    room->search = NULL;
    ph_room_stir(room);
}

static void search_lan(ph_room *room) {
    ph_lan_search_config search = {.room_id = room->config.invite.code.room_id,
                                   .keys = &room->keys,
                                   .card = own_card(room),
                                   .brief = room->state != PH_ROOM_LOOKING,
                                   .met = meet,
                                   .done = on_searched,
                                   .context = room};
    room->searched_ms = uv_now(room->loop);
    room->search = ph_lan_search_new(room->loop, &search);
}

static void on_own_address(void *context) {
    ph_room *room = context;
    if (!room->meeting)
        ph_embedded_server_name(room->own_server, room->config.invite.server);
    ph_room_stir(room);
}

/* Beside the DHT it only serves those who know its address anyway, so the router is not asked to open its port. */
static int run_own_server(ph_room *room, ph_error *error) {
    int status = ph_embedded_server_new(room->loop, &room->keys, room->config.own_server_port,
                                        room->config.paths.port_mapping && !room->meeting, on_own_address, room,
                                        &room->own_server, error);
    if (status)
        return status;
    char local[PH_SERVER_BYTES];
    ph_embedded_server_local(room->own_server, local);
    *room->config.invite.server = '\0';
    ph_server_seat_take(room, PH_SERVER_OWN, local);
    return 0;
}

static void enter(ph_room *room) {
    ph_error error;
    if (room->server_kind == PH_SERVER_ASKED)
        ph_server_seat_take(room, PH_SERVER_NONE, "");
    if (room->config.hosts && room->server_kind == PH_SERVER_NONE && run_own_server(room, &error)) {
        ph_room_fail(room, &error);
        return;
    }
    if (!room->config.hosts && room->meeting && ph_dht_meeting_reach(room->meeting) == PH_DHT_UNREACHABLE &&
        !ph_room_next(room, NULL))
        ph_emit_notice(
            room->config.events, "no_dht",
            "Friends elsewhere cannot be looked for: no node of the DHT answers. You may be offline, or this "
            "network may block UDP. Still trying.");
    ph_log("the first look is over, with %zu others expected", ph_room_expected(room));
    room->state = PH_ROOM_INSIDE;
    PH_ROOM_NOTIFY(room, entered);
}

static bool has_met_somebody(const ph_room *room) {
    const ph_member *member;
    TAILQ_FOREACH (member, &room->members, entry)
        if (member->state == PH_MEMBER_NAMED)
            return true;
    return false;
}

/* Whether the DHT may still turn somebody up; if not, *error may say why. */
static bool waits_for_dht(ph_room *room, ph_error *error) {
    ph_addr address;
    if (!room->meeting || !ph_endpoint_addresses(room->endpoint, &address, 1) || error->code == PH_ERR_WRONG_CODE)
        return false;
    if (room->config.create) /* a host serves the LAN at once; those whom it has read of by now are expected */
        return !room->config.hosts && ph_dht_meeting_reach(room->meeting) == PH_DHT_LOOKING;
    ph_error verdict;
    if (!ph_dht_meeting_verdict(room->meeting, &verdict))
        return true;
    if (!room->server_error.code || verdict.code != PH_ERR_NO_SUCH_ROOM)
        *error = verdict;
    return false;
}

static void look(ph_room *room) {
    const ph_room_config *config = &room->config;
    if (room->server_kind == PH_SERVER_NAMED)
        return;
    if (room->reachable || has_met_somebody(room) || (!room->client && config->create && !config->look_first)) {
        enter(room);
        return;
    }
    if (!room->look_told && uv_now(room->loop) - room->look_started_ms >= TELL_LOOK_MS) {
        room->look_told = true;
        ph_emit_notice(config->events, "looking", "Looking for the others. This can take up to 20 seconds.");
    }
    bool server_knows_better = room->server_error.code && room->lan_error.code != PH_ERR_WRONG_CODE;
    ph_error error = server_knows_better ? room->server_error : room->lan_error;
    if (room->search || room->client || waits_for_dht(room, &error))
        return;
    if (error.code != PH_ERR_TIMED_OUT && ph_room_expected(room))
        return;
    if (config->create)
        enter(room);
    else
        ph_room_fail(room, &error);
}

void ph_finder_start(ph_room *room) {
    const ph_room_config *config = &room->config;
    ph_lan_answer_config answer = {
        .room_id = config->invite.code.room_id, .keys = &room->keys, .place = tell_place, .met = meet, .context = room};
    room->answer = ph_lan_answer_new(room->loop, &answer);
    room->look_started_ms = uv_now(room->loop);
    if (*config->invite.server) {
        ph_server_seat_take(room, PH_SERVER_NAMED, config->invite.server);
        return;
    }
    /* A forwarded port goes into the invite, and the DHT's nodes would see the address that `relay_only` hides. */
    if (!config->own_server_port && !config->paths.relay_only && !ph_dht_is_off(config->paths.dht))
        room->meeting = ph_dht_meeting_new(room);
    if (!config->create || config->look_first) {
        search_lan(room);
        if (room->home_server)
            ph_server_seat_take(room, PH_SERVER_ASKED, room->home_server);
    }
}

void ph_finder_tend(ph_room *room) {
    if (room->state == PH_ROOM_LOOKING)
        look(room);
    if (room->state != PH_ROOM_INSIDE)
        return;
    /* A server that was inside a member has gone with it, so the next host runs one. */
    bool lacks_server =
        room->server_kind == PH_SERVER_NONE || (room->server_kind == PH_SERVER_OF_MEMBER && room->lost_ms);
    ph_error error;
    if (room->hosting && lacks_server && run_own_server(room, &error))
        ph_log("cannot run a server: %s", error.message);
    uint64_t gap_ms = ph_presence_misses_somebody(room) ? SEARCH_FOR_MISSING_MS : SEARCH_EVERY_MS;
    bool has_other_way = room->server_kind == PH_SERVER_LASTING || (meets_at_server(room) && !room->own_server);
    if (!room->search && !has_other_way && !room->config.paths.relay_only &&
        (!room->searched_ms || uv_now(room->loop) - room->searched_ms >= gap_ms))
        search_lan(room);
}

void ph_finder_close(ph_room *room) {
    ph_lan_search_close(room->search);
    ph_lan_answer_close(room->answer);
    ph_embedded_server_close(room->own_server);
}
