#include "world/actions.h"

#include "base/json.h"
#include "base/text.h"
#include "config/identity.h"
#include "world/listing.h"
#include "world/lookup.h"
#include "world/packs.h"
#include "world/people.h"
#include "world/prune.h"
#include "world/report.h"
#include "world/verify.h"
#include "world/world_use.h"

typedef struct {
    ph_job job;
    ph_action action;
    ph_completion completion;
    ph_world world; /* the one that the action names */
    /* Events are gathered on the pool thread, and emitted on the loop's. */
    ph_events gatherer;
    json_t *gathered;
} running;

static void gather(void *context, json_t *event) {
    json_array_append(((running *)context)->gathered, event);
}

static int report_forks(running *self, ph_store *store, const ph_hash *world, ph_error *error) {
    ph_forks forks;
    int status = ph_forks_list(store, world, &forks, error);
    for (size_t i = 0; !status && i < forks.count; i++) {
        ph_report_fork(&self->gatherer, &forks.at[i]);
        status = ph_history_mark_told(store, &forks.at[i].tip.id, error);
    }
    free(forks.at);
    return status;
}

static int take_snapshot(running *self, ph_store *store, ph_error *error) {
    ph_keypair key;
    ph_snapshot snapshot;
    ph_snapshot_options options = {.folder = self->action.folder,
                                   .author = &key,
                                   .excludes = self->action.excludes,
                                   .progress = &self->job.progress};
    int status = ph_identity_load(&key, error);
    if (status || (status = ph_snapshot_take(store, &options, &snapshot, error)))
        return status;
    ph_report_snapshot(&self->gatherer, &snapshot);
    if (!snapshot.created)
        return 0;
    status = report_forks(self, store, &snapshot.world.id, error);
    ph_error untidy;
    int tidied = ph_store_prune(store, &snapshot.world.id, self->action.history_bytes, options.progress, &untidy);
    if (tidied && tidied != PH_ERR_CANCELLED)
        ph_emit_notice(&self->gatherer, "untidy", "Old versions could not be cleared away. %s", untidy.message);
    return status;
}

static int restore(running *self, ph_store *store, ph_error *error) {
    ph_keypair key;
    ph_version version;
    ph_restored restored;
    int status = ph_version_lookup(store, &self->world, self->action.version, &version, error);
    if (status || (self->action.replace && (status = ph_identity_load(&key, error))))
        return status;
    ph_restore_options options = {.version = version.head.id,
                                  .folder = self->action.folder,
                                  .chosen = !version.newest || self->action.replace,
                                  .excludes = self->action.excludes,
                                  .replace_as = self->action.replace ? &key : NULL,
                                  .progress = &self->job.progress};
    if (!(status = (self->action.restore ? self->action.restore : ph_restore)(store, &options, &restored, error)))
        ph_report_restored(&self->gatherer, &restored, self->action.folder);
    return status;
}

static int list_one(running *self, ph_store *store, const ph_world *world, ph_error *error) {
    int status = ph_list_world(store, world, &self->gatherer, error);
    if (status || !self->action.describe_more)
        return status;
    json_t *event = json_array_get(self->gathered, json_array_size(self->gathered) - 1);
    json_object_update_new(event, self->action.describe_more(store, &world->id));
    char folder[1024];
    const char *invite = ph_field_text(event, "invite");
    ph_text_clean(folder, sizeof folder, ph_text_bytes(ph_field_text(event, "folder")));
    char *text = ph_format("%s%s%s%s%s", ph_field_text(event, "message"), *folder ? "\n    " : "", folder,
                           *invite ? "\n    " : "", invite);
    json_object_set_new(event, "message", json_string(text));
    free(text);
    return 0;
}

static int list(running *self, ph_store *store, ph_error *error) {
    if (self->action.world)
        return list_one(self, store, &self->world, error);
    ph_world *worlds;
    size_t count;
    int status = ph_store_worlds(store, &worlds, &count, error);
    for (size_t i = 0; !status && i < count; i++)
        status = list_one(self, store, &worlds[i], error);
    free(worlds);
    return status;
}

static int show_log(running *self, ph_store *store, ph_error *error) {
    return ph_list_versions(store, &self->world, &self->gatherer, error);
}

static int verify(running *self, ph_store *store, ph_error *error) {
    ph_verified found;
    int status = ph_store_verify(store, &self->world.id, &self->job.progress, &found, error);
    if (status)
        return status;
    char size[PH_SIZE_TEXT_BYTES];
    bool sound = !found.damaged_versions;
    json_t *fields =
        json_pack("{so so sb sI sI sI sI sI}", "world", ph_json_hex(&self->world.id, PH_HASH_BYTES), "name",
                  ph_json_text(self->world.name), "ok", sound, "versions", (json_int_t)found.versions,
                  "damaged_versions", (json_int_t)found.damaged_versions, "pieces", (json_int_t)found.pieces,
                  "damaged_pieces", (json_int_t)found.damaged_pieces, "bytes", (json_int_t)found.bytes);
    const char *plural = found.versions == 1 ? "" : "s";
    if (sound) {
        /* A room that is open mends what it finds, and may have been quicker. */
        ph_emit(&self->gatherer, "verified", fields, "Read %s in %zu version%s of %s: %s.",
                ph_size_text(size, found.bytes), found.versions, plural, self->world.name,
                found.damaged_pieces ? "there was damage, which has been repaired meanwhile" : "all is sound");
        return 0;
    }
    ph_emit(&self->gatherer, "verified", fields, "Checked %zu version%s of %s.", found.versions, plural,
            self->world.name);
    return ph_fail_because(error, PH_ERR_DAMAGED, "which_version",
                           "Damage touches %zu of them. It is repaired from any friend who has the world once you are "
                           "in a room together, or from the save folder at its next snapshot.",
                           found.damaged_versions);
}

