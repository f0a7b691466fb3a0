/* A room's place on a server: who arrives and departs there, and its relay. */
#include "directory/server_name.h"
#include "room/internal.h"

#include <stdio.h>

enum { TELL_LOSS_MS = 3000 }; /* a quicker return of the server is not worth a word */

static void unseat_all(ph_room *room) {
    ph_member *member;
    TAILQ_FOREACH (member, &room->members, entry)
        if (member->seat >= 0)
            ph_members_unseat(member, PH_PRESENCE_UNKNOWN);
}

/* A member's server has a single port, and no name. */
static bool is_inside_a_member(const char *server, const ph_room_entry *entry) {
    ph_server_name name;
    ph_addr address;
    return !entry->second_probe_port && ph_server_name_split(&name, server) && !*name.scheme &&
           ph_addr_parse(&address, name.host, 0);
}

static void on_entered(void *context, const ph_room_entry *entry) {
    ph_room *room = context;
    unseat_all(room);
    if (room->server_kind != PH_SERVER_OWN) {
        room->server_kind = is_inside_a_member(room->server, entry) ? PH_SERVER_OF_MEMBER : PH_SERVER_LASTING;
        memcpy(room->config.invite.server, room->server, sizeof room->server);
        ph_dht_meeting_close(room->meeting);
        room->meeting = NULL;
    }
    ph_endpoint_set_server(room->endpoint, entry);
    if (room->loss_told)
        ph_emit_notice(room->config.events, "server_back", "The server is back.");
    room->loss_told = false;
    room->lost_ms = 0;
}

static void on_arrived(void *context, const ph_node_id *node, uint16_t seat) {
    ph_members_seat(context, node, seat);
}

static void on_listed(void *context) {
    ph_room *room = context;
    room->reachable = true;
    ph_presence_tend(room);
    ph_room_stir(room);
}

static void on_departed(void *context, const ph_node_id *node, ph_departure how) {
    ph_member *member = ph_members_find(context, node);
    if (member)
        ph_members_depart(member, how == PH_DEPARTURE_CLOSED ? PH_PRESENCE_CLOSED : PH_PRESENCE_SILENT);
}

static void on_lost(void *context) {
    ph_room *room = context;
    room->reachable = false;
    room->lost_ms = uv_now(room->loop);
    ph_presence_tend(room);
    ph_room_stir(room);
}

static void on_failed(void *context, const ph_error *error) {
    ph_room *room = context;
    if (room->server_kind != PH_SERVER_ASKED) {
        ph_room_fail(room, error);
        return;
    }
    room->server_error = *error;
    ph_server_seat_take(room, PH_SERVER_NONE, "");
    ph_room_stir(room);
}

static void on_packet(void *context, uint16_t seat PH_UNUSED, ph_bytes payload) {
    const ph_room *room = context;
    ph_endpoint_receive(room->endpoint, payload);
}

void ph_server_seat_take(ph_room *room, ph_room_server_kind kind, const char *server) {
    static const ph_room_client_callbacks callbacks = {.entered = on_entered,
                                                       .arrived = on_arrived,
                                                       .listed = on_listed,
                                                       .departed = on_departed,
                                                       .lost = on_lost,
                                                       .failed = on_failed,
                                                       .packet = on_packet};
    const ph_room_config *config = &room->config;
    ph_room_client_close(room->client);
    room->client = NULL;
    unseat_all(room);
    ph_member *member;
    TAILQ_FOREACH (member, &room->members, entry)
        member->had_seat = false;
    ph_endpoint_set_server(room->endpoint, NULL);
    snprintf(room->server, sizeof room->server, "%s", server);
    room->server_kind = kind;
    room->reachable = room->loss_told = false;
    room->lost_ms = 0;
    if (kind == PH_SERVER_NONE)
        return;
    bool is_ours = kind == PH_SERVER_OWN, is_named = kind == PH_SERVER_NAMED;
    room->client = ph_room_client_new(room->loop,
                                      &(ph_room_client_config){.server = room->server,
                                                               .room_id = config->invite.code.room_id,
                                                               .room_key = &room->keys.room,
                                                               .node_key = &config->self->keypair,
                                                               .node = config->self->id,
                                                               .create = is_ours || (is_named && config->create),
                                                               .patient = is_ours || (is_named && config->patient),
                                                               .password = room->password},
                                      &callbacks, room);
}

void ph_server_seat_tend(ph_room *room) {
    if (!room->lost_ms || room->loss_told || uv_now(room->loop) - room->lost_ms < TELL_LOSS_MS)
        return;
    room->loss_told = true;
    ph_emit_notice(room->config.events, "server_lost",
                   "Lost the server %s, and trying again. Direct connections go on; nobody new can join through it "
                   "meanwhile.",
                   room->server);
}

static void relay_send(void *context, uint16_t seat, ph_bytes bytes, size_t segment_bytes) {
    const ph_room *room = context;
    if (room->client)
        ph_room_client_relay(room->client, seat, bytes, segment_bytes);
}

static void relay_by_udp(void *context, bool udp) {
    const ph_room *room = context;
    if (room->client)
        ph_room_client_receive_by_udp(room->client, udp);
}

static void relay_check(void *context) {
    const ph_room *room = context;
    if (room->client)
        ph_room_client_check(room->client);
}

const ph_relay_carrier ph_server_seat_carrier = {relay_send, relay_by_udp, relay_check};

bool ph_room_server_reachable(const ph_room *room) {
    return room->reachable || (room->state == PH_ROOM_INSIDE && room->server_kind == PH_SERVER_NONE);
}

const char *ph_room_lasting_server(const ph_room *room) {
    return room->server_kind == PH_SERVER_LASTING ? room->server : NULL;
}

bool ph_room_server_is_member(const ph_room *room) {
    return room->server_kind == PH_SERVER_OF_MEMBER || room->server_kind == PH_SERVER_OWN;
}
