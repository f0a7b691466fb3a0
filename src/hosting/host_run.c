#include "hosting/host_run.h"

#include "base/text.h"
#include "hosting/snapshot_runner.h"
#include "io/timer.h"
#include "os/named_lock.h"
#include "os/socket_table.h"
#include "world/history.h"
#include "world/marker.h"
#include "world/report.h"
#include "world/worker.h"

enum { CLAIM_RETRY_MS = 100, TELL_WAIT_MS = 3000, MIN_GAP_MS = 1000 };

typedef enum { CLAIMING, PREPARING, STARTING, SERVING, SAVING_LAST } phase;

struct ph_host_run {
    uv_loop_t *loop;
    ph_host_run_config config;
    phase phase;
    ph_timer *timer;
    ph_named_lock *claim; /* held for as long as the game lives, even if this process is killed */
    ph_worker *worker;
    ph_progress *preparing;
    ph_game_process *game;
    ph_snapshot_runner *runner;
    ph_head base;
    uint64_t since_ms, due_ms;
    bool stopping, told_wait;
    ph_error error;
};

typedef struct {
    ph_host_run *run;
    const char *folder;
    ph_keypair keypair;
    ph_hash version;
    bool in_use; /* by a game that is not ours to restart */
    ph_marker marker;
    ph_restored restored;
} preparation;

static void end(ph_host_run *run) {
    ph_snapshot_runner_close(run->runner);
    ph_worker_close(run->worker);
    ph_timer_close(run->timer);
    ph_named_lock_release(run->claim);
    run->config.ended(run->config.context, run->error.code ? &run->error : NULL);
    free(run);
}

static void save(ph_host_run *run) {
    const ph_shares *shares = &run->config.shares;
    ph_head_details hosting = {.port_count = PH_MIN(shares->count, PH_HEAD_MAX_PORTS)};
    for (size_t i = 0; i < hosting.port_count; i++)
        hosting.ports[i] = (ph_head_port){shares->items[i].udp, shares->items[i].port};
    bool even_if_unchanged = run->config.describe(run->config.context, &run->base, &hosting);
    ph_snapshot_runner_take(
        run->runner, &(ph_snapshot_runner_order){&hosting, &(ph_rank){.played_s = hosting.epoch}, even_if_unchanged,
                                                 run->game || !run->config.options->run, run->game});
}

/* Takes the next step of stopping, if nothing is in its way. */
static void wind_down(ph_host_run *run) {
    if (run->game || run->preparing || (run->runner && ph_snapshot_runner_is_busy(run->runner)))
        return;
    if (!run->runner || run->phase != SERVING) {
        end(run);
        return;
    }
    run->phase = SAVING_LAST;
    save(run);
}

static void on_saved(void *context, const ph_snapshot *snapshot) {
    ph_host_run *run = context;
    run->since_ms = uv_now(run->loop);
    run->due_ms = run->since_ms + run->config.options->every_ms;
    ph_timer_at(run->timer, run->stopping ? 0 : run->due_ms);
    if (snapshot)
        run->base = snapshot->head;
    if (snapshot && snapshot->created)
        run->config.saved(run->config.context, &run->base);
}

static void on_game_up(void *context) {
    ph_host_run *run = context;
    run->phase = SERVING;
    ph_timer_after(run->timer, 0);
    run->config.serving(run->config.context);
}

static void on_game_ended(void *context, const ph_error *error) {
    ph_host_run *run = context;
    if (error)
        run->error = *error;
    run->game = NULL;
    run->stopping = true;
    wind_down(run);
}

static void start_game(ph_host_run *run) {
    const ph_hosting_options *options = run->config.options;
    const ph_share *first = run->config.shares.items;
    run->phase = STARTING;
    if (!options->run) {
        on_game_up(run);
        return;
    }
    ph_emit_notice(run->config.events, "game_starting", "Starting the game.");
    run->game =
        ph_game_process_start(run->loop, &(ph_game_process_config){.command = options->run,
                                                                   .stop_with = options->stop_with,
                                                                   .folder = options->folder,
                                                                   .port = ph_addr_port(&first->target),
                                                                   .udp = first->udp,
                                                                   .elsewhere = !ph_share_is_local(first),
                                                                   .terminal = options->terminal,
                                                                   .show_on = (ph_standard_stream)options->output_fd,
                                                                   .lock = run->claim,
                                                                   .events = run->config.events,
                                                                   .up = on_game_up,
                                                                   .ended = on_game_ended,
                                                                   .context = run});
}

