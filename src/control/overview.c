#include "control/overview.h"

#include "base/json.h"
#include "control/library.h"
#include "daemon/routing.h"
#include "daemon/settings_list.h"
#include "io/local_socket.h"
#include "io/timer.h"
#include "nodera/lan_sessions.h"
#include "os/autostart.h"
#include "os/clock.h"
#include "os/socket_table.h"

enum {
    WAIT_MS = 800,         /* the page takes a daemon that is silent for three seconds to be stuck */
    OTHERS_FRESH_MS = 500, /* so that several tabs share one look */
    WORLDS_FRESH_MS = 1500,
    GAMES_FRESH_MS = 5000, /* that look goes through many folders */
};

typedef struct {
    uint64_t fresh_until_ms;
    bool is_being_read;
} freshness;

struct ph_overview {
    uv_loop_t *loop;
    ph_daemon *daemon;
    const ph_tasks *tasks;
    uint64_t tasks_ended;
    ph_worker *worker; /* NULL once it is closed */
    ph_timer *deadline;
    ph_buf waiting; /* of ph_completion */
    json_t *read;   /* what the worker last found: {worlds, store_failure, recipes, autostart} */
    json_t *other_rooms;
    freshness others, worlds;
    uint64_t games_fresh_until_ms;
};

/* Servers that run here already, and so can be shared as they are. Sharing no port follows the world that is open to
 * LAN. */
static json_t *running_games(const ph_overview *overview) {
    const ph_nodera_node *nodera = ph_daemon_nodera_node(overview->daemon);
    json_t *games = json_array(), *lan = nodera ? ph_lan_sessions_describe(nodera) : NULL, *recipe;
    const json_t *open = json_array_get(json_object_get(lan, "sessions"), 0);
    if (open)
        json_array_append_new(
            games,
            json_pack("{so ss}", "name", json_sprintf("Minecraft: %s", ph_field_text(open, "name")), "ports", ""));
    json_decref(lan);
    size_t i;
    json_array_foreach (json_object_get(overview->read, "recipes"), i, recipe)
        if (ph_field_true(recipe, "listening"))
            json_array_append_new(games, json_pack("{ss sO}", "name", ph_field_text(recipe, "title"), "ports",
                                                   json_object_get(recipe, "ports")));
    return games;
}

static json_t *compose(const ph_overview *overview) {
    const ph_daemon *daemon = overview->daemon;
    const ph_nodera_node *nodera = ph_daemon_nodera_node(daemon);
    json_t *rooms = ph_daemon_describe_rooms(daemon);
    json_array_extend(rooms, overview->other_rooms);
    json_t *state = json_pack(
        "{sI si sb so so so so so so so? so?}", "at", (json_int_t)ph_unix_ms(), "pid", (int)uv_os_getpid(), "stopping",
        ph_daemon_parts_of(daemon) != PH_WITH_EVERYTHING, "rooms", rooms, "outcomes",
        ph_played_rooms_outcomes(ph_daemon_played_rooms(daemon)), "follows",
        ph_follower_describe(ph_daemon_follower(daemon)), "games", running_games(overview), "tasks",
        ph_tasks_describe(overview->tasks), "settings", ph_settings_list(ph_daemon_settings(daemon)), "public_worlds",
        nodera ? ph_nodera_node_worlds(nodera) : NULL, "trackers", nodera ? ph_nodera_node_trackers(nodera) : NULL);
    json_object_update(state, overview->read);
    return state;
}

static void answer(void *context) {
    ph_overview *overview = context;
    ph_buf waiting = overview->waiting;
    overview->waiting = (ph_buf){0};
    ph_timer_at(overview->deadline, PH_NEVER);
    json_t *state = waiting.len ? compose(overview) : NULL;
    for (size_t i = 0; i < waiting.len / sizeof(ph_completion); i++)
        ph_complete((ph_completion *)waiting.data + i, json_incref(state), NULL);
    json_decref(state);
    ph_buf_free(&waiting);
}

static void answer_if_read(ph_overview *overview) {
    if (!overview->others.is_being_read && !overview->worlds.is_being_read)
        ph_timer_after(overview->deadline, 0);
}

static void free_overview(ph_overview *overview) {
    json_decref(overview->read);
    json_decref(overview->other_rooms);
    free(overview);
}

/* A process that has gone silent keeps the rooms that it last told of, marked as stale. */
static void on_others(void *context, json_t *processes, const ph_error *error PH_UNUSED) {
    ph_overview *overview = context;
    overview->others.is_being_read = false;
    if (!overview->worker) {
        free_overview(overview);
        return;
    }
    json_t *rooms = json_array(), *process, *room;
    size_t i, j;
    json_array_foreach (processes, i, process) {
        json_array_extend(rooms, json_object_get(process, "rooms"));
        json_array_foreach (overview->other_rooms, j, room)
            if (ph_field_true(process, "silent") && ph_field_number(room, "pid") == ph_field_number(process, "pid")) {
                json_object_set_new(room, "stale", json_true());
                json_array_append(rooms, room);
            }
    }
    json_decref(overview->other_rooms);
    overview->other_rooms = rooms;
    answer_if_read(overview);
}

