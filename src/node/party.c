#include "node/party.h"

#include "node/founding.h"
#include "os/timer.h"

#include <stdio.h>

struct ph_party {
    ph_party_config config;
    uint8_t seed[PH_FOUNDER_SEED_BYTES];
    ph_venue *venue;
    ph_room *room;
    ph_play *play;
    ph_timer *end;
    ph_error error;
};

static void on_end(void *context) {
    ph_party *party = context;
    ph_venue_close(party->venue);
    ph_timer_close(party->end);
    party->config.ended(party->config.context, party->error.code ? &party->error : NULL);
    free(party);
}

void ph_party_stop(ph_party *party) {
    ph_timer_after(party->end, 0);
}

static void on_failed(void *context, const ph_error *error) {
    ph_party *party = context;
    party->error = *error;
    ph_party_stop(party);
}

static void on_opened(void *context, ph_room *room, ph_play *play) {
    ph_party *party = context;
    party->room = room;
    party->play = play;
}

static void on_closing(void *context) {
    on_opened(context, NULL, NULL);
}

static void on_invitable(void *context) {
    ph_party *party = context;
    if (!party->config.hosts)
        return;
    ph_play_host(party->play, &party->config.shares, party->seed, NULL);
    ph_venue_tell_invite(party->venue);
}

int ph_party_start(uv_loop_t *loop, const ph_party_config *config, ph_party **made, ph_error *error) {
    ph_party *party = ph_alloc(sizeof *party);
    party->config = *config;
    ph_venue_config venue = {.self = config->self,
                             .invite = config->invite,
                             .home_server = config->server,
                             .create = config->hosts,
                             .password = config->password,
                             .own_server_port = config->own_server_port,
                             .paths = config->paths,
                             .play = {.events = config->events,
                                      .listen = config->listen,
                                      .listen_count = config->listen_count,
                                      .trust_founder = !config->hosts,
                                      .failed = on_failed,
                                      .context = party},
                             .opened = on_opened,
                             .closing = on_closing,
                             .invitable = on_invitable};
    int status = 0;
    if (config->hosts) {
        status = ph_founding_seed_for_ports(&config->shares, config->new_code, party->seed, error);
        venue.invite.code = ph_code_found(config->self->keypair.public_key, party->seed);
        snprintf(venue.invite.server, sizeof venue.invite.server, "%s", config->server ? config->server : "");
    }
    if (status || (status = ph_venue_new(loop, &venue, &party->venue, error))) {
        free(party);
        return status;
    }
    party->end = ph_timer_new(loop, on_end, party);
    *made = party;
    return 0;
}

static json_t *describe_member(const ph_member *member) {
    ph_member_info info = ph_member_describe(member);
    return json_pack("{so so ss ss sf sI sI sI}", "node", ph_json_hex(&info.id, sizeof info.id), "key",
                     ph_json_hex(info.key, sizeof info.key), "name", info.name, "path", ph_path_kind_name(info.path),
                     "rtt_ms", info.rtt_ms, "silent_ms", (json_int_t)info.silent_ms, "sent_bytes",
                     (json_int_t)info.sent_bytes, "received_bytes", (json_int_t)info.received_bytes);
}

json_t *ph_party_describe(const ph_party *party) {
    char invite[PH_INVITE_TEXT_BYTES];
    json_t *members = json_array();
    for (const ph_member *each = NULL; party->room && (each = ph_room_next(party->room, each));)
        json_array_append_new(members, describe_member(each));
    json_t *room =
        json_pack("{ss so ss sb so}", "invite", ph_invite_text(invite, ph_venue_invite(party->venue)), "node",
                  ph_json_hex(&party->config.self->id, sizeof(ph_node_id)), "name", party->config.self->name,
                  "server_reachable", party->room && ph_room_server_reachable(party->room), "members", members);
    json_object_update_new(room, party->play ? ph_play_describe(party->play)
                                             : json_pack("{sb sn s[]}", "hosting", false, "host", "ports"));
    return room;
}
