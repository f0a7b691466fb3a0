#include "daemon/daemon.h"

#include "daemon/follows.h"

#include <sys/queue.h>
#include <unistd.h>

enum { LOOK_MS = 2000, RETRY_MS = 10000, MAX_PLAYED_ROOMS = 16 };

typedef struct seat {
    ph_daemon *daemon;
    int number;
    ph_session *session; /* NULL while a followed room waits for its next try */
    ph_events events;
    bool keeps, leaving;
    ph_invite invite; /* a followed room's */
    uint64_t retry_at;
    LIST_ENTRY(seat) entry;
} seat;

struct ph_daemon {
    uv_loop_t *loop;
    ph_daemon_config config;
    ph_local_node keeper, player; /* two members, so that one can play in a room that the other keeps */
    ph_nodera_node *nodera;
    ph_worker *worker;
    ph_timer *timer;
    LIST_HEAD(, seat) seats;
    int last_number;
    ph_follows follows;
    bool stopping;
};

typedef struct {
    ph_daemon *daemon;
    ph_follows follows;
} look;

static void on_room_event(void *context, json_t *event) {
    const seat *s = context;
    const ph_events *events = s->daemon->config.events;
    json_object_set_new(event, "room", json_integer(s->number));
    events->receive(events->context, event);
}

static void remove_seat(seat *s) {
    LIST_REMOVE(s, entry);
    free(s);
}

static void on_ended(void *context, const ph_error *error) {
    seat *s = context;
    bool is_repeat = s->retry_at != 0;
    s->session = NULL;
    s->retry_at = uv_now(s->daemon->loop) + RETRY_MS;
    if (error && !is_repeat)
        ph_emit_error(&s->events, error);
    if (!s->keeps || s->leaving)
        remove_seat(s);
}

static int refile(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    return ph_follows_add(store, data, error);
}

static void on_world_known(void *context, const ph_world *world PH_UNUSED) {
    const seat *s = context;
    if (s->keeps && !s->leaving)
        ph_worker_run(s->daemon->worker, &(ph_task){.work = refile}, &s->invite, sizeof s->invite);
}

static const char *or_null(const char *text) {
    return *text ? text : NULL;
}

static void start_session(seat *s, ph_session_config config) {
    ph_daemon *daemon = s->daemon;
    ph_daemon_settings *settings = &daemon->config.settings;
    config.self = s->keeps ? &daemon->keeper : &daemon->player;
    config.events = &s->events;
    config.only_keeps = s->keeps;
    config.server = or_null(settings->server);
    config.password = or_null(settings->password);
    config.paths = settings->paths;
    config.paths.stun = or_null(settings->stun);
    config.hosting.every_ms = settings->every_ms;
    config.hosting.output_fd = STDERR_FILENO;
    config.copy = settings->copy;
    config.copy.copies |= s->keeps || config.hosting.run;
    config.copy.budget = &settings->budget;
    config.world_known = on_world_known;
    config.ended = on_ended;
    config.context = s;
    s->session = ph_session_start(daemon->loop, &config);
}

static seat *add_seat(ph_daemon *daemon) {
    seat *s = ph_alloc(sizeof *s);
    *s = (seat){.daemon = daemon, .number = ++daemon->last_number, .events = {on_room_event, s}};
    LIST_INSERT_HEAD(&daemon->seats, s, entry);
    return s;
}

static void leave(seat *s, ph_stop_level level) {
    s->leaving = true;
    if (s->session)
        ph_session_stop(s->session, level);
    else
        remove_seat(s);
}

static bool is_followed(const ph_follows *follows, const ph_invite *invite) {
    for (size_t i = 0; i < follows->count; i++)
        if (ph_code_equal(&follows->items[i].invite.code, &invite->code))
            return strcmp(follows->items[i].invite.server, invite->server) == 0;
    return false;
}

static void keep(ph_daemon *daemon, const ph_invite *invite) {
    seat *s;
    LIST_FOREACH (s, &daemon->seats, entry)
        if (s->keeps && ph_code_equal(&s->invite.code, &invite->code))
            break;
    if (!s) {
        s = add_seat(daemon);
        s->keeps = true;
        s->invite = *invite;
    }
    if (!s->session && uv_now(daemon->loop) >= s->retry_at)
        start_session(s, (ph_session_config){.invite = *invite});
}

static int read_follows(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    return ph_follows_list(store, &((look *)data)->follows, error);
}

static void on_follows(void *data, const ph_error *error) {
    const look *found = data;
    ph_daemon *daemon = found->daemon;
    ph_timer_after(daemon->timer, LOOK_MS);
    if (error)
        return;
    daemon->follows = found->follows;
    for (seat *s = LIST_FIRST(&daemon->seats), *next; s; s = next) {
        next = LIST_NEXT(s, entry);
        if (s->keeps && !s->leaving && !is_followed(&found->follows, &s->invite))
            leave(s, PH_STOP_GENTLY);
    }
    for (size_t i = 0; i < found->follows.count; i++)
        keep(daemon, &found->follows.items[i].invite);
}

