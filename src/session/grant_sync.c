#include "session/grant_sync.h"

#include "io/timer.h"
#include "mesh/gossip.h"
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
} grant_job;

static grant_job job_for(ph_grant_sync *grant_sync) {
    grant_job job = {.grant_sync = grant_sync, .grants = grant_sync->grants, .revision = grant_sync->revision};
    job.grants.entries = NULL;
    job.grants.count = 0;
    return job;
}

static int save(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    const grant_job *job = data;
    return ph_grants_save(store, &job->grants, &job->entry, error);
}

static void on_gossip(void *context, ph_peer *from, const ph_message *message) {
    ph_grant_sync *grant_sync = context;
    ph_gossip gossip;
    const ph_grant_entry *entry = ph_gossip_open(&gossip, message)
                                      ? ph_gossip_take_grant(grant_sync->mesh, &grant_sync->grants, gossip.object, from)
                                      : NULL;
    if (!entry)
        return;
    grant_job job = job_for(grant_sync);
    job.entry = *entry;
    ph_worker_run(grant_sync->worker, &(ph_task){.work = save}, &job, sizeof job);
    grant_sync->changed(grant_sync->context);
}

void ph_grant_sync_show(const ph_grant_sync *grant_sync, ph_peer *peer) {
    ph_gossip_send_grants(peer, &grant_sync->grants);
}

static int load(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    grant_job *job = data;
    int64_t before = job->revision;
    job->revision = ph_store_revision(store);
    return job->revision == before ? 0 : ph_grants_load(store, &job->grants, error);
}

static void on_loaded(void *data, const ph_error *error PH_UNUSED) {
    const grant_job *job = data;
    ph_grant_sync *grant_sync = job->grant_sync;
    ph_timer_after(grant_sync->timer, LOOK_EVERY_MS);
    if (job->revision == grant_sync->revision)
        return;
    grant_sync->revision = job->revision;
    for (const ph_grant_entry *each = job->grants.entries; each && each < job->grants.entries + job->grants.count;
         each++)
        ph_gossip_take_grant(grant_sync->mesh, &grant_sync->grants, (ph_bytes){each->bytes, each->len}, NULL);
    grant_sync->changed(grant_sync->context);
}

static void release(void *data) {
    ph_grants_free(&((grant_job *)data)->grants);
}

static void look(void *context) {
    grant_job job = job_for(context);
    ph_worker_run(job.grant_sync->worker, &(ph_task){.work = load, .done = on_loaded, .release = release}, &job,
                  sizeof job);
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
    const grant_job *job = data;
    return ph_people_note(store, &job->grants.world, job->entry.key, job->name, error);
}

void ph_grant_sync_note_person(ph_grant_sync *grant_sync, const uint8_t key[PH_KEY_BYTES], const char *name) {
    grant_job job = job_for(grant_sync);
    memcpy(job.entry.key, key, PH_KEY_BYTES);
    snprintf(job.name, sizeof job.name, "%s", name);
    ph_worker_run(grant_sync->worker, &(ph_task){.work = note_person}, &job, sizeof job);
}
