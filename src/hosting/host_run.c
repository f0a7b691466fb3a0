#include "hosting/host_run.h"

#include "base/text.h"
#include "games/launch.h"
#include "games/saving.h"
#include "hosting/folder_update.h"
#include "hosting/snapshot_runner.h"
#include "io/timer.h"
#include "os/clock.h"
#include "os/fs.h"
#include "os/home.h"
#include "os/named_lock.h"
#include "os/socket_table.h"
#include "world/report.h"
#include "world/save.h"
#include "world/save_use.h"
#include "world/worker.h"

enum {
    CONSOLE_LINES = 50,
    LOCK_RETRY_MS = 100,
    TELL_WAIT_MS = 3000,  /* most games that a killed Porthole left have ended by then */
    IDLE_STOP_MS = 30000, /* for a game that nobody entered to end, after Porthole was killed */
};

struct ph_host_run {
    uv_loop_t *loop;
    ph_host_run_config config;
    ph_hash world;
    char *folder;
    ph_worker *worker;
    ph_snapshot_runner *runner;
    ph_progress *job; /* the one that PH_DO_CANCEL hurries */

    ph_named_lock *lock; /* on the folder: held for as long as the game lives, even if this process is killed */
    ph_timer *timer;
    enum {
        IDLE,
        LOCKING,
        LOCKING_TOLD,
        CANCELLED,
        GAME_IS_UP,
        GAME_IS_LEFT,
        GAME_CANNOT_START
    } awaited; /* what the timer is set for */
    uint64_t locking_since_ms, saving_since_ms;
    ph_hash version;

    ph_game_process *game;
    ph_error start_error;
    ph_game_output output;
    ph_client_watch clients;
};

/* It has copies of what it needs, since it may outlive the run. Those that the machine waits for may use `options`. */
typedef struct {
    ph_host_run *run;
    const ph_hosting_options *options;
    bool recovers; /* what a recipe's game saved after Porthole was killed */
    char *folder;
    ph_keypair keypair;
    ph_folder_update update;
    bool has_base;
    ph_open_sitting sitting;
    bool has_sitting;
    char name[PH_PLAYER_NAME_BYTES];
    ph_head made;
} task;

static void release(void *data) {
    free(((task *)data)->folder);
}

static task task_for(ph_host_run *run) {
    return (task){.run = run,
                  .options = run->config.options,
                  .folder = ph_strdup(run->folder),
                  .keypair = *run->config.keypair,
                  .update.world = run->world};
}

static void await(ph_host_run *run, int what, uint64_t after_ms) {
    run->awaited = what;
    ph_timer_after(run->timer, after_ms);
}

static void answered(const ph_host_run *run) {
    run->config.answered(run->config.context);
}

static bool starts_game(const ph_host_run *run) {
    return run->config.options->start == PH_START_COMMAND || run->config.options->start == PH_START_RECIPE;
}

static bool port_is_open(const ph_host_run *run) {
    const ph_share *first = run->config.shares->items;
    ph_addr bound = ph_socket_table_find(first->udp, ph_addr_port(&first->target));
    return ph_addr_is_set(&bound);
}

/* By a game that we did not start. One on another machine cannot be seen to close. */
static bool is_served_by_another(const ph_host_run *run) {
    return !starts_game(run) && (!ph_share_is_local(run->config.shares->items) || port_is_open(run));
}

/* Preparing. */

static int update_folder(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    task *t = data;
    t->update.restore.folder = t->folder;
    t->update.restore.replace_as = &t->keypair;
    t->update.restore.progress = progress;
    t->update.restore.excludes = (const char *const *)t->options->excludes.items;
    t->update.write = t->options->restore;
    int status = t->recovers ? ph_saving_recover(t->options->recipe, t->options->save, error) : 0;
    return status ? status : ph_folder_update_run(store, &t->update, error);
}

