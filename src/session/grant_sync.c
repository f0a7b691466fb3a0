#include "session/grant_sync.h"

#include "io/timer.h"
#include "world/people.h"
#include "world/worker.h"

#include <stdio.h>

/* `world grant`, `world verify` and the like are other processes, which tell nobody. */
#define LOOK_EVERY_MS 2000

struct ph_permits {
    ph_mesh *mesh;
    ph_worker *worker;
    ph_timer *timer;
    ph_grants grants;
    int64_t revision;
    void (*changed)(void *context);
    void *context;
};

typedef struct {
    ph_permits *permits;
    ph_grants grants; /* with no entries, or with those that the store has */
    int64_t revision;
    ph_grant_entry entry;
    char name[PH_PERSON_NAME_BYTES];
} errand;

static errand errand_for(ph_permits *permits) {
    errand e = {.permits = permits, .grants = permits->grants, .revision = permits->revision};
    e.grants.entries = NULL;
    e.grants.count = 0;
    return e;
}

static void pass_on(const ph_permits *permits, const ph_grant_entry *entry, ph_peer *to, const ph_peer *from) {
    ph_buf frame = {0};
    ph_put_gossip(&frame, &ph_kind_world_grant_gossip, permits->grants.world.bytes,
                  (ph_bytes){entry->bytes, entry->len});
    if (to)
        ph_peer_send_frame(to, ph_buf_bytes(&frame), false);
    else
        ph_mesh_broadcast_frame(permits->mesh, ph_buf_bytes(&frame), from);
    ph_buf_free(&frame);
}

static int save(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    const errand *e = data;
    return ph_grants_save(store, &e->grants, &e->entry, error);
}

static void on_gossip(void *context, ph_peer *from, const ph_message *message) {
    ph_permits *permits = context;
    ph_gossip gossip;
    const ph_grant_entry *entry =
        ph_gossip_open(&gossip, message) ? ph_grants_apply(&permits->grants, gossip.object) : NULL;
    if (!entry)
        return;
    errand e = errand_for(permits);
    e.entry = *entry;
    ph_worker_run(permits->worker, &(ph_errand){.work = save}, &e, sizeof e);
    pass_on(permits, entry, NULL, from);
    permits->changed(permits->context);
}

void ph_permits_show(const ph_permits *permits, ph_peer *peer) {
    for (size_t i = 0; i < permits->grants.count; i++)
        pass_on(permits, &permits->grants.entries[i], peer, NULL);
}

static int load(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    errand *e = data;
    int64_t before = e->revision;
    e->revision = ph_store_revision(store);
    return e->revision == before ? 0 : ph_grants_load(store, &e->grants, error);
}

static void on_loaded(void *data, const ph_error *error PH_UNUSED) {
    const errand *e = data;
    ph_permits *permits = e->permits;
    ph_timer_after(permits->timer, LOOK_EVERY_MS);
    if (e->revision == permits->revision)
        return;
    permits->revision = e->revision;
    for (const ph_grant_entry *each = e->grants.entries; each && each < e->grants.entries + e->grants.count; each++)
        if (ph_grants_apply(&permits->grants, (ph_bytes){each->bytes, each->len}))
            pass_on(permits, each, NULL, NULL);
    permits->changed(permits->context);
}

static void release(void *data) {
    ph_grants_free(&((errand *)data)->grants);
}

static void look(void *context) {
    errand e = errand_for(context);
    ph_worker_run(e.permits->worker, &(ph_errand){.work = load, .done = on_loaded, .release = release}, &e, sizeof e);
}

ph_permits *ph_permits_new(uv_loop_t *loop, ph_mesh *mesh, ph_grants *grants, void (*changed)(void *context),
                           void *context) {
    static const ph_handler handlers[] = {{&ph_kind_world_grant_gossip, on_gossip}, {0}};
    static const ph_mesh_observer observer = {.handlers = handlers};
    ph_permits *permits = ph_alloc(sizeof *permits);
    *permits = (ph_permits){.mesh = mesh,
                            .worker = ph_worker_new(loop, NULL),
                            .timer = ph_timer_new(loop, look, permits),
                            .grants = *grants,
                            .changed = changed,
                            .context = context};
    *grants = (ph_grants){0};
    ph_timer_after(permits->timer, LOOK_EVERY_MS);
    ph_mesh_observe(mesh, &observer, permits);
    return permits;
}

void ph_permits_close(ph_permits *permits) {
    if (!permits)
        return;
    ph_mesh_unobserve(permits->mesh, permits);
    ph_worker_close(permits->worker);
    ph_timer_close(permits->timer);
    ph_grants_free(&permits->grants);
    free(permits);
}

uint8_t ph_permits_role(const ph_permits *permits, const uint8_t key[PH_KEY_BYTES]) {
    return ph_grants_room_role(&permits->grants, key);
}

static int note_person(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    const errand *e = data;
    return ph_people_note(store, &e->grants.world, e->entry.key, e->name, error);
}

void ph_permits_note_person(ph_permits *permits, const uint8_t key[PH_KEY_BYTES], const char *name) {
    errand e = errand_for(permits);
    memcpy(e.entry.key, key, PH_KEY_BYTES);
    snprintf(e.name, sizeof e.name, "%s", name);
    ph_worker_run(permits->worker, &(ph_errand){.work = note_person}, &e, sizeof e);
}
