/* A session in its room: opening that with its ports and its mesh, and passing the word of which world it keeps. */
#include "base/text.h"
#include "session/internal.h"
#include "wire/member_status.h"

#include <stdio.h>

static void on_reachable(void *context, const char *game, const ph_addr *address) {
    ph_session *session = context;
    bool is_own_game = ph_addr_is_wildcard(address);
    if (is_own_game && (session->follows_minecraft || session->config.hosting.start == PH_START_BY_PLAYER))
        return; /* the player is in the game already */
    ph_connect_hint_set(&session->hint, game, address);
    ph_connect_hint_tell(&session->hint, session->plan, session->config.events);
}

static void send_binding(void *context, ph_peer *peer) {
    const ph_session *session = context;
    if (session->record.has_binding)
        ph_peer_send(peer, &ph_kind_world_binding,
                     &(ph_world_binding_notice){.binding = ph_world_binding_bytes(&session->record.binding)});
}

static bool keeps_world(const ph_session *session) {
    return session->hosting && ph_hosting_world(session->hosting);
}

static void keep_world(ph_session *session) {
    const ph_session_config *config = &session->config;
    if (!session->hosting || keeps_world(session) || session->is_stopping || !session->record.has_binding)
        return;
    const char *server = ph_room_lasting_server(session->room);
    if (server && strcmp(session->record.server, server) != 0)
        ph_session_note_server(session);
    ph_hosting_keep_world(session->hosting, &session->record);
    if (config->world_known)
        config->world_known(config->context, &session->record.binding.world);
}

void ph_session_take_up_binding(ph_session *session) {
    for (ph_peer *peer = NULL; session->mesh && (peer = ph_mesh_next(ph_room_mesh_get(session->mesh), peer));)
        send_binding(session, peer);
    keep_world(session);
}

static void on_binding(void *context, ph_peer *peer PH_UNUSED, const ph_message *message) {
    ph_session *session = context;
    const ph_world_binding *had = &session->record.binding;
    ph_world_binding fresh;
    if (session->is_filing || (session->config.hosts && !session->record.has_binding) ||
        ph_world_binding_open(&fresh, ph_as_world_binding(message)->binding) ||
        !ph_code_equal(&fresh.code, &ph_room_invite(session->room)->code) ||
        (session->record.has_binding &&
         (fresh.serial <= had->serial || !ph_hash_equal(&fresh.world.id, &had->world.id))))
        return;
    session->record.binding = fresh;
    ph_session_file_binding(session);
}

static void on_room_news(void *context, ph_member *member PH_UNUSED) {
    const ph_session *session = context;
    if (session->hosting)
        ph_hosting_stir(session->hosting);
}

static void on_left(void *context, ph_member *member, bool said_goodbye) {
    const ph_session *session = context;
    ph_member_info info = ph_member_describe(member);
    if (session->hosting && said_goodbye)
        ph_hosting_on_goodbye(session->hosting, &info.id);
    on_room_news(context, member);
}

static bool admits(void *context, const uint8_t key[PH_KEY_BYTES]) {
    const ph_session *session = context;
    return keeps_world(session)
               ? ph_hosting_admits(session->hosting, key)
               : !session->record.has_binding || ph_grants_room_role(&session->record.grants, key) != PH_GRANT_BANNED;
}

static void on_entered(void *context) {
    ph_session *session = context;
    const ph_session_config *config = &session->config;
    if (session->is_stopping)
        return;
    session->hosting =
        ph_hosting_new(session->loop, &(ph_hosting_config){.self = config->self,
                                                           .conditions = &session->conditions,
                                                           .room = session->room,
                                                           .forwarding = session->forwarding,
                                                           .mesh = ph_room_mesh_get(session->mesh),
                                                           .options = &config->hosting,
                                                           .shares = config->hosts ? &session->shares : NULL,
                                                           .seed = session->seed,
                                                           .copy = config->copy,
                                                           .only_keeps = config->only_keeps,
                                                           .ended = ph_session_end,
                                                           .context = session});
    keep_world(session);
}

/* A host of a world that a friend founded goes to where its room last was, unless it has a server of its own. */
static ph_invite hosts_invite(const ph_session *session) {
    const ph_room_record *record = &session->record;
    const uint8_t *key = session->config.self->keypair.public_key;
    bool is_borrowed = record->has_binding && memcmp(record->binding.founder, key, PH_KEY_BYTES) != 0;
    ph_invite invite = {.code = record->has_binding ? record->binding.code : ph_code_found(key, session->seed)};
    snprintf(invite.server, sizeof invite.server, "%s",
             session->config.server ? session->config.server
             : is_borrowed          ? record->server
                                    : "");
    return invite;
}

/* A node has one place in a room, so two of its sessions there would take it from each other for ever. */
static int lock_place(ph_session *session, const ph_code *code, ph_error *error) {
    char node[PH_NODE_ID_TEXT_BYTES];
    char *name = ph_format("%s/%s", ph_hex(node, &session->config.self->id, PH_NODE_ID_BYTES), code->room_id);
    session->lock = ph_named_lock_acquire(name);
    free(name);
    return session->lock ? 0 : ph_fail(error, PH_ERR_BUSY, "You are in that room already.");
}

void ph_session_enter_room(ph_session *session) {
    static const ph_room_observer on_room = {
        .entered = on_entered, .failed = ph_session_fail, .left = on_left, .changed = on_room_news, .admits = admits};
    static const ph_handler handlers[] = {{&ph_kind_world_binding, on_binding}, {0}};
    static const ph_mesh_observer on_mesh = {.handlers = handlers, .up = send_binding};
    const ph_session_config *config = &session->config;
    const ph_room_record *record = &session->record;
    bool knows_room = record->has_binding && !config->hosts; /* and so waits there for whoever comes */
    ph_forwarding_config forwarding = {.events = config->events,
                                       .trust_founder = !config->hosts,
                                       .follows_minecraft = session->follows_minecraft,
                                       .no_local_ports = config->only_keeps,
                                       .reachable = on_reachable,
                                       .failed = ph_session_fail,
                                       .context = session};
    ph_room_config room = {.self = config->self,
                           .events = config->events,
                           .invite = config->hosts ? hosts_invite(session) : config->invite,
                           .home_server = config->server,
                           .create = config->hosts || knows_room,
                           .patient = config->only_keeps || knows_room,
                           .look_first = !config->hosts || (record->has_versions && !config->new_code),
                           .hosts = config->hosts,
                           .password = config->password,
                           .own_server_port = config->own_server_port,
                           .paths = config->paths};
    ph_error error;
    if (lock_place(session, &room.invite.code, &error)) {
        ph_session_fail(session, &error);
        return;
    }
    session->room = ph_room_new(session->loop, &room);
    ph_addr listen[PH_MAX_SHARES];
    const json_t *chosen = json_object_get(session->plan->choices, "listen");
    for (size_t i = 0; i < PH_MIN(json_array_size(chosen), PH_MAX_SHARES); i++)
        forwarding.listen_count +=
            !ph_listen_parse(&listen[forwarding.listen_count], json_string_value(json_array_get(chosen, i)), NULL);
    forwarding.listen = listen;
    forwarding.code = room.invite.code;
    memcpy(forwarding.game, session->game, sizeof forwarding.game);
    session->forwarding = ph_forwarding_new(session->loop, session->room, &forwarding);
    session->mesh = ph_room_mesh_new(session->loop, session->room, config->self, &room.invite.code, config->only_keeps);
    ph_mesh_observe(ph_room_mesh_get(session->mesh), &on_mesh, session);
    ph_room_observe(session->room, &on_room, session);
}