typedef struct {
    ph_overview *overview;
    bool with_games;
    json_t *found;
    uint8_t own_key[PH_KEY_BYTES];
} reading;

static void note_listening(json_t *recipe) {
    const char *first = json_string_value(json_array_get(json_object_get(recipe, "ports"), 0));
    ph_shares shares = {0};
    if (!first || ph_shares_add(&shares, first, NULL))
        return;
    ph_addr found = ph_socket_table_find(shares.items[0].udp, shares.items[0].port);
    json_object_set_new(recipe, "listening", json_boolean(ph_addr_is_set(&found)));
}

static int read_library(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    reading *r = data;
    if (r->with_games) {
        json_t *recipes = ph_library_games();
        for (size_t i = 0; i < json_array_size(recipes); i++)
            note_listening(json_array_get(recipes, i));
        json_object_set_new(r->found, "recipes", recipes);
        json_object_set_new(r->found, "autostart", json_boolean(ph_autostart_is_installed()));
    }
    json_t *worlds = NULL;
    int status = ph_library_worlds(store, r->own_key, &worlds, error);
    if (!status)
        json_object_set(r->found, "worlds", worlds);
    json_decref(worlds);
    return status;
}

static void on_read(void *data, const ph_error *error) {
    const reading *r = data;
    json_object_update(r->overview->read, r->found);
    json_object_set_new(r->overview->read, "store_failure", error ? ph_error_json(error) : json_null());
    r->overview->worlds.is_being_read = false;
    answer_if_read(r->overview);
}

static void release_reading(void *data) {
    json_decref(((reading *)data)->found);
}

/* True if the caller should read it now. */
static bool begin_reading(freshness *part, uint64_t now_ms, uint64_t fresh_ms) {
    if (part->is_being_read || now_ms < part->fresh_until_ms)
        return false;
    *part = (freshness){now_ms + fresh_ms, true};
    return true;
}

void ph_overview_get(ph_overview *overview, ph_completion completion) {
    uint64_t now_ms = uv_now(overview->loop);
    ph_buf_put(&overview->waiting, &completion, sizeof completion);
    if (!ph_timer_is_set(overview->deadline))
        ph_timer_after(overview->deadline, WAIT_MS);
    if (overview->tasks_ended != ph_tasks_ended(overview->tasks)) {
        overview->tasks_ended = ph_tasks_ended(overview->tasks);
        overview->worlds.fresh_until_ms = overview->games_fresh_until_ms = 0;
    }
    if (begin_reading(&overview->worlds, now_ms, WORLDS_FRESH_MS)) {
        reading r = {
            .overview = overview, .with_games = now_ms >= overview->games_fresh_until_ms, .found = json_object()};
        memcpy(r.own_key, ph_daemon_public_key(overview->daemon), PH_KEY_BYTES);
        if (r.with_games)
            overview->games_fresh_until_ms = now_ms + GAMES_FRESH_MS;
        ph_worker_run(overview->worker, &(ph_task){.work = read_library, .done = on_read, .release = release_reading},
                      &r, sizeof r);
    }
    if (begin_reading(&overview->others, now_ms, OTHERS_FRESH_MS))
        ph_local_ask_all(overview->loop, ph_local_request("describe", NULL), PH_PROCESS_PATIENCE_MS,
                         (ph_completion){.done = on_others, .context = overview});
    answer_if_read(overview);
}

void ph_overview_outdate(ph_overview *overview) {
    overview->worlds.fresh_until_ms = 0;
}

ph_overview *ph_overview_new(uv_loop_t *loop, ph_daemon *daemon, const ph_tasks *tasks) {
    ph_overview *overview = ph_alloc(sizeof *overview);
    *overview = (ph_overview){.loop = loop,
                              .daemon = daemon,
                              .tasks = tasks,
                              .worker = ph_worker_new(loop, NULL),
                              .deadline = ph_timer_new(loop, answer, overview),
                              .read = json_object(),
                              .other_rooms = json_array()};
    return overview;
}

void ph_overview_close(ph_overview *overview) {
    if (!overview)
        return;
    for (size_t i = 0; i < overview->waiting.len / sizeof(ph_completion); i++)
        ph_completion_abandon((ph_completion *)overview->waiting.data + i);
    ph_buf_free(&overview->waiting);
    ph_timer_close(overview->deadline);
    ph_worker_close(overview->worker);
    overview->worker = NULL;
    if (!overview->others.is_being_read)
        free_overview(overview);
}
