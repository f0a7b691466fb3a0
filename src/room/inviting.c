/* Tells a host the invite, and who can join with it. */
#include "room/internal.h"

typedef struct {
    const char *reach, *cause, *text;
} reach_words;

static void tell_reach(ph_room *room) {
    static const reach_words
        anywhere = {"dht", NULL, "Friends anywhere can join with this code."},
        lan = {"lan", "no_dht",
               "For now only people on your own network can join: no node of the DHT answers, through which friends "
               "elsewhere find you. You may be offline, or this network may block UDP. Still trying."},
        machine = {"machine", NULL,
                   "This machine is on no network, so for now only its own users can join. The code stays the same."};
    const reach_words *now;
    ph_addr address;
    ph_dht_reach reach = ph_dht_meeting_reach(room->meeting);
    if (!ph_endpoint_addresses(room->endpoint, &address, 1))
        now = &machine;
    else if (reach != PH_DHT_LOOKING)
        now = reach == PH_DHT_REACHED ? &anywhere : &lan;
    else
        return;
    if (room->told_reach == now->reach)
        return;
    room->told_reach = now->reach;
    ph_emit(room->config.events, "notice",
            json_pack("{ss ss ss*}", "reason", "reach", "reach", now->reach, "cause", now->cause), "%s", now->text);
}

void ph_inviting_tend(ph_room *room) {
    bool has_server = *room->config.invite.server && (room->reachable || room->server_kind == PH_SERVER_LASTING);
    if (!room->hosting || !(has_server || room->meeting))
        return;
    char invite[PH_INVITE_TEXT_BYTES], code[PH_INVITE_TEXT_BYTES];
    ph_invite_text(invite, &room->config.invite);
    ph_code_text(code, &room->config.invite.code);
    if (strcmp(invite, room->told_invite) != 0) {
        memcpy(room->told_invite, invite, sizeof invite);
        ph_emit(room->config.events, "hosting", json_pack("{ss ss}", "invite", invite, "code", code),
                "You are hosting.");
        if (has_server && room->own_server)
            ph_embedded_server_tell_reach(room->own_server, room->config.events);
    }
    if (room->meeting)
        tell_reach(room);
}
