#include "hosting/host_folder.h"

#include "base/text.h"
#include "games/saving.h"
#include "hosting/folder_update.h"
#include "hosting/snapshot_runner.h"
#include "io/timer.h"
#include "os/clock.h"
#include "os/fs.h"
#include "os/home.h"
#include "world/report.h"
#include "world/save.h"
#include "world/worker.h"

enum {
    LOCK_RETRY_MS = 100,
    TELL_WAIT_MS = 3000,  /* most games that a killed Porthole left have ended by then */
    IDLE_STOP_MS = 30000, /* for a game that nobody entered to end, after Porthole was killed */
};

struct ph_host_folder {
    uv_loop_t *loop;
    ph_host_config config;
    ph_hash world;
    char *path;
    ph_worker *worker;
    ph_snapshot_runner *runner;
    ph_progress *job; /* the one that cancelling hurries */
    uint64_t saving_since_ms, busy_before_ms;

    /* For preparing. */
    ph_named_lock *lock;
    ph_timer *timer;
    enum { IDLE, LOCKING, LOCKING_TOLD, CANCELLED } awaited; /* what the timer is set for */
    uint64_t locking_since_ms;
    ph_hash version;
    bool is_served;
};

/* It has copies of what it needs, since it may outlive its owner. Those that the machine waits for may use `options`.
 */
typedef struct {
    ph_host_folder *folder;
    const ph_hosting_options *options;
    bool recovers; /* what a recipe's game saved after Porthole was killed */
    char *path;
    ph_keypair keypair;
    ph_folder_update update;
    bool has_base;
    ph_open_sitting sitting;
    bool has_sitting;
    char name[PH_PLAYER_NAME_BYTES];
    ph_head made;
} task;

static void release(void *data) {
    free(((task *)data)->path);
}

static task task_for(ph_host_folder *folder) {
    return (task){.folder = folder,
                  .options = folder->config.options,
                  .path = ph_strdup(folder->path),
                  .keypair = *folder->config.keypair,
                  .update.world = folder->world};
}

static void answered(const ph_host_folder *folder) {
    folder->config.answered(folder->config.context);
}

static void await(ph_host_folder *folder, int what, uint64_t after_ms) {
    folder->awaited = what;
    ph_timer_after(folder->timer, after_ms);
}

/* Preparing. */

static int update_folder(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    task *t = data;
    t->update.restore.folder = t->path;
    t->update.restore.replace_as = &t->keypair;
    t->update.restore.progress = progress;
    t->update.restore.excludes = (const char *const *)t->options->excludes.items;
    t->update.write = t->options->restore;
    int status = t->recovers ? ph_saving_recover(t->options->recipe, t->options->save, error) : 0;
    return status ? status : ph_folder_update_run(store, &t->update, error);
}

static void on_folder_updated(void *data, const ph_error *error) {
    ph_folder_update *update = &((task *)data)->update;
    ph_host_folder *folder = ((task *)data)->folder;
    folder->job = NULL;
    if (update->found.created) {
        ph_report_snapshot(folder->config.events, &update->found);
        folder->config.stored(folder->config.context, &update->found.head);
    }
    update->restored.before.created = false;
    if (!error && update->plan == PH_FOLDER_REPLACE)
        ph_report_restored(folder->config.events, &update->restored, folder->path);
    ph_prepared outcome = error                                      ? PH_PREPARED_FAILED
                          : update->plan == PH_FOLDER_AWAIT_CLOSING  ? PH_PREPARED_FOLDER_OPEN
                          : update->plan == PH_FOLDER_AWAIT_DECISION ? PH_PREPARED_UNDECIDED
                          : update->is_unstored                      ? PH_PREPARED_UNSTORED
                                                                     : PH_PREPARED_READY;
    ph_machine_prepared(folder->config.machine, outcome, &update->base, error, uv_now(folder->loop));
    answered(folder);
}

static const char *lock_name(char out[PH_HASH_TEXT_BYTES], const ph_host_folder *folder) {
    ph_hash hash = ph_hash_of(ph_text_bytes(folder->path));
    return ph_hex(out, &hash, PH_HASH_BYTES);
}

