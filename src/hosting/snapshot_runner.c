#include "hosting/snapshot_runner.h"

#include "io/child.h"
#include "io/timer.h"
#include "os/pause.h"
#include "world/report.h"
#include "world/worker.h"

#include <unistd.h>

#define COMMAND_MS 120000

struct ph_saver {
    uv_loop_t *loop;
    ph_saver_config config;
    char *folder, *after, *console;
    ph_keypair keypair;
    ph_worker *worker;
    ph_child *command;
    ph_timer *deadline;
    bool busy, closed, is_live;
    ph_error failure, last_failure;

    ph_job job;
    ph_hosting hosting;
    ph_snapshot_options options;
    int group;
    ph_snapshot snapshot;
};

static void destroy(ph_saver *saver) {
    ph_worker_close(saver->worker);
    ph_timer_close(saver->deadline);
    free(saver->folder);
    free(saver->after);
    free(saver->console);
    free(saver);
}

static void conclude(ph_saver *saver) {
    saver->busy = false;
    if (saver->closed) {
        destroy(saver);
        return;
    }
    if (saver->failure.code && strcmp(saver->failure.message, saver->last_failure.message) != 0)
        ph_emit(saver->config.events, "notice",
                json_pack("{ss ss}", "reason", "snapshot_failed", "cause", ph_error_reason(saver->failure.code)),
                "The world was not saved. %s", saver->failure.message);
    saver->last_failure = saver->failure;
    if (!saver->failure.code && saver->snapshot.created)
        ph_report_snapshot(saver->config.events, &saver->snapshot);
    saver->config.done(saver->config.context, saver->failure.code ? NULL : &saver->snapshot);
}

static void on_deadline(void *context) {
    ph_child_kill(((ph_saver *)context)->command);
}

static void run_command(ph_saver *saver, const char *command, void (*ended)(void *context, int status)) {
    char *environment[] = {ph_format("PORTHOLE_WORLD=%s", saver->folder),
                           saver->console ? ph_format("PORTHOLE_CONSOLE=%s", saver->console) : NULL, NULL};
    ph_child_config config = {.command = command,
                              .environment = (const char *const *)environment,
                              .output_fd = STDERR_FILENO,
                              .lock_fd = -1,
                              .ended = ended,
                              .context = saver};
    int status = ph_child_start(&saver->command, saver->loop, &config, NULL);
    free(environment[0]);
    free(environment[1]);
    if (status)
        ended(saver, -1);
    else
        ph_timer_after(saver->deadline, COMMAND_MS);
}

static void on_after_ended(void *context, int status) {
    ph_saver *saver = context;
    ph_timer_at(saver->deadline, PH_NEVER);
    if (status && !saver->closed)
        ph_emit_notice(saver->config.events, "command_failed",
                       "--after-snapshot ended with status %d. Check that the game is saving again.", status);
    conclude(saver);
}

static void run_after(ph_saver *saver) {
    if (saver->is_live && saver->after)
        run_command(saver, saver->after, on_after_ended);
    else
        conclude(saver);
}

static bool pause_game(void *context) {
    const ph_saver *saver = context;
    return saver->group && ph_group_pause(saver->group);
}

static void resume_game(void *context) {
    ph_group_resume(((ph_saver *)context)->group);
}

static int take(ph_job *job, ph_store *store, ph_error *error) {
    ph_saver *saver = PH_OWNER(job, ph_saver, job);
    return ph_snapshot_take(store, &saver->options, &saver->snapshot, error);
}

static void on_taken(ph_job *job, const ph_error *error, bool abandoned PH_UNUSED) {
    ph_saver *saver = PH_OWNER(job, ph_saver, job);
    if (error)
        saver->failure = *error;
    run_after(saver);
}

static void on_before_ended(void *context, int status) {
    ph_saver *saver = context;
    ph_timer_at(saver->deadline, PH_NEVER);
    if (status)
        ph_error_set(&saver->failure, PH_ERR_FAILED,
                     "--before-snapshot ended with status %d. Its own messages say why.", status);
    if (status || saver->closed)
        run_after(saver);
    else
        ph_worker_submit(saver->worker, &saver->job);
}

void ph_saver_take(ph_saver *saver, const ph_saver_order *order) {
    saver->busy = true;
    saver->is_live = order->is_live;
    saver->failure = (ph_error){0};
    saver->group = order->game ? ph_game_group(order->game) : 0;
    free(saver->console);
    saver->console = order->game ? ph_strdup(ph_game_console(order->game)) : NULL;
    if (order->hosting)
        saver->hosting = *order->hosting;
    saver->job = (ph_job){.work = take, .done = on_taken, .events = saver->config.events, .task = "Saving"};
    saver->options = (ph_snapshot_options){.folder = saver->folder,
                                           .author = &saver->keypair,
                                           .hosting = order->hosting ? &saver->hosting : NULL,
                                           .even_if_unchanged = order->even_if_unchanged,
                                           .pause = pause_game,
                                           .resume = resume_game,
                                           .context = saver,
                                           .progress = &saver->job.progress};
    if (order->is_live && saver->config.before)
        run_command(saver, saver->config.before, on_before_ended);
    else
        on_before_ended(saver, 0);
}

ph_saver *ph_saver_new(uv_loop_t *loop, const ph_saver_config *config) {
    ph_saver *saver = ph_alloc(sizeof *saver);
    *saver = (ph_saver){.loop = loop,
                        .config = *config,
                        .folder = ph_strdup(config->folder),
                        .after = ph_strdup_or_null(config->after),
                        .keypair = *config->keypair,
                        .worker = ph_worker_new(loop, NULL),
                        .deadline = ph_timer_new(loop, on_deadline, saver)};
    return saver;
}

void ph_saver_close(ph_saver *saver) {
    if (!saver)
        return;
    saver->closed = true;
    saver->job.progress.cancelled = true;
    ph_worker_close(saver->worker);
    saver->worker = NULL;
    if (!saver->busy)
        destroy(saver);
}

bool ph_saver_is_busy(const ph_saver *saver) {
    return saver->busy;
}
