/* A room's life: its keys, its turns and its end. */
#include "dht/dht.h"
#include "room/internal.h"

#include <assert.h>
#include <sodium.h>

enum { TICK_MS = 500 }; /* a quarter of the time after which a member counts as quiet */

static void destroy(ph_room *room) {
    ph_members_free(room);
    ph_timer_close(room->tick);
    free(room->password);
    free(room->home_server);
    free(room->stun);
    sodium_memzero(room, sizeof *room);
    free(room);
}

typedef struct {
    ph_code code;
    ph_room_keys keys;
} derivation;

static void derive(void *data) {
    derivation *d = data;
    ph_room_keys_derive(&d->keys, &d->code);
}

static void on_derived(void *context, void *data) {
    ph_room *room = context;
    room->deriving = NULL;
    room->keys = ((const derivation *)data)->keys;
    ph_endpoint_config endpoint = {.self = room->config.self->id,
                                   .probe_key = room->keys.probe,
                                   .options = room->config.paths,
                                   .carrier = &ph_server_seat_carrier,
                                   .carrier_context = room};
    ph_error error;
    if (ph_dht_check_contacts(room->config.paths.dht, &error) ||
        ph_endpoint_new(room->loop, &endpoint, &room->endpoint, &error)) {
        ph_room_fail(room, &error);
        return;
    }
    room->state = PH_ROOM_LOOKING;
    ph_finder_start(room);
    ph_room_stir(room);
}

static void tend(void *context) {
    ph_room *room = context;
    if (room->state == PH_ROOM_CLOSED) {
        destroy(room);
        return;
    }
    if (room->state != PH_ROOM_LOOKING && room->state != PH_ROOM_INSIDE)
        return;
    ph_timer_after(room->tick, TICK_MS);
    ph_introductions_tend(room);
    if (room->meeting)
        ph_dht_meeting_tend(room->meeting);
    if (room->state == PH_ROOM_CLOSED)
        return;
    ph_presence_tend(room);
    ph_server_seat_tend(room);
    ph_finder_tend(room);
    if (room->state == PH_ROOM_INSIDE)
        ph_inviting_tend(room);
}

ph_room *ph_room_new(uv_loop_t *loop, const ph_room_config *config) {
    ph_room *room = ph_alloc(sizeof *room);
    room->loop = loop;
    room->config = *config;
    room->config.password = room->password = ph_strdup_or_null(config->password);
    room->config.home_server = room->home_server = ph_strdup_or_null(config->home_server);
    room->config.paths.stun = room->stun = ph_strdup_or_null(config->paths.stun);
    room->online_since_ms = PH_NEVER;
    room->needs_witness = !config->hosts;
    room->tick = ph_timer_new(loop, tend, room);
    TAILQ_INIT(&room->members);
    room->deriving = ph_blocking_start(loop, &(ph_blocking_task){.work = derive, .done = on_derived, .context = room},
                                       &(derivation){.code = config->invite.code}, sizeof(derivation));
    return room;
}

/* The memory goes a moment later, since an observer may be calling. */
void ph_room_close(ph_room *room) {
    if (!room)
        return;
    room->state = PH_ROOM_CLOSED;
    ph_blocking_close(room->deriving);
    ph_dht_meeting_close(room->meeting);
    room->meeting = NULL;
    ph_members_close(room);
    ph_room_client_close(room->client);
    ph_finder_close(room);
    ph_endpoint_close(room->endpoint);
    ph_room_stir(room);
}

void ph_room_observe(ph_room *room, const ph_room_observer *observer, void *context) {
    assert(room->observer_count < PH_ROOM_MAX_OBSERVERS);
    room->observers[room->observer_count].calls = observer;
    room->observers[room->observer_count++].context = context;
}

void ph_room_set_hosting(ph_room *room, bool hosting) {
    if (room->hosting == hosting)
        return;
    room->hosting = hosting;
    *room->told_invite = '\0';
    room->told_reach = NULL;
    ph_room_stir(room);
}

const ph_invite *ph_room_invite(const ph_room *room) {
    return &room->config.invite;
}

void ph_room_set_note(ph_room *room, const ph_version_note *note) {
    if (!ph_version_note_outranks(note, &room->own_note))
        return;
    room->own_note = *note;
    ph_room_stir(room);
}

const ph_version_note *ph_room_newest_note(const ph_room *room) {
    return room->newest_note.number ? &room->newest_note : NULL;
}
