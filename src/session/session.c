#include "session/session.h"

#include "base/text.h"
#include "io/timer.h"
#include "os/fs.h"
#include "os/named_lock.h"
#include "os/process.h"
#include "os/stop_request.h"
#include "room/room_mesh.h"
#include "session/code_seeds.h"
#include "session/plan.h"
#include "wire/member_status.h"
#include "world/new_save.h"
#include "world/restore.h"
#include "world/save.h"
#include "world/worker.h"
#include "world/world_use.h"

#include <stdio.h>

struct ph_session {
    uv_loop_t *loop;
    ph_session_config config;
    char *texts[3]; /* what the config points to */
    ph_plan *plan;  /* NULL while a task has it */
    bool is_settled, offers;
    char game[PH_GAME_NAME_BYTES];
    ph_shares shares; /* a host's */
    struct {
        char game[PH_GAME_NAME_BYTES];
        ph_addr address, told;
    } way_in; /* for the player's own game */
    ph_worker *worker;
    ph_room_record record;
    bool is_filing; /* a binding that a member sent; it stays set if that failed, so that it is tried once */
    bool is_stopping, follows_minecraft;
    uint8_t seed[PH_FOUNDER_SEED_BYTES];
    ph_named_lock *lock; /* on this node's place in the room */
    ph_world_use *use;
    char *made; /* the highest folder that was made for a new save, or NULL */
    ph_conditions conditions;
    ph_room *room;
    ph_forwarding *forwarding;
    ph_room_mesh *mesh;
    ph_hosting *hosting; /* once the room has been entered */
    ph_timer *end;
    ph_error error;
};

/* It has copies of what it needs, since it may outlive the session. */
typedef struct {
    ph_session *session;
    ph_plan *plan; /* lent until the world is settled; else NULL */
    bool only_keeps, new_code, is_settled;
    bool needs_folder; /* a host's, which is made once the user has been told */
    char *made;
    ph_keypair keypair;
    ph_invite invite;
    ph_room_record record;
} task;

static void release(void *data) {
    task *e = data;
    ph_plan_free(e->plan);
    free(e->made);
    ph_grants_free(&e->record.grants);
}

static void run_task(ph_session *session, int (*work)(void *, ph_store *, ph_progress *, ph_error *),
                     void (*done)(void *, const ph_error *)) {
    const ph_session_config *config = &session->config;
    task e = {.session = session,
              .plan = done && !session->is_settled ? session->plan : NULL,
              .only_keeps = config->only_keeps,
              .new_code = config->new_code,
              .keypair = config->self->keypair,
              .invite = session->room ? *ph_room_invite(session->room) : config->invite,
              .record.binding = session->record.binding};
    if (e.plan)
        session->plan = NULL;
    if (!session->worker)
        session->worker = ph_worker_new(session->loop, NULL);
    ph_worker_run(session->worker, &(ph_task){.work = work, .done = done, .release = release}, &e, sizeof e);
}

static void tell_way_in(ph_session *session) {
    const ph_plan *plan = session->plan;
    const ph_recipe *recipe = plan ? plan->recipe : NULL;
    const ph_addr *address = &session->way_in.address;
    if (plan && !recipe)
        ph_game_catalog_find(&plan->catalog, session->way_in.game, &recipe, NULL);
    char ip[PH_ADDR_TEXT_BYTES] = "127.0.0.1";
    if (!recipe || !recipe->connect || ph_addr_port(address) == ph_addr_port(&session->way_in.told))
        return;
    if (!ph_addr_is_wildcard(address))
        ph_addr_ip_text(ip, address);
    session->way_in.told = *address;
    char *text = ph_recipe_connect_text(recipe, ip, ph_addr_port(address));
    ph_emit_notice(session->config.events, "how_to_connect", "%s", text);
    free(text);
}

static void on_reachable(void *context, const char *game, const ph_addr *address) {
    ph_session *session = context;
    bool is_own_game = ph_addr_is_wildcard(address);
    if (is_own_game && (session->follows_minecraft || session->config.hosting.start == PH_START_BY_PLAYER))
        return; /* the player is in the game already */
    ph_game_name_copy(session->way_in.game, ph_text_bytes(game));
    session->way_in.address = *address;
    if (is_own_game) /* after a takeover the player has to connect again */
        session->way_in.told = (ph_addr){0};
    tell_way_in(session);
}

