/* The operations on rooms. */
#include "daemon/follows.h"
#include "daemon/routing.h"
#include "world/lookup.h"
#include "world/report.h"
#include "world/use.h"

static int enter(ph_request *request, ph_room_purpose purpose, ph_error *error) {
    int room = ph_daemon_enter(request->daemon, purpose, &request->args, error);
    if (room < 0)
        return room;
    if (ph_daemon_played_rooms(request->daemon))
        ph_emit(request->events, "entering", json_pack("{si}", "room", room), NULL);
    ph_request_finish(request, NULL, NULL);
    return 0;
}

static int host(ph_request *request, ph_error *error) {
    return enter(request, PH_ROOM_HOST, error);
}

static int join(ph_request *request, ph_error *error) {
    return enter(request, PH_ROOM_JOIN, error);
}

static const ph_option force = {.name = "force", .type = PH_OPTION_SWITCH, .help = "do not wait for the game to save"};

static int leave(ph_request *request, int room, ph_error *error PH_UNUSED) {
    ph_played_rooms_note_leaving(ph_daemon_played_rooms(request->daemon), room);
    ph_room_set_leave(ph_daemon_rooms(request->daemon), room,
                      ph_args_switch(&request->args, &force) ? PH_STOP_NOW : PH_STOP_GENTLY);
    ph_request_finish(request, NULL, NULL);
    return 0;
}

static const ph_option chosen_version = {
    .name = "version", .type = PH_OPTION_TEXT, .place = PH_AS_OPERAND, .required = true};
static const ph_option person = {.name = "person", .type = PH_OPTION_TEXT, .place = PH_AS_SENTENCE};
static const ph_option console_line = {.name = "line", .type = PH_OPTION_TEXT, .required = true};

static ph_session *session_of(const ph_request *request, int room) {
    return ph_room_set_session(ph_daemon_rooms(request->daemon), room);
}

static int use_in_room(ph_request *request, int room, ph_error *error PH_UNUSED) {
    ph_session_use(session_of(request, room), ph_args_text(&request->args, &chosen_version),
                   ph_request_completion(request));
    return 0;
}

typedef struct {
    ph_request *request;
    ph_world world;
    ph_head chosen, made;
} choosing;

static int choose(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    choosing *c = data;
    const ph_args *args = &c->request->args;
    ph_local_node self = {0};
    ph_local_node_rename(&self, ph_args_text(args, &ph_option_name));
    int status = ph_world_lookup(store, ph_args_text(args, &ph_argument_room_world), &c->world, error);
    return status ? status
                  : ph_world_use(store, &c->world, ph_args_text(args, &chosen_version), self.name, &c->chosen, &c->made,
                                 error);
}

static void on_chosen(void *data, const ph_error *error) {
    const choosing *c = data;
    if (!error)
        ph_report_used(c->request->events, &c->world, &c->chosen, &c->made);
    ph_request_finish(c->request, NULL, error);
}

static int use_offline(ph_request *request, ph_error *error PH_UNUSED) {
    ph_worker_run(ph_request_worker(request), &(ph_task){.work = choose, .done = on_chosen},
                  &(choosing){.request = request}, sizeof(choosing));
    return 0;
}

static int hand_over(ph_request *request, int room, ph_error *error PH_UNUSED) {
    ph_session_handover(session_of(request, room), ph_args_text(&request->args, &person),
                        ph_request_completion(request));
    return 0;
}

static int close_world(ph_request *request, int room, ph_error *error PH_UNUSED) {
    ph_session_close_world(session_of(request, room), ph_request_completion(request));
    return 0;
}

static int type_line(ph_request *request, int room, ph_error *error) {
    int status = ph_session_console(session_of(request, room), ph_args_text(&request->args, &console_line), error);
    if (!status)
        ph_request_finish(request, NULL, NULL);
    return status;
}

static const ph_option followed_invite = {.name = "invite", .type = PH_OPTION_TEXT, .place = PH_AS_SENTENCE};
static const ph_option followed_world = {.name = "world", .type = PH_OPTION_TEXT, .place = PH_AS_KEY_ALONE};
static const ph_option unfollow = {
    .name = "stop", .type = PH_OPTION_SWITCH, .help = "stop following it, and keep what is here"};

typedef struct {
    ph_request *request;
    ph_invite invite;
    const char *world;
    bool stops;
} following;

static int invite_of_world(ph_store *store, following *f, ph_error *error) {
    ph_world world;
    int status = ph_world_lookup(store, f->world, &world, error);
    if (!status)
        status = ph_follows_invite_of(store, &world.id, &f->invite, error);
    return status == PH_ERR_NOT_FOUND ? ph_fail(error, status, "That world has never had a room. Share it first.")
                                      : status;
}

static int note_follow(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    following *f = data;
    int status = f->world ? invite_of_world(store, f, error) : 0;
    return status     ? status
           : f->stops ? ph_follows_remove(store, &f->invite.code, error)
                      : ph_follows_add(store, &f->invite, error);
}

static void on_noted(void *data, const ph_error *error) {
    const following *f = data;
    char text[PH_INVITE_TEXT_BYTES];
    ph_follower_refresh(ph_daemon_follower(f->request->daemon));
    if (!error)
        ph_emit(f->request->events, f->stops ? "unfollowed" : "following",
                json_pack("{ss}", "invite", ph_invite_text(text, &f->invite)),
                f->stops ? "The daemon no longer keeps %s."
                         : "The daemon will keep the room and the world of %s, once it has found them.",
                text);
    ph_request_finish(f->request, NULL, error);
}

static int follow(ph_request *request, ph_error *error) {
    const char *invite = ph_args_text(&request->args, &followed_invite);
    following f = {.request = request,
                   .world = ph_args_text(&request->args, &followed_world),
                   .stops = ph_args_switch(&request->args, &unfollow)};
    int status = f.world ? 0 : ph_invite_parse(&f.invite, ph_text_bytes(invite ? invite : ""), error);
    if (!status)
        ph_worker_run(ph_request_worker(request), &(ph_task){.work = note_follow, .done = on_noted}, &f, sizeof f);
    return ph_option_blame(&followed_invite, status, error);
}

const ph_operation ph_room_operations[] = {
    {.name = "host", .arguments = ph_host_arguments, .needs = PH_WITH_ROOMS, .run = host, .stays = true},
    {.name = "join", .arguments = ph_join_arguments, .needs = PH_WITH_ROOMS, .run = join, .stays = true},
    {.name = "leave", .arguments = PH_ARGUMENTS(PH_WHICH_ROOM, &force), .run_in_room = leave},
    {.name = "use",
     .arguments = PH_ARGUMENTS(PH_WHICH_ROOM, &chosen_version, &ph_option_name),
     .run = use_offline,
     .run_in_room = use_in_room},
    {.name = "handover", .arguments = PH_ARGUMENTS(PH_WHICH_ROOM, &person), .run_in_room = hand_over},
    {.name = "close", .arguments = PH_ARGUMENTS(PH_WHICH_ROOM), .run_in_room = close_world},
    {.name = "console", .arguments = PH_ARGUMENTS(PH_WHICH_ROOM, &console_line), .run_in_room = type_line},
    {.name = "follow", .arguments = PH_ARGUMENTS(&followed_invite, &followed_world, &unfollow), .run = follow},
    {0},
};