static void on_folder_updated(void *data, const ph_error *error) {
    ph_folder_update *update = &((task *)data)->update;
    ph_host_run *run = ((task *)data)->run;
    run->job = NULL;
    if (update->found.created) {
        ph_report_snapshot(run->config.events, &update->found);
        run->config.stored(run->config.context, &update->found.head);
    }
    update->restored.before.created = false;
    if (!error && update->plan == PH_FOLDER_REPLACE)
        ph_report_restored(run->config.events, &update->restored, run->folder);
    ph_prepared outcome = error                                      ? PH_PREPARED_FAILED
                          : update->plan == PH_FOLDER_AWAIT_CLOSING  ? PH_PREPARED_FOLDER_OPEN
                          : update->plan == PH_FOLDER_AWAIT_DECISION ? PH_PREPARED_UNDECIDED
                          : update->is_unstored                      ? PH_PREPARED_UNSTORED
                                                                     : PH_PREPARED_READY;
    ph_machine_prepared(run->config.machine, outcome, &update->base, error, uv_now(run->loop));
    answered(run);
}

static const char *lock_name(char out[PH_HASH_TEXT_BYTES], const ph_host_run *run) {
    ph_hash hash = ph_hash_of(ph_text_bytes(run->folder));
    return ph_hex(out, &hash, PH_HASH_BYTES);
}

static void prepare(ph_host_run *run) {
    char name[PH_HASH_TEXT_BYTES];
    if (!run->lock && !(run->lock = ph_named_lock_acquire(lock_name(name, run)))) {
        bool is_late = uv_now(run->loop) - run->locking_since_ms >= TELL_WAIT_MS;
        if (is_late && run->awaited == LOCKING)
            ph_emit_notice(run->config.events, "folder_busy", "Waiting for the last game in %s to end.", run->folder);
        await(run, is_late ? LOCKING_TOLD : LOCKING, LOCK_RETRY_MS);
        return;
    }
    run->awaited = IDLE;
    task t = task_for(run);
    t.update.restore.version = run->version;
    t.update.is_users_own = run->config.options->is_users_own;
    t.recovers = run->config.options->start == PH_START_RECIPE;
    t.update.can_ask = run->config.options->can_ask;
    t.update.is_served = is_served_by_another(run);
    run->job = ph_worker_run(run->worker,
                             &(ph_task){.work = update_folder,
                                        .done = on_folder_updated,
                                        .release = release,
                                        .events = run->config.events,
                                        .task = "Restoring"},
                             &t, sizeof t);
}

/* The game. */

static void on_game_up(void *context) {
    ph_host_run *run = context;
    run->clients = (ph_client_watch){0};
    ph_host_run_local_players(run); /* so that visits from before this game are not counted */
    ph_machine_game_up(run->config.machine, ph_unix_ms(), uv_now(run->loop));
    answered(run);
}

static void on_game_ended(void *context, const ph_error *error) {
    ph_host_run *run = context;
    ph_process_ending ending = ph_game_process_ending(run->game);
    run->config.look(run->config.context);
    run->game = NULL;
    bool has_saved = !error && (ending == PH_PROCESS_BY_ITSELF || ending == PH_PROCESS_ON_REQUEST);
    /* What it wrote last may be torn, or be the new world that it made in place of one that it could not load. */
    if (run->config.options->start == PH_START_RECIPE && (!has_saved || !run->config.machine->status.sitting))
        ph_saving_discard(run->config.options->recipe, run->config.options->save);
    if (run->runner)
        ph_snapshot_runner_lose_game(run->runner);
    ph_machine_game_ended(run->config.machine, has_saved ? PH_LACK_NONE : PH_LACK_GAME_KILLED, error);
    answered(run);
}

static int prepare_launch(const ph_host_run *run, ph_launch *launch, ph_error *error) {
    const ph_hosting_options *options = run->config.options;
    int status = ph_launch_prepare(launch, options->recipe, options->save,
                                   ph_addr_port(&run->config.shares->items[0].target), error);
    /* Few games notice by themselves, and two of them in one save ruin it. */
    if (!status && launch->save && ph_save_folder_in_use(launch->save))
        return ph_fail(error, PH_ERR_GAME_FAILED, "%s is open in a game. Close it there, and try again.", launch->save);
    ph_saving_discard(options->recipe, options->save);
    return status;
}

