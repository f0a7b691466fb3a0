/* The operations on rooms and on the store. */
#include "daemon/operations.h"

#include "daemon/follows.h"
#include "doctor/doctor.h"
#include "session/room_record.h"
#include "world/actions.h"
#include "world/lookup.h"
#include "world/unpack.h"

#include <stdio.h>

const char *ph_call_text(const ph_call *call, const char *key) {
    const char *text = json_string_value(json_object_get(call->args, key));
    return text && *text ? text : NULL;
}

static uv_loop_t *loop_of(const ph_call *call) {
    return ph_daemon_nodera_node(call->daemon)->loop;
}

static int check_folder(const ph_call *call, ph_error *error) {
    const char *folder = ph_call_text(call, "folder");
    if (!folder || *folder == '/')
        return 0;
    return ph_fail(error, PH_ERR_USAGE, "Give the folder's whole path, such as /home/you/%s.",
                   folder + strspn(folder, "~/"));
}

static int enter(ph_call *call, ph_session_config config, ph_error *error) {
    char *folder = NULL;
    const char *given = ph_call_text(call, "folder");
    int room = given ? ph_unpack_target(given, &folder, error) : 0;
    config.hosting = (ph_hosting_options){
        .folder = folder, .run = ph_call_text(call, "run"), .stop_with = ph_call_text(call, "stop_with")};
    if (!room)
        room = ph_daemon_enter(call->daemon, config, error);
    free(folder);
    if (room < 0)
        return room;
    ph_emit(&call->events, "entering", json_pack("{si}", "room", room), NULL);
    call->done(call, NULL);
    return 0;
}

static int host(ph_call *call, ph_error *error) {
    ph_session_config config = {.hosts = true, .new_code = json_is_true(json_object_get(call->args, "new_code"))};
    char *ports = ph_strdup(ph_call_text(call, "ports") ? ph_call_text(call, "ports") : ""), *rest = ports;
    int status = 0;
    for (const char *port; !status && (port = strsep(&rest, " ,"));)
        status = *port ? ph_shares_add(&config.shares, port, error) : 0;
    free(ports);
    return status ? status : enter(call, config, error);
}

static int parse_invite(const ph_call *call, ph_invite *invite, ph_error *error) {
    const char *text = ph_call_text(call, "invite");
    return ph_invite_parse(invite, ph_text_bytes(text ? text : ""), error);
}

static int join(ph_call *call, ph_error *error) {
    ph_session_config config = {0};
    int status = parse_invite(call, &config.invite, error);
    return status ? status : enter(call, config, error);
}

static int leave(ph_call *call, ph_error *error) {
    ph_stop_level level = json_is_true(json_object_get(call->args, "force")) ? PH_STOP_NOW : PH_STOP_GENTLY;
    if (!ph_daemon_leave(call->daemon, (int)json_integer_value(json_object_get(call->args, "room")), level))
        return ph_fail(error, PH_ERR_NO_SUCH_ROOM, "You have left that room already.");
    call->done(call, NULL);
    return 0;
}

static void on_worked(void *context, const ph_error *error) {
    ph_call *call = context;
    ph_worker_close(call->worker);
    call->done(call, error);
}

typedef struct {
    ph_call *call;
    ph_invite invite;
    char world[PH_HASH_TEXT_BYTES];
    bool stops;
} following;

static int invite_of_world(ph_store *store, following *f, ph_error *error) {
    ph_world world;
    ph_room_record record = {0};
    int status = ph_world_lookup(store, f->world, &world, error);
    if (!status && !(status = ph_room_record_for_world(store, &world.id, &record, error))) {
        f->invite.code = record.binding.code;
        memcpy(f->invite.server, record.server, sizeof record.server);
    }
    ph_grants_free(&record.grants);
    return status == PH_ERR_NOT_FOUND ? ph_fail(error, status, "That world has never had a room. Share it first.")
                                      : status;
}

static int note_follow(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    following *f = data;
    int status = *f->world ? invite_of_world(store, f, error) : 0;
    return status     ? status
           : f->stops ? ph_follows_remove(store, &f->invite.code, error)
                      : ph_follows_add(store, &f->invite, error);
}

