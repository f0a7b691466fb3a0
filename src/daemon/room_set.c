#include "daemon/room_set.h"

#include "daemon/standing_notices.h"

#include <sys/queue.h>

typedef struct entered {
    ph_room_set *rooms;
    int number;
    ph_room_purpose purpose;
    ph_local_node self; /* a copy, under the name that this room was given */
    ph_session *session;
    ph_events events;
    ph_room_set_observer observer;
    ph_stop_level stop;
    json_t *standing; /* see daemon/standing_notices.h */
    ph_args given;    /* its own arguments, without the settings */
    LIST_ENTRY(entered) entry;
} entered;

struct ph_room_set {
    uv_loop_t *loop;
    ph_room_set_config config;
    LIST_HEAD(, entered) all;
    int last_number;
};

ph_room_set *ph_room_set_new(uv_loop_t *loop, const ph_room_set_config *config) {
    ph_room_set *rooms = ph_alloc(sizeof *rooms);
    *rooms = (ph_room_set){.loop = loop, .config = *config};
    return rooms;
}

void ph_room_set_free(ph_room_set *rooms) {
    free(rooms);
}

bool ph_room_set_is_empty(const ph_room_set *rooms) {
    return LIST_EMPTY(&rooms->all);
}

static void on_event(void *context, json_t *event) {
    const entered *e = context;
    ph_standing_notices_take(e->standing, event);
    e->observer.event(e->observer.context, e->number, event);
}

static void on_world_known(void *context, const ph_world *world PH_UNUSED) {
    const entered *e = context;
    if (e->observer.world_known && !e->stop)
        e->observer.world_known(e->observer.context, e->number);
}

static void on_ended(void *context, const ph_error *error) {
    entered *e = context;
    const ph_room_set_config *config = &e->rooms->config;
    LIST_REMOVE(e, entry);
    e->observer.ended(e->observer.context, e->number, error);
    json_decref(e->standing);
    ph_args_free(&e->given);
    free(e);
    config->left(config->context);
}

static int check_count(const ph_room_set *rooms, ph_room_purpose purpose, ph_error *error) {
    size_t played = 0;
    const entered *e;
    LIST_FOREACH (e, &rooms->all, entry)
        played += e->purpose != PH_ROOM_FOLLOW;
    if (purpose == PH_ROOM_FOLLOW || played < PH_MAX_PLAYED_ROOMS)
        return 0;
    return ph_fail(error, PH_ERR_BUSY, "You are in %d rooms, which is the limit. Leave one first.",
                   PH_MAX_PLAYED_ROOMS);
}

static void start(entered *e, ph_session_config *session, const char *name) {
    ph_room_set *rooms = e->rooms;
    e->self = e->purpose == PH_ROOM_FOLLOW ? *rooms->config.follower : *rooms->config.player;
    ph_local_node_rename(&e->self, name);
    session->self = &e->self;
    session->events = &e->events;
    session->hosting.terminal = rooms->config.terminal;
    session->hosting.can_ask = rooms->config.can_ask;
    session->hosting.output_fd = rooms->config.output_fd;
    session->copy.budget = rooms->config.budget;
    session->world_known = on_world_known;
    session->ended = on_ended;
    session->context = e;
    e->session = ph_session_start(rooms->loop, session);
    LIST_INSERT_HEAD(&rooms->all, e, entry);
}

int ph_room_set_enter(ph_room_set *rooms, ph_room_purpose purpose, const ph_args *args,
                      const ph_room_set_observer *observer, ph_error *error) {
    const ph_option *const *options = purpose == PH_ROOM_HOST ? ph_host_arguments : ph_join_arguments;
    ph_args whole = {0};
    ph_args_inherit(&whole, options, args, NULL);
    ph_args_inherit(&whole, options, rooms->config.settings, NULL);
    ph_room_args config = {0};
    int status = check_count(rooms, purpose, error);
    if (!status && !(status = ph_room_args_read(&config, purpose, &whole, error))) {
        entered *e = ph_alloc(sizeof *e);
        status = ++rooms->last_number;
        *e = (entered){.rooms = rooms,
                       .number = status,
                       .purpose = purpose,
                       .events = {on_event, e},
                       .observer = *observer,
                       .standing = json_object()};
        ph_args_inherit(&e->given, options, args, "flag");
        start(e, &config.session, ph_args_text(&whole, &ph_option_name));
    }
    ph_room_args_free(&config);
    ph_args_free(&whole);
    return status;
}

static entered *find(const ph_room_set *rooms, int room) {
    entered *e;
    LIST_FOREACH (e, &rooms->all, entry)
        if (e->number == room)
            break;
    return e;
}

static void leave(entered *e, ph_stop_level level) {
    e->stop = PH_MAX(e->stop, level);
    ph_session_stop(e->session, level);
}

bool ph_room_set_leave(ph_room_set *rooms, int room, ph_stop_level level) {
    entered *e = find(rooms, room);
    if (e)
        leave(e, level);
    return e != NULL;
}

void ph_room_set_leave_all(ph_room_set *rooms, ph_stop_level level) {
    entered *e;
    LIST_FOREACH (e, &rooms->all, entry)
        leave(e, level);
}

void ph_room_set_apply_settings(ph_room_set *rooms) {
    const entered *e;
    LIST_FOREACH (e, &rooms->all, entry) {
        ph_args whole = {0};
        ph_args_inherit(&whole, ph_join_arguments, &e->given, NULL);
        ph_args_inherit(&whole, ph_join_arguments, rooms->config.settings, NULL);
        ph_copy_options copy = ph_room_copy_options(e->purpose, &whole);
        ph_session_set_copy_limit(e->session, copy.copies, copy.max_bytes);
        ph_args_free(&whole);
    }
}

ph_session *ph_room_set_session(const ph_room_set *rooms, int room) {
    const entered *e = find(rooms, room);
    return e ? e->session : NULL;
}

json_t *ph_room_set_describe(const ph_room_set *rooms) {
    static const char *const purposes[] = {
        [PH_ROOM_HOST] = "host", [PH_ROOM_JOIN] = "join", [PH_ROOM_FOLLOW] = "follow"};
    json_t *all = json_array();
    const entered *e;
    LIST_FOREACH (e, &rooms->all, entry) {
        json_t *room = ph_session_describe(e->session);
        ph_standing_notices_describe(e->standing, room);
        json_object_update_new(room, json_pack("{si si ss sb sb}", "room", e->number, "pid", (int)uv_os_getpid(),
                                               "purpose", purposes[e->purpose], "keeps", e->purpose == PH_ROOM_FOLLOW,
                                               "leaving", e->stop != PH_STOP_NONE));
        json_array_append_new(all, room);
    }
    return all;
}