static void start_game(ph_host_run *run) {
    const ph_hosting_options *options = run->config.options;
    const ph_share *first = run->config.shares->items;
    const ph_recipe *recipe = options->recipe;
    ph_launch launch = {0};
    if (!starts_game(run) || (options->start == PH_START_RECIPE && prepare_launch(run, &launch, &run->start_error))) {
        await(run, starts_game(run) ? GAME_CANNOT_START : GAME_IS_UP, 0);
        ph_launch_free(&launch);
        return;
    }
    ph_emit_notice(run->config.events, "game_starting", "Starting %s.", recipe ? recipe->title : "the game");
    run->game = ph_game_process_start(
        run->loop, &(ph_game_process_config){.command = options->run,
                                             .arguments = (const char *const *)launch.argv.items,
                                             .environment = (const char *const *)launch.environment.items,
                                             .working_folder = options->run ? options->run_in : launch.working_folder,
                                             .failure = recipe ? recipe->failure : NULL,
                                             .stop_with = options->stop_with,
                                             .folder = run->folder,
                                             .port = ph_addr_port(&first->target),
                                             .udp = first->udp,
                                             .elsewhere = !ph_share_is_local(first),
                                             .terminal = options->terminal,
                                             .show_on = (ph_standard_stream)options->output_fd,
                                             .lock = run->lock,
                                             .output = &run->output,
                                             .events = run->config.events,
                                             .up = on_game_up,
                                             .ended = on_game_ended,
                                             .context = run});
    ph_launch_free(&launch);
}

static void stop_game(ph_host_run *run) {
    if (run->awaited == GAME_CANNOT_START)
        return;
    if (!run->game) {
        await(run, GAME_IS_LEFT, 0);
        return;
    }
    /* Only the user's own stop can be hurried by asking again. */
    ph_emit_notice(run->config.events, run->config.machine->stop ? "game_stopping" : "game_closing",
                   "Stopping the game, so that it saves.");
    ph_game_process_stop(run->game);
}

static void leave_game(ph_host_run *run) {
    bool is_open = run->folder && (is_served_by_another(run) || ph_save_folder_in_use(run->folder));
    ph_machine_game_ended(run->config.machine, is_open ? PH_LACK_GAME_OPEN : PH_LACK_NONE, NULL);
    answered(run);
}

ph_local_players ph_host_run_local_players(ph_host_run *run) {
    const ph_share *first = run->config.shares->items;
    if (!ph_share_is_local(first))
        return PH_LOCAL_PERHAPS;
    if (run->config.options->start == PH_START_BY_PLAYER) /* who is in the game with no connection to show for it */
        return PH_LOCAL_SOMEBODY;
    if (!run->game && !port_is_open(run))
        return PH_LOCAL_NO_GAME;
    ph_port_clients clients = ph_socket_table_clients(&run->clients, first->udp, ph_addr_port(&first->target));
    return clients == PH_CLIENTS_SOME    ? PH_LOCAL_SOMEBODY
           : clients == PH_CLIENTS_MAYBE ? PH_LOCAL_PERHAPS
                                         : PH_LOCAL_NOBODY;
}

/* Snapshots. */

static void on_saved(void *context, const ph_snapshot *snapshot, const ph_error *error) {
    ph_host_run *run = context;
    uint64_t now_ms = uv_now(run->loop);
    ph_save_result result = {.cost_ms = now_ms - run->saving_since_ms, .error = error};
    if (snapshot) {
        result.base = &snapshot->head;
        result.created = snapshot->created;
        result.new_bytes = snapshot->new_bytes;
        result.paused_game = snapshot->paused_ms > 0;
    }
    if (result.created)
        run->config.stored(run->config.context, result.base);
    ph_machine_saved(run->config.machine, &result, now_ms);
    answered(run);
}