static void look_again(void *context) {
    look request = {.daemon = context};
    ph_worker_run(request.daemon->worker, &(ph_task){.work = read_follows, .done = on_follows}, &request,
                  sizeof request);
}

void ph_daemon_refollow(ph_daemon *daemon) {
    if (!daemon->config.passing && !daemon->stopping)
        ph_timer_after(daemon->timer, 0);
}

int ph_daemon_open(uv_loop_t *loop, const ph_daemon_config *config, ph_daemon **opened, ph_error *error) {
    ph_daemon *daemon = ph_alloc(sizeof *daemon);
    *daemon = (ph_daemon){.loop = loop, .config = *config, .player.claim = -1};
    ph_daemon_settings *settings = &daemon->config.settings;
    int status = ph_local_node_open(&daemon->keeper, or_null(settings->name), !config->passing, error);
    if (!status)
        status = ph_local_node_open(&daemon->player, or_null(settings->name), false, error);
    ph_nodera_node_config nodera = {&daemon->keeper.keypair, ph_node_id_of(daemon->keeper.keypair.public_key, 0),
                                    config->events,          settings->paths,
                                    &settings->budget,       settings->replication_bytes,
                                    config->passing};
    if (status || (status = ph_nodera_node_open(loop, &nodera, &daemon->nodera, error))) {
        ph_daemon_free(daemon);
        return status;
    }
    daemon->worker = ph_worker_new(loop, NULL);
    daemon->timer = ph_timer_new(loop, look_again, daemon);
    ph_daemon_refollow(daemon);
    *opened = daemon;
    return 0;
}

void ph_daemon_stop(ph_daemon *daemon, ph_stop_level level) {
    if (!daemon->stopping) {
        daemon->stopping = true;
        ph_nodera_node *nodera = daemon->nodera;
        daemon->nodera = NULL;
        ph_nodera_node_close(nodera);
        ph_worker_close(daemon->worker);
        ph_timer_close(daemon->timer);
    }
    for (seat *s = LIST_FIRST(&daemon->seats), *next; s; s = next) {
        next = LIST_NEXT(s, entry);
        leave(s, level);
    }
}

void ph_daemon_free(ph_daemon *daemon) {
    if (!daemon)
        return;
    ph_local_node_close(&daemon->keeper);
    ph_local_node_close(&daemon->player);
    free(daemon);
}

ph_nodera_node *ph_daemon_nodera_node(const ph_daemon *daemon) {
    return daemon->nodera;
}

const ph_daemon_settings *ph_daemon_settings_of(const ph_daemon *daemon) {
    return &daemon->config.settings;
}

void ph_daemon_change(ph_daemon *daemon, const ph_daemon_settings *settings) {
    daemon->config.settings = *settings;
    daemon->nodera->config.replication_bytes = settings->replication_bytes;
    if (*settings->name) {
        memcpy(daemon->keeper.name, settings->name, PH_NAME_BYTES);
        memcpy(daemon->player.name, settings->name, PH_NAME_BYTES);
    }
}

int ph_daemon_enter(ph_daemon *daemon, ph_session_config config, ph_error *error) {
    size_t count = 0;
    seat *s;
    LIST_FOREACH (s, &daemon->seats, entry)
        count += !s->keeps;
    if (count >= MAX_PLAYED_ROOMS)
        return ph_fail(error, PH_ERR_BUSY, "You are in %d rooms, which is the limit. Leave one first.",
                       MAX_PLAYED_ROOMS);
    s = add_seat(daemon);
    start_session(s, config);
    return s->number;
}

bool ph_daemon_leave(ph_daemon *daemon, int room, ph_stop_level level) {
    seat *s;
    LIST_FOREACH (s, &daemon->seats, entry)
        if (s->number == room && !s->keeps)
            break;
    if (!s)
        return false;
    leave(s, level);
    return true;
}

json_t *ph_daemon_rooms(const ph_daemon *daemon) {
    json_t *rooms = json_array();
    const seat *s;
    LIST_FOREACH (s, &daemon->seats, entry) {
        if (!s->session)
            continue;
        json_t *room = ph_session_describe(s->session);
        json_object_update_new(room,
                               json_pack("{si sb sb}", "room", s->number, "keeps", s->keeps, "leaving", s->leaving));
        json_array_append_new(rooms, room);
    }
    return rooms;
}

json_t *ph_daemon_follows(const ph_daemon *daemon) {
    char invite[PH_INVITE_TEXT_BYTES];
    json_t *all = json_array();
    for (size_t i = 0; i < daemon->follows.count; i++)
        json_array_append_new(all,
                              json_pack("{ss so}", "invite", ph_invite_text(invite, &daemon->follows.items[i].invite),
                                        "world", ph_json_hex(&daemon->follows.items[i].world, PH_HASH_BYTES)));
    return all;
}
