#include "room/server_finder.h"

#include "directory/lan.h"
#include "room/embedded_server.h"

#include <sodium.h>
#include <stdio.h>

struct ph_server_finder {
    uv_loop_t *loop;
    ph_server_finder_config config;
    ph_addr listen[PH_MAX_SHARES];
    char *password, *stun;
    ph_room_keys keys;
    ph_lan_search *search;
    ph_lan_answer *answer;
    ph_embedded_server *own_server;
    ph_room *room;
    ph_forwarding *play;
    ph_error server_error; /* held back while the LAN may still have the room */
    bool entered;
};

static void fail(ph_server_finder *finder, const ph_error *error) {
    finder->config.play.failed(finder->config.play.context, error);
}

static void leave(ph_server_finder *finder) {
    if (finder->room && finder->config.closing)
        finder->config.closing(finder->config.play.context);
    ph_forwarding_close(finder->play);
    ph_room_close(finder->room);
    finder->play = NULL;
    finder->room = NULL;
}

static void answer_searches(ph_server_finder *finder) {
    char server[PH_SERVER_BYTES];
    memcpy(server, finder->config.invite.server, sizeof server);
    if (finder->own_server)
        ph_embedded_server_local(finder->own_server, server);
    ph_lan_answer_close(finder->answer);
    finder->answer = finder->config.paths.relay_only && !finder->own_server
                         ? NULL
                         : ph_lan_answer_new(finder->loop, finder->config.invite.code.room_id, &finder->keys, server);
}

bool ph_server_finder_is_invitable(const ph_server_finder *finder) {
    return finder->entered && *finder->config.invite.server;
}

static void check_invitable(ph_server_finder *finder) {
    if (ph_server_finder_is_invitable(finder))
        finder->config.invitable(finder->config.play.context);
}

static void on_entered(void *context) {
    ph_server_finder *finder = context;
    if (finder->entered)
        return;
    finder->entered = true;
    ph_lan_search_close(finder->search);
    finder->search = NULL;
    answer_searches(finder);
    check_invitable(finder);
}

static void on_room_failed(void *context, const ph_error *error) {
    ph_server_finder *finder = context;
    if (finder->search) {
        finder->server_error = *error;
        leave(finder);
    } else {
        fail(finder, error);
    }
}

static void enter(ph_server_finder *finder, const char *server) {
    static const ph_room_observer observer = {.entered = on_entered, .failed = on_room_failed};
    const ph_server_finder_config *config = &finder->config;
    ph_room_config room = {.self = config->self,
                           .events = config->play.events,
                           .invite.code = config->invite.code,
                           .keys = finder->keys,
                           .create = config->create,
                           .patient = config->patient,
                           .password = finder->password,
                           .paths = config->paths};
    snprintf(room.invite.server, sizeof room.invite.server, "%s", server);
    if (!finder->own_server)
        finder->config.invite = room.invite;
    leave(finder);
    finder->room = ph_room_new(finder->loop, &room);
    finder->play = ph_forwarding_new(finder->loop, finder->room, &config->play);
    ph_room_observe(finder->room, &observer, finder);
    config->opened(config->play.context, finder->room, finder->play);
}

static void run_server_or_fail(ph_server_finder *finder) {
    ph_error error;
    if (ph_server_finder_run_server(finder, &error))
        fail(finder, &error);
}

static void on_searched(void *context, const char *server, const ph_error *error) {
    ph_server_finder *finder = context;
    ph_lan_search_close(finder->search);
    finder->search = NULL;
    if (server)
        enter(finder, server);
    else if (finder->config.create && !finder->room && !finder->server_error.code)
        run_server_or_fail(finder);
    else if (!finder->room)
        fail(finder, finder->server_error.code && error->code != PH_ERR_WRONG_CODE ? &finder->server_error : error);
}

static void on_own_address(void *context) {
    ph_server_finder *finder = context;
    ph_embedded_server_name(finder->own_server, finder->config.invite.server);
    check_invitable(finder);
}

int ph_server_finder_run_server(ph_server_finder *finder, ph_error *error) {
    int status =
        ph_embedded_server_new(finder->loop, &finder->keys, finder->config.own_server_port,
                               finder->config.paths.port_mapping, on_own_address, finder, &finder->own_server, error);
    if (status)
        return status;
    char local[PH_SERVER_BYTES];
    ph_embedded_server_local(finder->own_server, local);
    *finder->config.invite.server = '\0';
    finder->entered = false;
    if (finder->room)
        ph_room_move(finder->room, local);
    else
        enter(finder, local);
    return 0;
}

void ph_server_finder_move(ph_server_finder *finder, const char *server) {
    ph_embedded_server_close(finder->own_server);
    finder->own_server = NULL;
    snprintf(finder->config.invite.server, sizeof finder->config.invite.server, "%s", server);
    finder->entered = false;
    ph_room_move(finder->room, server);
}

int ph_server_finder_new(uv_loop_t *loop, const ph_server_finder_config *config, ph_server_finder **made,
                         ph_error *error) {
    ph_server_finder *finder = *made = ph_alloc(sizeof *finder);
    finder->loop = loop;
    finder->config = *config;
    finder->password = ph_strdup_or_null(config->password);
    finder->config.paths.stun = finder->stun = ph_strdup_or_null(config->paths.stun);
    finder->config.play.code = config->invite.code;
    finder->config.play.listen = finder->listen;
    for (size_t i = 0; i < config->play.listen_count; i++)
        finder->listen[i] = config->play.listen[i];
    ph_room_keys_derive(&finder->keys, &config->invite.code);
    uv_update_time(loop);
    int status = 0;
    if (*config->invite.server) {
        enter(finder, config->invite.server);
    } else if (config->create && !config->search_first) {
        status = ph_server_finder_run_server(finder, error);
    } else {
        finder->search = ph_lan_search_new(loop, config->invite.code.room_id, &finder->keys, on_searched, finder);
        if (config->home_server)
            enter(finder, config->home_server);
    }
    if (status) {
        ph_server_finder_close(finder);
        *made = NULL;
    }
    return status;
}

void ph_server_finder_close(ph_server_finder *finder) {
    if (!finder)
        return;
    leave(finder);
    ph_lan_search_close(finder->search);
    ph_lan_answer_close(finder->answer);
    ph_embedded_server_close(finder->own_server);
    free(finder->password);
    free(finder->stun);
    sodium_memzero(&finder->keys, sizeof finder->keys);
    free(finder);
}

const ph_invite *ph_server_finder_invite(const ph_server_finder *finder) {
    return &finder->config.invite;
}

bool ph_server_finder_runs_server(const ph_server_finder *finder) {
    return finder->own_server != NULL;
}

void ph_server_finder_tell_invite(const ph_server_finder *finder) {
    char invite[PH_INVITE_TEXT_BYTES], code[PH_INVITE_TEXT_BYTES];
    ph_invite_text(invite, &finder->config.invite);
    ph_code_text(code, &finder->config.invite.code);
    ph_emit(finder->config.play.events, "hosting", json_pack("{ss ss}", "invite", invite, "code", code),
            "You are hosting.");
    if (finder->own_server)
        ph_embedded_server_tell_reach(finder->own_server, finder->config.play.events);
}