static int look_for_base(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error PH_UNUSED) {
    task *t = data;
    if (t->recovers)
        ph_saving_recover(t->options->recipe, t->options->save, NULL);
    t->has_base = ph_folder_has_base(store, t->folder, &t->update.world, &t->update.base);
    return 0;
}

static void on_looked_for_base(void *data, const ph_error *error PH_UNUSED) {
    const task *t = data;
    ph_host_run *run = t->run;
    bool is_cancelled = run->job->cancelled;
    run->job = NULL;
    /* Friends can open it before its owner ever has. */
    bool is_new = t->options->start == PH_START_BY_PLAYER && run->config.machine->config.came_to_host &&
                  ph_fs_exists(run->folder);
    if ((t->has_base || is_new) && !is_cancelled)
        ph_snapshot_runner_take(run->runner, &(ph_snapshot_runner_order){.is_live = !starts_game(run)});
    else
        on_saved(run, NULL, NULL);
}

static void save(ph_host_run *run, const ph_save_order *order) {
    const ph_shares *shares = run->config.shares;
    run->saving_since_ms = uv_now(run->loop);
    if (order->when == PH_SAVE_FIRST) {
        char name[PH_HASH_TEXT_BYTES];
        task t = task_for(run);
        t.recovers = t.options->start == PH_START_RECIPE && !ph_named_lock_is_held(lock_name(name, run));
        run->job = ph_worker_run(run->worker,
                                 &(ph_task){.work = look_for_base, .done = on_looked_for_base, .release = release}, &t,
                                 sizeof t);
        return;
    }
    ph_head_room room = {.present = run->config.count_users(run->config.context),
                         .port_count = PH_MIN(shares->count, PH_HEAD_MAX_PORTS)};
    for (size_t i = 0; i < room.port_count; i++)
        room.ports[i] = (ph_head_port){shares->items[i].udp, shares->items[i].port};
    ph_snapshot_runner_take(
        run->runner, &(ph_snapshot_runner_order){
                         .facts = {&order->play, &room, order->goes_above ? &order->above : NULL, order->settles},
                         .even_if_unchanged = order->even_if_unchanged,
                         .is_live = run->game || !starts_game(run),
                         .collects = run->config.options->start == PH_START_RECIPE,
                         .game = run->game});
}

static int store_sitting(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    const task *t = data;
    return ph_lineage_note_sitting(store, &t->update.world, t->has_sitting ? &t->sitting : NULL, error);
}

static void note_sitting(ph_host_run *run, const ph_open_sitting *sitting) {
    task t = task_for(run);
    if ((t.has_sitting = sitting != NULL))
        t.sitting = *sitting;
    /* A game that is not ours lives on without us, and may be entered at any time. */
    if (starts_game(run))
        t.sitting.idle_until_ms = ph_unix_ms() + run->config.options->every_ms + IDLE_STOP_MS;
    ph_worker_run(run->worker, &(ph_task){.work = store_sitting, .release = release}, &t, sizeof t);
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
        t->run->config.stored(t->run->config.context, &t->made);
    ph_machine_chosen(t->run->config.machine, error ? NULL : &t->made, error);
    answered(t->run);
}

static void start_choosing(ph_host_run *run, const ph_hash *version) {
    task t = task_for(run);
    t.update.restore.version = *version;
    ph_text_clean(t.name, sizeof t.name, ph_text_bytes(run->config.machine->config.name));
    ph_worker_run(run->worker, &(ph_task){.work = choose, .done = on_chosen, .release = release}, &t, sizeof t);
}

static void cancel(ph_host_run *run) {
    if (run->job)
        run->job->cancelled = true;
    else if (run->awaited == LOCKING || run->awaited == LOCKING_TOLD)
        await(run, CANCELLED, 0);
    else
        ph_snapshot_runner_cancel(run->runner);
}

