#include "session/grant_sync.h"

#include "io/timer.h"
#include "world/people.h"
#include "world/worker.h"

#include <stdio.h>

/* `world grant`, `world verify` and the like are other processes, which tell nobody. */
#define LOOK_EVERY_MS 2000

struct ph_grant_sync {
    ph_mesh *mesh;
    ph_worker *worker;
    ph_timer *timer;
    ph_grants grants;
    int64_t revision;
    void (*changed)(void *context);
    void *context;
};

typedef struct {
    ph_grant_sync *grant_sync;
    ph_grants grants; /* with no entries, or with those that the store has */
    int64_t revision;
    ph_grant_entry entry;
    char name[PH_PERSON_NAME_BYTES];
} task;

static task task_for(ph_grant_sync *grant_sync) {
    task e = {.grant_sync = grant_sync, .grants = grant_sync->grants, .revision = grant_sync->revision};
    e.grants.entries = NULL;
    e.grants.count = 0;
    return e;
}

static void pass_on(const ph_grant_sync *grant_sync, const ph_grant_entry *entry, ph_peer *to, const ph_peer *from) {
    ph_buf frame = {0};
    ph_put_gossip(&frame, &ph_kind_world_grant_gossip, grant_sync->grants.world.bytes,
                  (ph_bytes){entry->bytes, entry->len});
    if (to)
        ph_peer_send_frame(to, ph_buf_bytes(&frame), false);
    else
        ph_mesh_broadcast_frame(grant_sync->mesh, ph_buf_bytes(&frame), from);
    ph_buf_free(&frame);
}

static int save(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    const task *e = data;
    return ph_grants_save(store, &e->grants, &e->entry, error);
}

static void on_gossip(void *context, ph_peer *from, const ph_message *message) {
    ph_grant_sync *grant_sync = context;
    ph_gossip gossip;
    const ph_grant_entry *entry =
        ph_gossip_open(&gossip, message) ? ph_grants_apply(&grant_sync->grants, gossip.object) : NULL;
    if (!entry)
        return;
    task e = task_for(grant_sync);
    e.entry = *entry;
    ph_worker_run(grant_sync->worker, &(ph_task){.work = save}, &e, sizeof e);
    pass_on(grant_sync, entry, NULL, from);
    grant_sync->changed(grant_sync->context);
}

void ph_grant_sync_show(const ph_grant_sync *grant_sync, ph_peer *peer) {
    for (size_t i = 0; i < grant_sync->grants.count; i++)
        pass_on(grant_sync, &grant_sync->grants.entries[i], peer, NULL);
}

static int load(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    task *e = data;
    int64_t before = e->revision;
    e->revision = ph_store_revision(store);
    return e->revision == before ? 0 : ph_grants_load(store, &e->grants, error);
}

static void on_loaded(void *data, const ph_error *error PH_UNUSED) {
    const task *e = data;
    ph_grant_sync *grant_sync = e->grant_sync;
    ph_timer_after(grant_sync->timer, LOOK_EVERY_MS);
    if (e->revision == grant_sync->revision)
        return;
    grant_sync->revision = e->revision;
    for (const ph_grant_entry *each = e->grants.entries; each && each < e->grants.entries + e->grants.count; each++)
        if (ph_grants_apply(&grant_sync->grants, (ph_bytes){each->bytes, each->len}))
            pass_on(grant_sync, each, NULL, NULL);
    grant_sync->changed(grant_sync->context);
}

static void release(void *data) {
    ph_grants_free(&((task *)data)->grants);
}

static void look(void *context) {
    task e = task_for(context);
    ph_worker_run(e.grant_sync->worker, &(ph_task){.work = load, .done = on_loaded, .release = release}, &e, sizeof e);
}

ph_grant_sync *ph_grant_sync_new(uv_loop_t *loop, ph_mesh *mesh, ph_grants *grants, void (*changed)(void *context),
                                 void *context) {
    static const ph_handler handlers[] = {{&ph_kind_world_grant_gossip, on_gossip}, {0}};
    static const ph_mesh_observer observer = {.handlers = handlers};
    ph_grant_sync *grant_sync = ph_alloc(sizeof *grant_sync);
    *grant_sync = (ph_grant_sync){.mesh = mesh,
                                  .worker = ph_worker_new(loop, NULL),
                                  .timer = ph_timer_new(loop, look, grant_sync),
                                  .grants = *grants,
                                  .changed = changed,
                                  .context = context};
    *grants = (ph_grants){0};
    ph_timer_after(grant_sync->timer, LOOK_EVERY_MS);
    ph_mesh_observe(mesh, &observer, grant_sync);
    return grant_sync;
}

void ph_grant_sync_close(ph_grant_sync *grant_sync) {
    if (!grant_sync)
        return;
    ph_mesh_unobserve(grant_sync->mesh, grant_sync);
    ph_worker_close(grant_sync->worker);
    ph_timer_close(grant_sync->timer);
    ph_grants_free(&grant_sync->grants);
    free(grant_sync);
}

uint8_t ph_grant_sync_role(const ph_grant_sync *grant_sync, const uint8_t key[PH_KEY_BYTES]) {
    return ph_grants_room_role(&grant_sync->grants, key);
}

static int note_person(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    const task *e = data;
    return ph_people_note(store, &e->grants.world, e->entry.key, e->name, error);
}

void ph_grant_sync_note_person(ph_grant_sync *grant_sync, const uint8_t key[PH_KEY_BYTES], const char *name) {
    task e = task_for(grant_sync);
    memcpy(e.entry.key, key, PH_KEY_BYTES);
    snprintf(e.name, sizeof e.name, "%s", name);
    ph_worker_run(grant_sync->worker, &(ph_task){.work = note_person}, &e, sizeof e);
}