static void on_noted(void *data, const ph_error *error) {
    const following *f = data;
    char text[PH_INVITE_TEXT_BYTES];
    ph_daemon_refollow(f->call->daemon);
    if (!error)
        ph_emit(&f->call->events, f->stops ? "unfollowed" : "following",
                json_pack("{ss}", "invite", ph_invite_text(text, &f->invite)),
                f->stops ? "The daemon no longer keeps %s." : "The daemon keeps the room and the world of %s.", text);
    on_worked(f->call, error);
}

static int follow(ph_call *call, ph_error *error) {
    following f = {.call = call, .stops = json_is_true(json_object_get(call->args, "stop"))};
    snprintf(f.world, sizeof f.world, "%s", ph_call_text(call, "world") ? ph_call_text(call, "world") : "");
    int status = *f.world ? 0 : parse_invite(call, &f.invite, error);
    if (status)
        return status;
    call->worker = ph_worker_new(loop_of(call), NULL);
    ph_worker_run(call->worker, &(ph_task){.work = note_follow, .done = on_noted}, &f, sizeof f);
    return 0;
}

static void on_examined(void *context, json_t *report) {
    ph_call *call = context;
    ph_emit(&call->events, "doctor", json_incref(report), NULL);
    call->done(call, NULL);
}

static int doctor(ph_call *call, ph_error *error PH_UNUSED) {
    const ph_daemon_settings *s = ph_daemon_settings_of(call->daemon);
    ph_doctor_config config = {*s->server ? s->server : NULL, *s->stun ? s->stun : NULL, s->paths.port_mapping,
                               s->paths.port_search};
    ph_doctor_new(loop_of(call), &config, on_examined, call);
    return 0;
}

static const ph_operation room_operations[] = {{"host", host},     {"join", join},     {"leave", leave},
                                               {"follow", follow}, {"doctor", doctor}, {0}};

static const struct {
    const char *name;
    ph_action_kind kind;
    bool needs_world, needs_folder;
} actions[] = {{"worlds", PH_ACTION_LIST, false, false},      {"log", PH_ACTION_LOG, true, false},
               {"snapshot", PH_ACTION_SNAPSHOT, false, true}, {"restore", PH_ACTION_RESTORE, true, true},
               {"verify", PH_ACTION_VERIFY, true, false},     {"forget", PH_ACTION_FORGET, true, false},
               {"people", PH_ACTION_PEOPLE, true, false}};

static int act(size_t index, ph_call *call, ph_error *error) {
    ph_action action = {.kind = actions[index].kind,
                        .world = ph_call_text(call, "world"),
                        .version = ph_call_text(call, "version"),
                        .folder = ph_call_text(call, "folder"),
                        .history_bytes = ph_daemon_settings_of(call->daemon)->copy.history_bytes,
                        .events = &call->events,
                        .done = on_worked,
                        .context = call};
    if (actions[index].needs_world && !action.world)
        return ph_fail(error, PH_ERR_USAGE, "Name a world.");
    if (actions[index].needs_folder && !action.folder)
        return ph_fail(error, PH_ERR_USAGE, "Name a folder.");
    call->worker = ph_worker_new(loop_of(call), NULL);
    ph_action_start(call->worker, &action);
    return 0;
}

static int dispatch(const char *name, ph_call *call, ph_error *error) {
    static const ph_operation *const tables[] = {room_operations, ph_public_operations};
    for (size_t i = 0; i < PH_COUNT(tables); i++)
        for (const ph_operation *each = tables[i]; each->name; each++)
            if (strcmp(each->name, name) == 0)
                return each->run(call, error);
    for (size_t i = 0; i < PH_COUNT(actions); i++)
        if (strcmp(actions[i].name, name) == 0)
            return act(i, call, error);
    return ph_fail(error, PH_ERR_USAGE, "The daemon has no operation \"%s\". It may be older: restart it.", name);
}

void ph_operation_run(const char *name, ph_call *call) {
    ph_error error;
    if (check_folder(call, &error) || dispatch(name, call, &error))
        call->done(call, &error);
}