static void prepare(ph_host_folder *folder) {
    char name[PH_HASH_TEXT_BYTES];
    if (!folder->lock && !(folder->lock = ph_named_lock_acquire(lock_name(name, folder)))) {
        bool is_late = uv_now(folder->loop) - folder->locking_since_ms >= TELL_WAIT_MS;
        if (is_late && folder->awaited == LOCKING)
            ph_emit_notice(folder->config.events, "folder_busy", "Waiting for the last game in %s to end.",
                           folder->path);
        await(folder, is_late ? LOCKING_TOLD : LOCKING, LOCK_RETRY_MS);
        return;
    }
    folder->awaited = IDLE;
    task t = task_for(folder);
    t.update.restore.version = folder->version;
    t.update.is_users_own = folder->config.options->is_users_own;
    t.recovers = folder->config.options->start == PH_START_RECIPE;
    t.update.can_ask = folder->config.options->can_ask;
    t.update.is_served = folder->is_served;
    folder->job = ph_worker_run(folder->worker,
                                &(ph_task){.work = update_folder,
                                           .done = on_folder_updated,
                                           .release = release,
                                           .events = folder->config.events,
                                           .task = "Restoring"},
                                &t, sizeof t);
}

void ph_host_folder_prepare(ph_host_folder *folder, const ph_hash *version, bool is_served) {
    folder->version = *version;
    folder->is_served = is_served;
    folder->locking_since_ms = uv_now(folder->loop);
    await(folder, LOCKING, 0);
}

static void on_timer(void *context) {
    ph_host_folder *folder = context;
    if (folder->awaited != CANCELLED) {
        prepare(folder);
        return;
    }
    folder->awaited = IDLE;
    ph_machine_prepared(folder->config.machine, PH_PREPARED_FAILED, NULL, &(ph_error){.code = PH_ERR_CANCELLED},
                        uv_now(folder->loop));
    answered(folder);
}

void ph_host_folder_release(ph_host_folder *folder) {
    ph_named_lock_release(folder->lock);
    folder->lock = NULL;
}

/* Snapshots. */

/* Of the whole process. Both this and the time that has passed overstate what a snapshot costs. */
static uint64_t busy_ms(void) {
    uv_rusage_t used = {0};
    uv_getrusage(&used);
    return (uint64_t)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000 +
           (uint64_t)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1000;
}

static void on_saved(void *context, const ph_snapshot *snapshot, const ph_error *error) {
    ph_host_folder *folder = context;
    uint64_t now_ms = uv_now(folder->loop);
    ph_save_result result = {.cost_ms = PH_MIN(now_ms - folder->saving_since_ms, busy_ms() - folder->busy_before_ms),
                             .error = error};
    if (snapshot) {
        result.base = &snapshot->head;
        result.created = snapshot->created;
        result.new_bytes = snapshot->new_bytes;
        result.paused_game = snapshot->paused_ms > 0;
    }
    if (result.created)
        folder->config.stored(folder->config.context, result.base);
    ph_machine_saved(folder->config.machine, &result, now_ms);
    answered(folder);
}

static int look_for_base(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error PH_UNUSED) {
    task *t = data;
    if (t->recovers)
        ph_saving_recover(t->options->recipe, t->options->save, NULL);
    t->has_base = ph_folder_has_base(store, t->path, &t->update.world, &t->update.base);
    return 0;
}

static void on_looked_for_base(void *data, const ph_error *error PH_UNUSED) {
    const task *t = data;
    ph_host_folder *folder = t->folder;
    bool is_cancelled = folder->job->cancelled;
    folder->job = NULL;
    /* Friends can open it before its owner ever has. */
    bool is_new = t->options->start == PH_START_BY_PLAYER && folder->config.machine->config.came_to_host &&
                  ph_fs_exists(folder->path);
    if ((t->has_base || is_new) && !is_cancelled)
        ph_snapshot_runner_take(
            folder->runner, &(ph_snapshot_runner_order){.is_live = !ph_hosting_starts_game(folder->config.options)});
    else
        on_saved(folder, NULL, NULL);
}

void ph_host_folder_save(ph_host_folder *folder, const ph_save_order *order, ph_game_process *game) {
    const ph_shares *shares = folder->config.shares;
    folder->saving_since_ms = uv_now(folder->loop);
    folder->busy_before_ms = busy_ms();
    if (order->when == PH_SAVE_FIRST) {
        char name[PH_HASH_TEXT_BYTES];
        task t = task_for(folder);
        t.recovers = t.options->start == PH_START_RECIPE && !ph_named_lock_is_held(lock_name(name, folder));
        folder->job = ph_worker_run(folder->worker,
                                    &(ph_task){.work = look_for_base, .done = on_looked_for_base, .release = release},
                                    &t, sizeof t);
        return;
    }
    ph_head_room room = {.present = folder->config.count_users(folder->config.context),
                         .port_count = PH_MIN(shares->count, PH_HEAD_MAX_PORTS)};
    for (size_t i = 0; i < room.port_count; i++)
        room.ports[i] = (ph_head_port){shares->items[i].udp, shares->items[i].port};
    ph_snapshot_runner_take(
        folder->runner, &(ph_snapshot_runner_order){
                            .facts = {&order->play, &room, order->goes_above ? &order->above : NULL, order->settles},
                            .even_if_unchanged = order->even_if_unchanged,
                            .is_live = game || !ph_hosting_starts_game(folder->config.options),
                            .collects = folder->config.options->start == PH_START_RECIPE,
                            .game = game});
}