/* Takes the plan back from a task, and acts on what it has come to. */
static void take_plan(ph_session *session, task *e) {
    if (!e->plan)
        return;
    ph_plan *plan = session->plan = e->plan;
    e->plan = NULL;
    session->is_settled = e->is_settled;
    session->offers = ph_plan_offers(plan);
    ph_session_set_copy_limit(session, session->config.copy.copies, session->config.copy.max_bytes);
    ph_game_name_copy(session->game, ph_text_bytes(plan->recipe ? plan->recipe->name : ""));
    for (size_t i = 0; i < json_array_size(plan->notices); i++)
        session->config.events->receive(session->config.events->context, json_array_get(plan->notices, i));
    json_array_clear(plan->notices);
    if (session->is_settled)
        ph_plan_fill_options(plan, &session->config.hosting);
    if (session->is_settled && session->offers && !plan->hosts && ph_plan_text(plan, "world") && plan->folder &&
        !ph_fs_exists(plan->folder))
        ph_emit_notice(session->config.events, "new_folder", "%s does not exist yet. It is made if you take over.",
                       plan->folder);
    if (plan->cannot_host.code)
        ph_conditions_raise_because(&session->conditions, "cannot_host", plan->cannot_host.cause,
                                    "You can play, but not take over. %s", plan->cannot_host.message);
    tell_way_in(session);
}

static void take_record(ph_session *session, task *e) {
    /* Forgetting a world is how a daemon is told to stop keeping it. */
    if (!session->use && e->record.has_binding && !session->config.only_keeps)
        session->use = ph_world_use_begin(&e->record.binding.world.id);
    ph_grants_free(&session->record.grants);
    session->record = e->record;
    e->record.grants = (ph_grants){0};
}

typedef struct {
    char *folder, *made;
} new_save;

static int abandon(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error PH_UNUSED) {
    const new_save *save = data;
    ph_save_abandon(store, save->folder, save->made);
    return 0;
}

static void release_new_save(void *data) {
    free(((new_save *)data)->folder);
    free(((new_save *)data)->made);
}