static int prepare(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    preparation *p = data;
    int status = ph_marker_read(p->folder, &p->marker, error);
    bool goes_on = !ph_hash_is_set(&p->version) || (!status && (ph_hash_is_set(&p->marker.restored) || p->in_use));
    if (!status && !goes_on && p->marker.has_base)
        status = ph_history_descends(store, &p->marker.base.id, &p->version, &goes_on, error);
    if (goes_on || (status && status != PH_ERR_NOT_FOUND))
        return status;
    ph_restore_options options = {
        .version = p->version, .folder = p->folder, .replace_as = &p->keypair, .progress = progress};
    if (!(status = ph_restore(store, &options, &p->restored, error)))
        p->marker.base = p->restored.head;
    return status;
}

static void on_prepared(void *data, const ph_error *error) {
    const preparation *p = data;
    ph_host_run *run = p->run;
    run->preparing = NULL;
    if (error && error->code != PH_ERR_CANCELLED)
        run->error = *error;
    if (!error && p->restored.head.number)
        ph_report_restored(run->config.events, &p->restored, p->folder);
    if (p->restored.before.created)
        run->config.saved(run->config.context, &p->restored.before.head);
    run->base = p->marker.base;
    if (error || run->stopping)
        end(run);
    else
        start_game(run);
}

static bool take_claim(ph_host_run *run) {
    const char *folder = run->config.options->folder;
    char name[PH_HASH_TEXT_BYTES];
    ph_hash hash = ph_hash_of(ph_text_bytes(folder));
    if ((run->claim = ph_named_lock_acquire(ph_hex(name, &hash, PH_HASH_BYTES))))
        return true;
    if (!run->told_wait && uv_now(run->loop) - run->since_ms >= TELL_WAIT_MS) {
        run->told_wait = true;
        ph_emit_notice(run->config.events, "folder_busy", "Waiting for the last game in %s to end.", folder);
    }
    ph_timer_after(run->timer, CLAIM_RETRY_MS);
    return false;
}

static void begin(ph_host_run *run) {
    const ph_host_run_config *config = &run->config;
    const ph_hosting_options *options = config->options;
    if (!options->folder) {
        start_game(run);
        return;
    }
    if (!take_claim(run))
        return;
    const ph_share *first = config->shares.items;
    ph_addr bound = ph_socket_table_find(first->udp, ph_addr_port(&first->target));
    run->phase = PREPARING;
    run->runner = ph_snapshot_runner_new(
        run->loop, &(ph_snapshot_runner_config){options->folder, options->before_snapshot, options->after_snapshot,
                                                config->keypair, config->events, on_saved, run});
    run->worker = ph_worker_new(run->loop, NULL);
    run->preparing = ph_worker_run(
        run->worker, &(ph_task){.work = prepare, .done = on_prepared, .events = config->events, .task = "Restoring"},
        &(preparation){.run = run,
                       .folder = options->folder,
                       .keypair = *config->keypair,
                       .version = config->version,
                       .in_use = !options->run && (ph_addr_is_set(&bound) || !ph_share_is_local(first))},
        sizeof(preparation));
}

static void on_timer(void *context) {
    ph_host_run *run = context;
    if (run->stopping)
        wind_down(run);
    else if (run->phase == CLAIMING)
        begin(run);
    else if (run->runner && !ph_snapshot_runner_is_busy(run->runner))
        save(run);
}

ph_host_run *ph_host_run_start(uv_loop_t *loop, const ph_host_run_config *config) {
    ph_host_run *run = ph_alloc(sizeof *run);
    *run = (ph_host_run){
        .loop = loop, .config = *config, .timer = ph_timer_new(loop, on_timer, run), .since_ms = uv_now(loop)};
    ph_timer_after(run->timer, 0);
    return run;
}

void ph_host_run_stop(ph_host_run *run, bool hurry) {
    if (run->game && !run->stopping)
        ph_emit_notice(run->config.events, "game_stopping",
                       "Stopping the game, so that it saves. Press Ctrl-C again to kill it.");
    run->stopping = true;
    if (run->preparing)
        run->preparing->cancelled = true;
    if (run->game)
        (hurry ? ph_game_process_kill : ph_game_process_stop)(run->game);
    ph_timer_after(run->timer, 0);
}

const ph_head *ph_host_run_base(const ph_host_run *run) {
    return run->phase == SERVING && !run->stopping ? &run->base : NULL;
}

void ph_host_run_save_soon(ph_host_run *run) {
    if (ph_host_run_base(run) && run->due_ms > run->since_ms + MIN_GAP_MS)
        ph_timer_at(run->timer, run->due_ms = run->since_ms + MIN_GAP_MS);
}