static int store_sitting(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    const task *t = data;
    return ph_lineage_note_sitting(store, &t->update.world, t->has_sitting ? &t->sitting : NULL, error);
}

void ph_host_folder_note_sitting(ph_host_folder *folder, const ph_open_sitting *sitting) {
    task t = task_for(folder);
    if ((t.has_sitting = sitting != NULL))
        t.sitting = *sitting;
    /* A game that is not ours lives on without us, and may be entered at any time. */
    if (ph_hosting_starts_game(folder->config.options))
        t.sitting.idle_until_ms = ph_unix_ms() + folder->config.options->every_ms + IDLE_STOP_MS;
    ph_worker_run(folder->worker, &(ph_task){.work = store_sitting, .release = release}, &t, sizeof t);
}

/* Choosing a version. */

static int choose(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    task *t = data;
    ph_head wanted = {.id = t->update.restore.version};
    int status =
        ph_hash_is_set(&wanted.id) ? 0 : ph_history_newest(store, &t->update.world, PH_HELD_DAMAGED, &wanted, error);
    return status ? status : ph_lineage_choose(store, &wanted.id, &t->keypair, t->name, ph_unix_ms(), &t->made, error);
}

static void on_chosen(void *data, const ph_error *error) {
    const task *t = data;
    if (!error)
        t->folder->config.stored(t->folder->config.context, &t->made);
    ph_machine_chosen(t->folder->config.machine, error ? NULL : &t->made, error);
    answered(t->folder);
}

void ph_host_folder_choose(ph_host_folder *folder, const ph_hash *version) {
    task t = task_for(folder);
    t.update.restore.version = *version;
    ph_text_clean(t.name, sizeof t.name, ph_text_bytes(folder->config.machine->config.name));
    ph_worker_run(folder->worker, &(ph_task){.work = choose, .done = on_chosen, .release = release}, &t, sizeof t);
}

void ph_host_folder_cancel(ph_host_folder *folder) {
    if (folder->job)
        folder->job->cancelled = true;
    else if (folder->awaited == LOCKING || folder->awaited == LOCKING_TOLD)
        await(folder, CANCELLED, 0);
    else
        ph_snapshot_runner_cancel(folder->runner);
}

char *ph_host_folder_default_path(const ph_world *world) {
    char id[PH_SHORT_ID_BYTES], *name = ph_format("worlds/%s", ph_short_id(id, &world->id));
    char *path = ph_home_path(PH_HOME_DATA, name);
    free(name);
    return path;
}

ph_host_folder *ph_host_folder_new(uv_loop_t *loop, const ph_host_config *config, const ph_world *world) {
    const ph_hosting_options *options = config->options;
    ph_host_folder *folder = ph_alloc(sizeof *folder);
    *folder = (ph_host_folder){.loop = loop, .config = *config, .timer = ph_timer_new(loop, on_timer, folder)};
    char *own = ph_host_folder_default_path(world);
    folder->world = world->id;
    folder->path = ph_save_path(world, options->folder ? options->folder : own);
    free(own);
    folder->worker = ph_worker_new(folder->loop, NULL);
    folder->runner = ph_snapshot_runner_new(
        folder->loop, &(ph_snapshot_runner_config){.folder = folder->path,
                                                   .world = world->id,
                                                   .before = options->before_snapshot,
                                                   .after = options->after_snapshot,
                                                   .run_in = options->run_in,
                                                   .excludes = (const char *const *)options->excludes.items,
                                                   .recipe = options->recipe,
                                                   .save = options->save,
                                                   .keypair = folder->config.keypair,
                                                   .events = folder->config.events,
                                                   .done = on_saved,
                                                   .context = folder});
    return folder;
}

void ph_host_folder_close(ph_host_folder *folder) {
    if (!folder)
        return;
    ph_snapshot_runner_close(folder->runner);
    ph_worker_close(folder->worker);
    ph_timer_close(folder->timer);
    ph_named_lock_release(folder->lock);
    free(folder->path);
    free(folder);
}

const char *ph_host_folder_path(const ph_host_folder *folder) {
    return folder->path;
}

const ph_named_lock *ph_host_folder_lock(const ph_host_folder *folder) {
    return folder->lock;
}

void ph_host_folder_lose_game(ph_host_folder *folder) {
    ph_snapshot_runner_lose_game(folder->runner);
}