static void on_end(void *context) {
    ph_session *session = context;
    ph_hosting_close(session->hosting);
    ph_room_mesh_close(session->mesh);
    ph_forwarding_close(session->forwarding);
    ph_room_close(session->room);
    if (session->made && session->error.code)
        ph_worker_run(session->worker, &(ph_task){.work = abandon, .release = release_new_save},
                      &(new_save){ph_strdup(session->plan->folder), ph_strdup(session->made)}, sizeof(new_save));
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

static void on_hosting_ended(void *context, const ph_error *error) {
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

static void on_failed(void *context, const ph_error *error) {
    ph_session *session = context;
    if (!session->error.code)
        session->error = *error;
    if (!session->is_stopping)
        ph_session_stop(session, PH_STOP_GENTLY);
}

static void send_binding(void *context, ph_peer *peer) {
    const ph_session *session = context;
    if (session->record.has_binding)
        ph_peer_send(peer, &ph_kind_world_binding,
                     &(ph_world_binding_notice){.binding = ph_world_binding_bytes(&session->record.binding)});
}

static int note_server(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    const task *e = data;
    return ph_room_record_note_server(store, &e->record.binding.world.id, e->invite.server, error);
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
        run_task(session, note_server, NULL);
    ph_hosting_keep_world(session->hosting, &session->record);
    if (config->world_known)
        config->world_known(config->context, &session->record.binding.world);
}

/* An heir's folder and command are checked now, and not at the moment of taking over. */
static int settle(task *e, ph_store *store, ph_error *error) {
    ph_plan *plan = e->plan;
    const ph_world_binding *binding = &e->record.binding;
    int status = e->only_keeps ? 0 : ph_plan_settle(plan, store, binding, error);
    if (!status && !plan->hosts && plan->is_users_own)
        status =
            ph_restore_check(store, &binding->world, plan->folder, (const char *const *)plan->excludes.items, error);
    if (!status && !plan->hosts && plan->start == PH_START_COMMAND)
        status = ph_process_check_command(ph_plan_text(plan, "run"), error);
    e->is_settled = !status;
    return status || e->only_keeps ? status : ph_plan_remember(plan, store, &binding->world.id, error);
}

static int file_binding(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    task *e = data;
    int status = e->plan ? settle(e, store, error) : 0;
    return status ? status : ph_room_record_file(store, &e->record, error);
}

/* Trouble with the store keeps nobody from playing who asked for no more than that. */
static bool can_play_on(const ph_session *session, const ph_error *error) {
    return error->code != PH_ERR_NOT_EMPTY && !session->offers && !session->config.only_keeps;
}

static void on_filed(void *data, const ph_error *error) {
    task *e = data;
    ph_session *session = e->session;
    bool was_settled = session->is_settled;
    take_plan(session, e);
    session->is_filing = error != NULL;
    if (error && can_play_on(session, error)) {
        ph_emit_notice(session->config.events, "copy_failed", "You can play, but get no copy of the world. %s",
                       error->message);
    } else if (error) {
        on_failed(session, error);
    } else {
        take_record(session, e);
        if (was_settled && session->plan->cannot_host.code && !*session->game && *session->record.binding.game)
            ph_conditions_raise(&session->conditions, "cannot_host", NULL,
                                "The host has now named the game. To be able to take over, leave and join again.");
        for (ph_peer *peer = NULL; session->mesh && (peer = ph_mesh_next(ph_room_mesh_get(session->mesh), peer));)
            send_binding(session, peer);
        keep_world(session);
    }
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
    session->is_filing = true;
    run_task(session, file_binding, on_filed);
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
                                                           .ended = on_hosting_ended,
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

static void open_room(ph_session *session) {
    static const ph_room_observer on_room = {
        .entered = on_entered, .failed = on_failed, .left = on_left, .changed = on_room_news, .admits = admits};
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
                                       .failed = on_failed,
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
        on_failed(session, &error);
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

static int gather_hosts_record(task *e, ph_store *store, ph_error *error) {
    const ph_plan *plan = e->plan;
    ph_room_founding founding = {.save = {.path = plan->by_world ? NULL : plan->folder,
                                          .owner = &e->keypair,
                                          .world = plan->by_world ? &plan->world : NULL,
                                          .companions = (const char *const *)plan->companions.items},
                                 .shares = &plan->shares,
                                 .game = plan->recipe ? plan->recipe->name : "",
                                 .new_code = e->new_code};
    e->needs_folder = plan->start == PH_START_COMMAND && !plan->by_world && !ph_fs_exists(plan->folder);
    return e->needs_folder ? 0 : ph_room_record_for_host(store, &founding, &e->record, error);
}

static int gather_record(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    task *e = data;
    int status = ph_plan_resolve(e->plan, store, error);
    if (!status)
        status = e->plan->hosts ? gather_hosts_record(e, store, error)
                                : ph_room_record_for_code(store, &e->plan->invite.code, &e->record, error);
    return status || !e->record.has_binding ? status : settle(e, store, error);
}

static int make_folder(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    task *e = data;
    int status = ph_save_make(e->plan->folder, &e->made, error);
    if (!status)
        status = gather_hosts_record(e, store, error);
    return status || !e->record.has_binding ? status : settle(e, store, error);
}

/* Those that are settings too go before the settings, whether they were chosen this time or the last. */
static void take_room_choices(ph_session *session) {
    ph_session_config *config = &session->config;
    const ph_plan *plan = session->plan;
    const json_t *relay = json_object_get(plan->choices, "relay"), *every = json_object_get(plan->choices, "every");
    if (ph_plan_text(plan, "server"))
        config->server = ph_plan_text(plan, "server");
    if (relay) {
        config->paths.relay_only = json_is_true(relay);
        config->paths.port_mapping &= !config->paths.relay_only;
    }
    if (json_integer_value(every) > 0) {
        config->hosting.every_ms = 1000 * (uint64_t)json_integer_value(every);
        config->hosting.every_is_default = false;
    }
    config->invite = plan->invite;
    session->shares = plan->shares;
    session->follows_minecraft = plan->follows_minecraft;
}

static void on_gathered(void *data, const ph_error *error) {
    task *e = data;
    ph_session *session = e->session;
    take_plan(session, e);
    session->made = e->made;
    e->made = NULL;
    if (error && (!can_play_on(session, error) || ph_plan_text(session->plan, "name"))) {
        on_failed(session, error);
    } else if (e->needs_folder && !session->is_stopping) {
        ph_emit_notice(session->config.events, "new_folder",
                       "There is no folder %s, so it is made, and the game starts a new world there.",
                       session->plan->folder);
        run_task(session, make_folder, on_gathered);
    } else if (!session->is_stopping) {
        if (!error)
            take_record(session, e);
        ph_room_record_report(session->config.events, &session->record);
        take_room_choices(session);
        open_room(session);
    }
}

static void keep_texts(ph_session *session) {
    ph_session_config *c = &session->config;
    const char **texts[] = {&c->server, &c->password, &c->paths.stun};
    for (size_t i = 0; i < PH_COUNT(texts); i++)
        *texts[i] = session->texts[i] = ph_strdup_or_null(*texts[i]);
}

/* A host with no world needs no store. */
static int start_without_world(ph_session *session, ph_error *error) {
    task e = {.session = session, .plan = session->plan, .is_settled = true};
    int status = ph_plan_resolve(e.plan, NULL, error);
    if (!status && !(status = ph_code_seed_for_ports(&e.plan->shares, session->config.new_code, session->seed, error)))
        on_gathered(&e, NULL);
    return status;
}

ph_session *ph_session_start(uv_loop_t *loop, const ph_session_config *config) {
    ph_session *session = ph_alloc(sizeof *session);
    session->loop = loop;
    session->config = *config;
    session->config.choices = NULL;
    session->conditions.events = config->events;
    session->end = ph_timer_new(loop, on_end, session);
    keep_texts(session);
    ph_plan *plan = session->plan = ph_plan_new(config->hosts, config->choices);
    plan->invite = config->invite;
    ph_error error;
    int status = ph_stop_request_parse(&(ph_stop_request){0}, ph_plan_text(plan, "stop_with"), &error);
    if (!status)
        status = ph_plan_prepare(plan, &error);
    if (!status && config->hosts && !ph_plan_text(plan, "name") && !ph_plan_text(plan, "world"))
        status = start_without_world(session, &error);
    else if (!status)
        run_task(session, gather_record, on_gathered);
    if (status)
        on_failed(session, &error);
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
