#include "room/server_finder.h"

#include "directory/lan.h"
#include "room/embedded_server.h"

#include <sodium.h>
#include <stdio.h>

struct ph_venue {
    uv_loop_t *loop;
    ph_venue_config config;
    ph_addr listen[PH_MAX_SHARES];
    char *password, *stun;
    ph_room_keys keys;
    ph_lan_search *search;
    ph_lan_answer *answer;
    ph_own_server *own_server;
    ph_room *room;
    ph_play *play;
    ph_error server_error; /* held back while the LAN may still have the room */
    bool entered;
};

static void fail(ph_venue *venue, const ph_error *error) {
    venue->config.play.failed(venue->config.play.context, error);
}

static void leave(ph_venue *venue) {
    if (venue->room && venue->config.closing)
        venue->config.closing(venue->config.play.context);
    ph_play_close(venue->play);
    ph_room_close(venue->room);
    venue->play = NULL;
    venue->room = NULL;
}

static void answer_searches(ph_venue *venue) {
    char server[PH_SERVER_BYTES];
    memcpy(server, venue->config.invite.server, sizeof server);
    if (venue->own_server)
        ph_own_server_local(venue->own_server, server);
    ph_lan_answer_close(venue->answer);
    venue->answer = venue->config.paths.relay_only && !venue->own_server
                        ? NULL
                        : ph_lan_answer_new(venue->loop, venue->config.invite.code.room_id, &venue->keys, server);
}

bool ph_venue_is_invitable(const ph_venue *venue) {
    return venue->entered && *venue->config.invite.server;
}

static void check_invitable(ph_venue *venue) {
    if (ph_venue_is_invitable(venue))
        venue->config.invitable(venue->config.play.context);
}

static void on_entered(void *context) {
    ph_venue *venue = context;
    if (venue->entered)
        return;
    venue->entered = true;
    ph_lan_search_close(venue->search);
    venue->search = NULL;
    answer_searches(venue);
    check_invitable(venue);
}

static void on_room_failed(void *context, const ph_error *error) {
    ph_venue *venue = context;
    if (venue->search) {
        venue->server_error = *error;
        leave(venue);
    } else {
        fail(venue, error);
    }
}

static void enter(ph_venue *venue, const char *server) {
    static const ph_room_observer observer = {.entered = on_entered, .failed = on_room_failed};
    const ph_venue_config *config = &venue->config;
    ph_room_config room = {.self = config->self,
                           .events = config->play.events,
                           .invite.code = config->invite.code,
                           .keys = venue->keys,
                           .create = config->create,
                           .patient = config->patient,
                           .password = venue->password,
                           .paths = config->paths};
    snprintf(room.invite.server, sizeof room.invite.server, "%s", server);
    if (!venue->own_server)
        venue->config.invite = room.invite;
    leave(venue);
    venue->room = ph_room_new(venue->loop, &room);
    venue->play = ph_play_new(venue->loop, venue->room, &config->play);
    ph_room_observe(venue->room, &observer, venue);
    config->opened(config->play.context, venue->room, venue->play);
}

static void run_server_or_fail(ph_venue *venue) {
    ph_error error;
    if (ph_venue_run_server(venue, &error))
        fail(venue, &error);
}

static void on_searched(void *context, const char *server, const ph_error *error) {
    ph_venue *venue = context;
    ph_lan_search_close(venue->search);
    venue->search = NULL;
    if (server)
        enter(venue, server);
    else if (venue->config.create && !venue->room && !venue->server_error.code)
        run_server_or_fail(venue);
    else if (!venue->room)
        fail(venue, venue->server_error.code && error->code != PH_ERR_WRONG_CODE ? &venue->server_error : error);
}

static void on_own_address(void *context) {
    ph_venue *venue = context;
    ph_own_server_name(venue->own_server, venue->config.invite.server);
    check_invitable(venue);
}

int ph_venue_run_server(ph_venue *venue, ph_error *error) {
    int status = ph_own_server_new(venue->loop, &venue->keys, venue->config.own_server_port,
                                   venue->config.paths.port_mapping, on_own_address, venue, &venue->own_server, error);
    if (status)
        return status;
    char local[PH_SERVER_BYTES];
    ph_own_server_local(venue->own_server, local);
    *venue->config.invite.server = '\0';
    venue->entered = false;
    if (venue->room)
        ph_room_move(venue->room, local);
    else
        enter(venue, local);
    return 0;
}

void ph_venue_move(ph_venue *venue, const char *server) {
    ph_own_server_close(venue->own_server);
    venue->own_server = NULL;
    snprintf(venue->config.invite.server, sizeof venue->config.invite.server, "%s", server);
    venue->entered = false;
    ph_room_move(venue->room, server);
}

int ph_venue_new(uv_loop_t *loop, const ph_venue_config *config, ph_venue **made, ph_error *error) {
    ph_venue *venue = *made = ph_alloc(sizeof *venue);
    venue->loop = loop;
    venue->config = *config;
    venue->password = ph_strdup_or_null(config->password);
    venue->config.paths.stun = venue->stun = ph_strdup_or_null(config->paths.stun);
    venue->config.play.code = config->invite.code;
    venue->config.play.listen = venue->listen;
    for (size_t i = 0; i < config->play.listen_count; i++)
        venue->listen[i] = config->play.listen[i];
    ph_room_keys_derive(&venue->keys, &config->invite.code);
    uv_update_time(loop);
    int status = 0;
    if (*config->invite.server) {
        enter(venue, config->invite.server);
    } else if (config->create && !config->search_first) {
        status = ph_venue_run_server(venue, error);
    } else {
        venue->search = ph_lan_search_new(loop, config->invite.code.room_id, &venue->keys, on_searched, venue);
        if (config->home_server)
            enter(venue, config->home_server);
    }
    if (status) {
        ph_venue_close(venue);
        *made = NULL;
    }
    return status;
}

void ph_venue_close(ph_venue *venue) {
    if (!venue)
        return;
    leave(venue);
    ph_lan_search_close(venue->search);
    ph_lan_answer_close(venue->answer);
    ph_own_server_close(venue->own_server);
    free(venue->password);
    free(venue->stun);
    sodium_memzero(&venue->keys, sizeof venue->keys);
    free(venue);
}

const ph_invite *ph_venue_invite(const ph_venue *venue) {
    return &venue->config.invite;
}

bool ph_venue_runs_server(const ph_venue *venue) {
    return venue->own_server != NULL;
}

void ph_venue_tell_invite(const ph_venue *venue) {
    char invite[PH_INVITE_TEXT_BYTES], code[PH_INVITE_TEXT_BYTES];
    ph_invite_text(invite, &venue->config.invite);
    ph_code_text(code, &venue->config.invite.code);
    const char *quote = strchr(invite, '[') ? "\"" : ""; /* some shells take brackets for a pattern */
    ph_emit(venue->config.play.events, "hosting", json_pack("{ss ss}", "invite", invite, "code", code),
            "You are hosting. Send your friends this line:\n    porthole join %s%s%s", quote, invite, quote);
    if (venue->own_server)
        ph_own_server_tell_reach(venue->own_server, venue->config.play.events);
}