static void on_timer(void *context) {
    ph_host_run *run = context;
    if (run->awaited == LOCKING || run->awaited == LOCKING_TOLD) {
        prepare(run);
        return;
    }
    int awaited = run->awaited;
    run->awaited = IDLE;
    if (awaited == GAME_IS_UP) {
        on_game_up(run);
    } else if (awaited == GAME_IS_LEFT) {
        leave_game(run);
    } else if (awaited == GAME_CANNOT_START) {
        ph_machine_game_ended(run->config.machine, PH_LACK_NONE, &run->start_error);
        answered(run);
    } else {
        ph_machine_prepared(run->config.machine, PH_PREPARED_FAILED, NULL, &(ph_error){.code = PH_ERR_CANCELLED},
                            uv_now(run->loop));
        answered(run);
    }
}

void ph_host_run_act(ph_host_run *run, const ph_machine_action *action) {
    switch (action->verb) {
    case PH_DO_FOLLOW:
        ph_named_lock_release(run->lock);
        run->lock = NULL;
        break;
    case PH_DO_PREPARE:
        run->version = action->version;
        run->locking_since_ms = uv_now(run->loop);
        await(run, LOCKING, 0);
        break;
    case PH_DO_CANCEL:
        cancel(run);
        break;
    case PH_DO_START_GAME:
        start_game(run);
        break;
    case PH_DO_STOP_GAME:
        stop_game(run);
        break;
    case PH_DO_KILL_GAME:
        if (run->game)
            ph_game_process_kill(run->game);
        break;
    case PH_DO_SAVE:
        save(run, action->save);
        break;
    case PH_DO_NOTE_SITTING:
        note_sitting(run, action->sitting);
        break;
    case PH_DO_CHOOSE:
        start_choosing(run, &action->version);
        break;
    default:
        break;
    }
}

char *ph_host_run_own_folder(const ph_world *world) {
    char id[PH_SHORT_ID_BYTES], *name = ph_format("worlds/%s", ph_short_id(id, &world->id));
    char *folder = ph_home_path(PH_HOME_DATA, name);
    free(name);
    return folder;
}

void ph_host_run_set_world(ph_host_run *run, const ph_world *world) {
    const ph_hosting_options *options = run->config.options;
    char *own = ph_host_run_own_folder(world);
    run->world = world->id;
    run->folder = ph_save_path(world, options->folder ? options->folder : own);
    free(own);
    run->worker = ph_worker_new(run->loop, NULL);
    run->runner = ph_snapshot_runner_new(
        run->loop, &(ph_snapshot_runner_config){.folder = run->folder,
                                                .world = world->id,
                                                .before = options->before_snapshot,
                                                .after = options->after_snapshot,
                                                .run_in = options->run_in,
                                                .excludes = (const char *const *)options->excludes.items,
                                                .recipe = options->recipe,
                                                .save = options->save,
                                                .keypair = run->config.keypair,
                                                .events = run->config.events,
                                                .done = on_saved,
                                                .context = run});
}

ph_host_run *ph_host_run_new(uv_loop_t *loop, const ph_host_run_config *config) {
    ph_host_run *run = ph_alloc(sizeof *run);
    run->loop = loop;
    run->config = *config;
    run->timer = ph_timer_new(loop, on_timer, run);
    return run;
}

void ph_host_run_close(ph_host_run *run) {
    if (!run)
        return;
    ph_snapshot_runner_close(run->runner);
    ph_worker_close(run->worker);
    ph_timer_close(run->timer);
    ph_named_lock_release(run->lock);
    free(run->folder);
    free(run);
}

const char *ph_host_run_folder(const ph_host_run *run) {
    return run->folder;
}

json_t *ph_host_run_output(const ph_host_run *run) {
    return ph_game_output_lines(&run->output, CONSOLE_LINES);
}

bool ph_host_run_type(ph_host_run *run, const char *line) {
    return run->game && ph_game_process_type(run->game, line);
}
