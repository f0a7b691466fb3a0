#include "nodera/lan_sessions.h"

#include "nodera/internal.h"
#include "nodera/tunnel.h"
#include "nodera/worlds.h"
#include "os/clock.h"
#include "tunnel/minecraft.h"

#include <stdio.h>

static const char *const state_names[] = {"offered", "shared", "declined"};

typedef struct {
    ph_beacon world;
    ph_hash id;
    ph_lan_state state;
    uint64_t detected_at;
} session;

struct ph_lan_sessions {
    ph_nodera_node *node;
    ph_lan_watch *watch;
    session items[PH_MAX_LAN_WORLDS];
    size_t count;
};

static void tell(const ph_lan_sessions *sessions, const char *event, const session *s) {
    ph_emit(sessions->node->config.events, event,
            json_pack("{so so so ss}", "session", ph_json_hex(&s->id, sizeof s->id), "world",
                      ph_json_text(s->world.name), "port", json_sprintf("%u", s->world.port), "state",
                      state_names[s->state]),
            NULL);
}

/* That of the latest session of the world that is shared, or 0. */
static uint16_t shared_port(const ph_lan_sessions *sessions, const ph_hash *id) {
    for (size_t i = sessions->count; i-- > 0;)
        if (sessions->items[i].state == PH_LAN_SHARED && ph_hash_equal(&sessions->items[i].id, id))
            return sessions->items[i].world.port;
    return 0;
}

/* Makes the registry say of the world what its sessions do. */
static void list_world(const ph_lan_sessions *sessions, const session *s) {
    ph_nodera_node *node = sessions->node;
    uint16_t port = shared_port(sessions, &s->id);
    ph_public_world *world = ph_registry_find(&node->registry, &s->id);
    if (port && !ph_registry_enter(&node->registry, &s->id, PH_WORLD_HOSTED, ph_text_bytes(s->world.name), ph_unix_ms(),
                                   &world, NULL)) {
        world->lan_port = port;
        snprintf(world->game, sizeof world->game, "127.0.0.1:%u", port);
        ph_worlds_announce_soon(node);
    } else if (!port && world && world->lan_port) {
        ph_nodera_tunnel_disconnect(node, &s->id);
        ph_worlds_withdraw(node, &s->id);
        world->added_at = world->lan_port = 0;
    }
}

static session *find(ph_lan_sessions *sessions, uint16_t port) {
    for (size_t i = 0; sessions && i < sessions->count; i++)
        if (sessions->items[i].world.port == port)
            return &sessions->items[i];
    return NULL;
}

static void open_session(ph_lan_sessions *sessions, const ph_beacon *world) {
    ph_buf named = {0};
    ph_buf_put(&named, &sessions->node->id, sizeof sessions->node->id);
    ph_buf_put_sized(&named, 4, ph_text_bytes(world->name));
    session *s = &sessions->items[sessions->count++];
    *s = (session){.world = *world, .id = ph_hash_of(ph_buf_bytes(&named)), .detected_at = ph_unix_ms()};
    ph_buf_free(&named);
    /* The same world on a new port. */
    for (const session *other = sessions->items; other < s; other++)
        s->state = ph_hash_equal(&other->id, &s->id) ? other->state : s->state;
    tell(sessions, "lan.opened", s);
    list_world(sessions, s);
}

static void on_beacon(void *context, const ph_beacon *world, bool is_open) {
    ph_lan_sessions *sessions = context;
    session *s = find(sessions, world->port);
    if (s) {
        session closed = *s;
        memmove(s, s + 1, (size_t)(sessions->items + --sessions->count - s) * sizeof *s);
        tell(sessions, "lan.closed", &closed);
        list_world(sessions, &closed);
    }
    if (is_open && sessions->count < PH_COUNT(sessions->items))
        open_session(sessions, world);
}

ph_lan_sessions *ph_lan_sessions_new(ph_nodera_node *node) {
    ph_lan_sessions *sessions = ph_alloc(sizeof *sessions);
    sessions->node = node;
    if ((sessions->watch = ph_lan_watch_new(node->loop, on_beacon, sessions)))
        return sessions;
    free(sessions);
    return NULL;
}

void ph_lan_sessions_close(ph_lan_sessions *sessions) {
    if (sessions)
        ph_lan_watch_close(sessions->watch);
    free(sessions);
}

bool ph_lan_sessions_decide(ph_nodera_node *node, uint16_t port, ph_lan_state state) {
    ph_lan_sessions *sessions = node->lan;
    static const char *const events[] = {"lan.stopped", "lan.shared", "lan.declined"};
    session *s = find(sessions, port);
    if (!s)
        return false;
    tell(sessions, events[state], s);
    for (size_t i = 0; i < sessions->count; i++)
        if (ph_hash_equal(&sessions->items[i].id, &s->id))
            sessions->items[i].state = state;
    list_world(sessions, s);
    return true;
}

bool ph_lan_sessions_are_watched(const ph_nodera_node *node) {
    return node->lan != NULL;
}

json_t *ph_lan_sessions_describe(const ph_nodera_node *node) {
    const ph_lan_sessions *sessions = node->lan;
    json_t *list = json_array();
    for (size_t i = 0; sessions && i < sessions->count; i++) {
        const session *s = &sessions->items[i];
        json_array_append_new(list, json_pack("{so so si ss sI}", "session_id", ph_json_hex(&s->id, sizeof s->id),
                                              "name", ph_json_text(s->world.name), "port", s->world.port, "state",
                                              state_names[s->state], "detected_at", (json_int_t)s->detected_at));
    }
    return json_pack("{sb ss so}", "supported", sessions != NULL, "reason",
                     sessions ? "" : "this worker cannot watch for LAN worlds", "sessions", list);
}
