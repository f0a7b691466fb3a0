#include "daemon/follower.h"

#include "base/json.h"
#include "daemon/follows.h"
#include "io/timer.h"
#include "world/worker.h"

#include <sys/queue.h>

/* Another process may change the follows, and the store tells nobody. */
#define READ_EVERY_MS 2000
/* Soon enough for a friend who has just started, and no burden on a server that refuses. */
#define RETRY_MS 10000

typedef struct followed {
    ph_follower *follower;
    ph_invite invite;
    ph_hash world;
    int room;     /* 0 between two tries */
    bool dropped; /* the store no longer lists it, and its room is being left */
    uint64_t retry_at;
    ph_error failure;
    LIST_ENTRY(followed) entry;
} followed;

struct ph_follower {
    uv_loop_t *loop;
    ph_room_set *rooms;
    const ph_events *events;
    ph_worker *worker; /* NULL once it has stopped */
    ph_timer *timer;
    LIST_HEAD(, followed) all;
};

static void on_event(void *context, int room, json_t *event) {
    const ph_events *events = ((followed *)context)->follower->events;
    json_object_set_new(event, "room", json_integer(room));
    events->receive(events->context, event);
}

static int file_with_world(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    return ph_follows_add(store, data, error);
}

static void on_world_known(void *context, int room PH_UNUSED) {
    followed *f = context;
    f->failure.code = 0;
    if (f->follower->worker)
        ph_worker_run(f->follower->worker, &(ph_task){.work = file_with_world}, &f->invite, sizeof f->invite);
}

static void forget(followed *f) {
    LIST_REMOVE(f, entry);
    free(f);
}

static void pass_on_failure(void *context, json_t *event) {
    on_event(context, ((followed *)context)->room, event);
}

static void on_ended(void *context, int room PH_UNUSED, const ph_error *error) {
    followed *f = context;
    if (error && error->code != f->failure.code)
        ph_emit_error(&(ph_events){pass_on_failure, f}, error);
    f->failure = error ? *error : (ph_error){0};
    f->room = 0;
    f->retry_at = uv_now(f->follower->loop) + RETRY_MS;
    if (f->dropped)
        forget(f);
}

static void enter(followed *f) {
    char text[PH_INVITE_TEXT_BYTES];
    json_t *request = json_pack("{ss}", "invite", ph_invite_text(text, &f->invite));
    ph_args args = {0};
    ph_error error;
    int room = ph_args_read_json(&args, ph_join_arguments, request, &error);
    if (!room)
        room = ph_room_set_enter(f->follower->rooms, PH_ROOM_FOLLOW, &args,
                                 &(ph_room_set_observer){on_event, on_world_known, on_ended, f}, &error);
    ph_args_free(&args);
    json_decref(request);
    if (room < 0)
        on_ended(f, 0, &error);
    else
        f->room = room;
}

static bool is_listed(const ph_follows *follows, const ph_invite *invite) {
    for (size_t i = 0; i < follows->count; i++)
        if (ph_code_equal(&follows->items[i].invite.code, &invite->code))
            return strcmp(follows->items[i].invite.server, invite->server) == 0;
    return false;
}

static void follow(ph_follower *follower, const ph_invite *invite, const ph_hash *world) {
    followed *f;
    LIST_FOREACH (f, &follower->all, entry)
        if (ph_code_equal(&f->invite.code, &invite->code))
            break;
    if (!f) {
        f = ph_alloc(sizeof *f);
        *f = (followed){.follower = follower, .invite = *invite};
        LIST_INSERT_HEAD(&follower->all, f, entry);
    }
    f->world = *world;
    if (!f->room && uv_now(follower->loop) >= f->retry_at)
        enter(f);
}

typedef struct {
    ph_follower *follower;
    ph_follows follows;
} reading;

static int read_follows(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    return ph_follows_list(store, &((reading *)data)->follows, error);
}

static void on_read(void *data, const ph_error *error) {
    const reading *found = data;
    ph_follower *follower = found->follower;
    ph_timer_after(follower->timer, READ_EVERY_MS);
    if (error)
        return;
    for (followed *f = LIST_FIRST(&follower->all), *next; f; f = next) {
        next = LIST_NEXT(f, entry);
        f->dropped |= !is_listed(&found->follows, &f->invite);
        if (f->dropped && !ph_room_set_leave(follower->rooms, f->room, PH_STOP_GENTLY))
            forget(f);
    }
    for (size_t i = 0; i < found->follows.count; i++)
        follow(follower, &found->follows.items[i].invite, &found->follows.items[i].world);
}

static void start_reading(void *context) {
    reading request = {.follower = context};
    ph_worker_run(request.follower->worker, &(ph_task){.work = read_follows, .done = on_read}, &request,
                  sizeof request);
}

ph_follower *ph_follower_new(uv_loop_t *loop, ph_room_set *rooms, const ph_events *events) {
    ph_follower *follower = ph_alloc(sizeof *follower);
    *follower = (ph_follower){.loop = loop,
                              .rooms = rooms,
                              .events = events,
                              .worker = ph_worker_new(loop, NULL),
                              .timer = ph_timer_new(loop, start_reading, follower)};
    ph_follower_refresh(follower);
    return follower;
}

void ph_follower_stop(ph_follower *follower) {
    if (!follower)
        return;
    ph_worker_close(follower->worker);
    ph_timer_close(follower->timer);
    follower->worker = NULL;
    follower->timer = NULL;
}

void ph_follower_free(ph_follower *follower) {
    for (followed *f = follower ? LIST_FIRST(&follower->all) : NULL, *next; f; f = next) {
        next = LIST_NEXT(f, entry);
        free(f);
    }
    free(follower);
}

void ph_follower_refresh(ph_follower *follower) {
    if (follower && follower->timer)
        ph_timer_after(follower->timer, 0);
}

json_t *ph_follower_describe(const ph_follower *follower) {
    char invite[PH_INVITE_TEXT_BYTES];
    json_t *all = json_array();
    const followed *f;
    LIST_FOREACH (f, &follower->all, entry)
        if (!f->dropped)
            json_array_append_new(all, json_pack("{ss so si so?}", "invite", ph_invite_text(invite, &f->invite),
                                                 "world", ph_json_hex(&f->world, PH_HASH_BYTES), "room", f->room,
                                                 "failure", f->failure.code ? ph_error_json(&f->failure) : NULL));
    return all;
}
