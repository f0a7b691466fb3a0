/* A session's life, and what the user can ask of it. */
#include "base/text.h"
#include "session/internal.h"

static void on_end(void *context) {
    ph_session *session = context;
    ph_hosting_close(session->hosting);
    ph_room_mesh_close(session->mesh);
    ph_forwarding_close(session->forwarding);
    ph_room_close(session->room);
    if (session->made && session->error.code)
        ph_session_abandon_new_save(session);
    free(session->made);
    ph_world_use_end(session->use);
    ph_worker_close(session->worker);
    ph_timer_close(session->end);
    ph_named_lock_release(session->lock);
    session->config.ended(session->config.context, session->error.code ? &session->error : NULL);
    for (size_t i = 0; i < PH_COUNT(session->texts); i++)
        free(session->texts[i]);
    ph_plan_free(session->plan);
    ph_grants_free(&session->record.grants);
    ph_conditions_free(&session->conditions);
    free(session);
}

void ph_session_end(void *context, const ph_error *error) {
    ph_session *session = context;
    if (error && !session->error.code)
        session->error = *error;
    session->is_stopping = true;
    ph_timer_after(session->end, 0);
}

void ph_session_stop(ph_session *session, ph_stop_level level) {
    if (session->hosting)
        ph_hosting_stop(session->hosting, level);
    else
        ph_timer_after(session->end, 0);
    session->is_stopping = true;
}

void ph_session_fail(void *context, const ph_error *error) {
    ph_session *session = context;
    if (!session->error.code)
        session->error = *error;
    if (!session->is_stopping)
        ph_session_stop(session, PH_STOP_GENTLY);
}

static void keep_texts(ph_session *session) {
    ph_session_config *c = &session->config;
    const char **texts[] = {&c->server, &c->password, &c->paths.stun};
    for (size_t i = 0; i < PH_COUNT(texts); i++)
        *texts[i] = session->texts[i] = ph_strdup_or_null(*texts[i]);
}

ph_session *ph_session_start(uv_loop_t *loop, const ph_session_config *config) {
    ph_session *session = ph_alloc(sizeof *session);
    session->loop = loop;
    session->config = *config;
    session->config.choices = NULL;
    session->conditions.events = config->events;
    session->end = ph_timer_new(loop, on_end, session);
    keep_texts(session);
    session->plan = ph_plan_new(config->hosts, config->choices);
    session->plan->invite = config->invite;
    ph_session_prepare(session);
    return session;
}

static bool can_ask_hosting(const ph_session *session, ph_completion *completion) {
    ph_error error;
    if (session->hosting)
        return true;
    ph_error_set(&error, PH_ERR_BUSY, "Porthole has not got into that room yet. Try again in a moment.");
    ph_complete(completion, NULL, &error);
    return false;
}

void ph_session_use(ph_session *session, const char *version, ph_completion completion) {
    if (can_ask_hosting(session, &completion))
        ph_user_request_use(ph_hosting_request(session->hosting), ph_hosting_world(session->hosting), version,
                            completion);
}

void ph_session_handover(ph_session *session, const char *person, ph_completion completion) {
    if (can_ask_hosting(session, &completion))
        ph_user_request_hand_over(ph_hosting_request(session->hosting), person, completion);
}

void ph_session_close_world(ph_session *session, ph_completion completion) {
    if (can_ask_hosting(session, &completion))
        ph_user_request_close_world(ph_hosting_request(session->hosting), completion);
}

int ph_session_console(ph_session *session, const char *line, ph_error *error) {
    return session->hosting && ph_hosting_type(session->hosting, line)
               ? 0
               : ph_fail(error, PH_ERR_REFUSED, "No game that Porthole started is running in that room.");
}

void ph_session_set_copy_limit(ph_session *session, bool copies, uint64_t max_bytes) {
    copies |= session->offers; /* whoever may come to host needs the copy */
    session->config.copy.copies = copies;
    session->config.copy.max_bytes = max_bytes;
    if (session->hosting)
        ph_hosting_set_copy_limit(session->hosting, copies, max_bytes);
}

json_t *ph_session_describe(const ph_session *session) {
    char invite[PH_INVITE_TEXT_BYTES] = "";
    if (session->room || *session->config.invite.code.room_id)
        ph_invite_text(invite, session->room ? ph_room_invite(session->room) : &session->config.invite);
    json_t *room =
        json_pack("{ss so ss sb so so ss sb s[] s[] sn}", "invite", invite, "node",
                  ph_json_hex(&session->config.self->id, sizeof(ph_node_id)), "name", session->config.self->name,
                  "server_reachable", session->room && ph_room_server_reachable(session->room), "members",
                  session->room ? ph_room_describe(session->room) : json_array(), "conditions",
                  ph_conditions_json(&session->conditions), "phase", ph_phase_name(PH_PHASE_GUEST), "can_host", false,
                  "players", "console", "world");
    json_object_set_new(room, "game", *session->game ? json_string(session->game) : json_null());
    if (session->hosting)
        ph_hosting_describe(session->hosting, room);
    json_object_update_new(room, session->forwarding ? ph_forwarding_describe(session->forwarding)
                                                     : json_pack("{sb sn s[]}", "hosting", false, "host", "ports"));
    return room;
}
