/* A session's work in the store: from the user's choices, or a member's word, to the world, its room and its folder. */
#include "base/text.h"
#include "os/fs.h"
#include "os/process.h"
#include "os/stop_request.h"
#include "session/code_seeds.h"
#include "session/internal.h"
#include "world/new_save.h"
#include "world/restore.h"
#include "world/save.h"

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
    ph_connect_hint_tell(&session->hint, session->plan, session->config.events);
}

static void take_record(ph_session *session, task *e) {
    /* Forgetting a world is how a daemon is told to stop keeping it. */
    if (!session->use && e->record.has_binding && !session->config.only_keeps)
        session->use = ph_world_use_begin(&e->record.binding.world.id);
    ph_grants_free(&session->record.grants);
    session->record = e->record;
    e->record.grants = (ph_grants){0};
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
        status = ph_process_check_command(ph_plan_text(plan, "run"), ph_plan_text(plan, "run_in"), error);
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
        ph_session_fail(session, error);
    } else {
        take_record(session, e);
        if (was_settled && session->plan->cannot_host.code && !*session->game && *session->record.binding.game)
            ph_conditions_raise(&session->conditions, "cannot_host", NULL,
                                "The host has now named the game. To be able to take over, leave and join again.");
        ph_session_take_up_binding(session);
    }
}

void ph_session_file_binding(ph_session *session) {
    session->is_filing = true;
    run_task(session, file_binding, on_filed);
}

static int note_server(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    const task *e = data;
    return ph_room_record_note_server(store, &e->record.binding.world.id, e->invite.server, error);
}

void ph_session_note_server(ph_session *session) {
    run_task(session, note_server, NULL);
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
        ph_session_fail(session, error);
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
        ph_session_enter_room(session);
    }
}

/* A host with no world needs no store. */
static int start_without_world(ph_session *session, ph_error *error) {
    task e = {.session = session, .plan = session->plan, .is_settled = true};
    int status = ph_plan_resolve(e.plan, NULL, error);
    if (!status && !(status = ph_code_seed_for_ports(&e.plan->shares, session->config.new_code, session->seed, error)))
        on_gathered(&e, NULL);
    return status;
}

void ph_session_prepare(ph_session *session) {
    ph_plan *plan = session->plan;
    ph_error error;
    int status = ph_stop_request_parse(&(ph_stop_request){0}, ph_plan_text(plan, "stop_with"), &error);
    if (!status)
        status = ph_plan_prepare(plan, &error);
    if (!status && plan->hosts && !ph_plan_text(plan, "name") && !ph_plan_text(plan, "world"))
        status = start_without_world(session, &error);
    else if (!status)
        run_task(session, gather_record, on_gathered);
    if (status)
        ph_session_fail(session, &error);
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

void ph_session_abandon_new_save(ph_session *session) {
    ph_worker_run(session->worker, &(ph_task){.work = abandon, .release = release_new_save},
                  &(new_save){ph_strdup(session->plan->folder), ph_strdup(session->made)}, sizeof(new_save));
}