static int forget(running *self, ph_store *store, ph_error *error) {
    uint64_t before = ph_packs_bytes(store);
    int status = ph_world_check_unused(store, &self->world, error);
    if (status || (status = ph_store_forget(store, &self->world.id, error)))
        return status;
    /* Whatever stops this, a later clean-up frees the space. */
    ph_store_reclaim(store, &self->job.progress, NULL);
    uint64_t after = ph_packs_bytes(store), freed = before - PH_MIN(after, before);
    char size[PH_SIZE_TEXT_BYTES];
    json_t *fields = json_pack("{so so sI}", "world", ph_json_hex(&self->world.id, PH_HASH_BYTES), "name",
                               ph_json_text(self->world.name), "freed_bytes", (json_int_t)freed);
    ph_emit(&self->gatherer, "forgotten", fields,
            "%s is no longer kept here, nor is its invite (%s freed). No save folder was touched.", self->world.name,
            ph_size_text(size, freed));
    return 0;
}

static int list_people(running *self, ph_store *store, ph_error *error) {
    return ph_people_list(store, &self->world, &self->gatherer, error);
}

static int grant(running *self, ph_store *store, ph_error *error) {
    ph_keypair key;
    int status = ph_identity_load(&key, error);
    return status ? status
                  : ph_people_grant(store, &self->world, &key, self->action.who, self->action.role, &self->gatherer,
                                    error);
}

static const struct {
    int (*run)(running *self, ph_store *store, ph_error *error);
    const char *task;
} kinds[] = {
    [PH_ACTION_SNAPSHOT] = {take_snapshot, "Saving"},
    [PH_ACTION_RESTORE] = {restore, "Restoring"},
    [PH_ACTION_LIST] = {list, NULL},
    [PH_ACTION_LOG] = {show_log, NULL},
    [PH_ACTION_VERIFY] = {verify, "Verifying"},
    [PH_ACTION_FORGET] = {forget, "Freeing space"},
    [PH_ACTION_PEOPLE] = {list_people, NULL},
    [PH_ACTION_GRANT] = {grant, NULL},
};

static int work(ph_job *job, ph_store *store, ph_error *error) {
    running *self = PH_OWNER(job, running, job);
    int status = self->action.world ? ph_world_lookup(store, self->action.world, &self->world, error) : 0;
    return status ? status : kinds[self->action.kind].run(self, store, error);
}

static void done(ph_job *job, const ph_error *error, bool abandoned) {
    running *self = PH_OWNER(job, running, job);
    const ph_action *action = &self->action;
    const ph_events *events = abandoned ? NULL : self->completion.events;
    for (size_t i = 0; events && i < json_array_size(self->gathered); i++)
        events->receive(events->context, json_array_get(self->gathered, i));
    if (abandoned)
        ph_completion_abandon(&self->completion);
    ph_complete(&self->completion, NULL, error);
    json_decref(self->gathered);
    free((char *)action->world);
    free((char *)action->version);
    free((char *)action->folder);
    free((char *)action->who);
    for (size_t i = 0; action->excludes && action->excludes[i]; i++)
        free((char *)action->excludes[i]);
    free((void *)action->excludes);
    free(self);
}

static const char *const *copy_list(const char *const *list) {
    ph_buf copy = {0};
    for (size_t i = 0; list && (!i || list[i - 1]); i++)
        ph_buf_put(&copy, &(char *){ph_strdup_or_null(list[i])}, sizeof(char *));
    return (const char *const *)copy.data;
}

ph_progress *ph_action_start(ph_worker *worker, const ph_action *action, ph_completion completion) {
    running *self = ph_alloc(sizeof *self);
    self->job = (ph_job){.work = work, .done = done, .events = completion.events, .task = kinds[action->kind].task};
    self->action = *action;
    self->completion = completion;
    self->action.world = ph_strdup_or_null(action->world);
    self->action.version = ph_strdup_or_null(action->version);
    self->action.folder = ph_strdup_or_null(action->folder);
    self->action.who = ph_strdup_or_null(action->who);
    self->action.excludes = copy_list(action->excludes);
    self->gatherer = (ph_events){gather, self};
    self->gathered = json_array();
    ph_worker_submit(worker, &self->job);
    return &self->job.progress;
}
