#include "hosting/snapshot_runner.h"

#include "games/saving.h"
#include "io/timer.h"
#include "os/pause.h"
#include "os/process.h"
#include "world/report.h"
#include "world/worker.h"

/* As long as a game gets to save when it is stopped. */
#define COMMAND_MS 120000

struct ph_snapshot_runner {
    uv_loop_t *loop;
    ph_snapshot_runner_config config;
    char *folder, *after, *console;
    ph_keypair keypair;
    ph_worker *worker;
    ph_process *command;
    ph_timer *deadline;
    bool busy, closed, is_live, collects;
    ph_game_process *game;
    bool flushes;
    uint64_t stamp; /* of the save, before the game was told to flush */
    atomic_bool game_is_gone;
    ph_error failure;

    ph_job job;
    ph_head_room room;
    ph_play play;
    ph_rank above;
    ph_snapshot_options options;
    int group;
    ph_tree last_read;
    ph_snapshot snapshot;
};

static void destroy(ph_snapshot_runner *runner) {
    ph_worker_close(runner->worker);
    ph_timer_close(runner->deadline);
    ph_tree_free(&runner->last_read);
    free(runner->folder);
    free(runner->after);
    free(runner->console);
    free(runner);
}

static void conclude(ph_snapshot_runner *runner) {
    runner->busy = false;
    if (runner->closed) {
        destroy(runner);
        return;
    }
    if (!runner->failure.code && runner->snapshot.created)
        ph_report_snapshot(runner->config.events, &runner->snapshot);
    runner->config.done(runner->config.context, runner->failure.code ? NULL : &runner->snapshot,
                        runner->failure.code ? &runner->failure : NULL);
}

static void on_deadline(void *context) {
    ph_process_kill(((ph_snapshot_runner *)context)->command);
}

static void run_command(ph_snapshot_runner *runner, const char *command,
                        void (*ended)(void *context, ph_process_ending ending, int status)) {
    char *environment[] = {ph_format("PORTHOLE_WORLD=%s", runner->folder),
                           runner->console ? ph_format("PORTHOLE_CONSOLE=%s", runner->console) : NULL, NULL};
    ph_process_config config = {.command = command,
                                .folder = runner->config.run_in,
                                .environment = (const char *const *)environment,
                                .show_on = PH_STDERR,
                                .leaves_daemons = true,
                                .ended = ended,
                                .context = runner};
    int status = ph_process_start(runner->loop, &config, &runner->command, NULL);
    free(environment[0]);
    free(environment[1]);
    if (status)
        ended(runner, PH_PROCESS_BY_ITSELF, -1);
    else
        ph_timer_after(runner->deadline, COMMAND_MS);
}

static void on_after_ended(void *context, ph_process_ending ending PH_UNUSED, int status) {
    ph_snapshot_runner *runner = context;
    ph_timer_at(runner->deadline, PH_NEVER);
    if (status && !runner->closed)
        ph_emit_notice_because(
            runner->config.events, "command_failed", "after_snapshot_failed",
            "The command after a snapshot ended with status %d. Check that the game is saving again.", status);
    conclude(runner);
}

static void type_lines(const ph_snapshot_runner *runner, const ph_texts *lines) {
    for (size_t i = 0; runner->game && i < lines->count; i++)
        ph_game_process_type(runner->game, lines->items[i]);
}

static void run_after(ph_snapshot_runner *runner) {
    if (runner->flushes)
        type_lines(runner, &runner->config.recipe->resume);
    if (runner->is_live && runner->after)
        run_command(runner, runner->after, on_after_ended);
    else
        conclude(runner);
}

static bool pause_game(void *context) {
    const ph_snapshot_runner *runner = context;
    return runner->group && ph_group_pause(runner->group);
}

static void resume_game(void *context) {
    ph_group_resume(((ph_snapshot_runner *)context)->group);
}

static int take(ph_job *job, ph_store *store, ph_error *error) {
    ph_snapshot_runner *runner = PH_OWNER(job, ph_snapshot_runner, job);
    const ph_snapshot_runner_config *config = &runner->config;
    int status = runner->flushes
                     ? ph_saving_await(config->recipe, config->save, runner->stamp, &runner->game_is_gone, error)
                     : 0;
    if (!status && runner->collects)
        status = ph_saving_collect(config->recipe, config->save, error);
    return status ? status : ph_snapshot_take(store, &runner->options, &runner->snapshot, error);
}

static void on_taken(ph_job *job, const ph_error *error, bool abandoned PH_UNUSED) {
    ph_snapshot_runner *runner = PH_OWNER(job, ph_snapshot_runner, job);
    if (error)
        runner->failure = *error;
    run_after(runner);
}

static void on_before_ended(void *context, ph_process_ending ending PH_UNUSED, int status) {
    ph_snapshot_runner *runner = context;
    ph_timer_at(runner->deadline, PH_NEVER);
    if (status)
        ph_error_set_because(&runner->failure, PH_ERR_FAILED, "before_snapshot_failed",
                             "The command before a snapshot ended with status %d. Its own messages say why.", status);
    if (status || runner->closed)
        run_after(runner);
    else
        ph_worker_submit(runner->worker, &runner->job);
}

static int note_stamp(void *data, ph_store *store PH_UNUSED, ph_progress *progress PH_UNUSED,
                      ph_error *error PH_UNUSED) {
    ph_snapshot_runner *runner = *(ph_snapshot_runner **)data;
    runner->stamp = ph_saving_stamp(runner->config.recipe, runner->config.save);
    return 0;
}

static void on_stamp_noted(void *data, const ph_error *error PH_UNUSED) {
    ph_snapshot_runner *runner = *(ph_snapshot_runner **)data;
    type_lines(runner, &runner->config.recipe->flush);
    ph_worker_submit(runner->worker, &runner->job);
}

void ph_snapshot_runner_lose_game(ph_snapshot_runner *runner) {
    runner->game = NULL;
    runner->game_is_gone = true;
}

void ph_snapshot_runner_take(ph_snapshot_runner *runner, const ph_snapshot_runner_order *order) {
    runner->busy = true;
    runner->is_live = order->is_live;
    runner->collects = order->collects;
    runner->game = order->game;
    runner->game_is_gone = false;
    runner->flushes =
        order->game && !runner->config.before && runner->config.recipe && runner->config.recipe->flush.count;
    runner->failure = (ph_error){0};
    runner->group = order->game ? ph_game_process_group(order->game) : 0;
    free(runner->console);
    runner->console = order->game ? ph_strdup(ph_game_process_console(order->game)) : NULL;
    ph_version_facts facts = order->facts;
    if (facts.play)
        facts.play = memcpy(&runner->play, facts.play, sizeof runner->play);
    if (facts.room)
        facts.room = memcpy(&runner->room, facts.room, sizeof runner->room);
    if (facts.above)
        facts.above = memcpy(&runner->above, facts.above, sizeof runner->above);
    runner->job = (ph_job){.work = take, .done = on_taken, .events = runner->config.events, .task = "Saving"};
    runner->options = (ph_snapshot_options){.folder = runner->folder,
                                            .author = &runner->keypair,
                                            .world = &runner->config.world,
                                            .excludes = runner->config.excludes,
                                            .facts = facts,
                                            .even_if_unchanged = order->even_if_unchanged,
                                            .last_read = &runner->last_read,
                                            .pause = pause_game,
                                            .resume = resume_game,
                                            .context = runner,
                                            .progress = &runner->job.progress};
    if (order->is_live && runner->config.before)
        run_command(runner, runner->config.before, on_before_ended);
    else if (runner->flushes)
        ph_worker_run(runner->worker, &(ph_task){.work = note_stamp, .done = on_stamp_noted},
                      (ph_snapshot_runner *[]){runner}, sizeof(void *));
    else
        on_before_ended(runner, PH_PROCESS_BY_ITSELF, 0);
}

ph_snapshot_runner *ph_snapshot_runner_new(uv_loop_t *loop, const ph_snapshot_runner_config *config) {
    ph_snapshot_runner *runner = ph_alloc(sizeof *runner);
    *runner = (ph_snapshot_runner){.loop = loop,
                                   .config = *config,
                                   .folder = ph_strdup(config->folder),
                                   .after = ph_strdup_or_null(config->after),
                                   .keypair = *config->keypair,
                                   .worker = ph_worker_new(loop, NULL),
                                   .deadline = ph_timer_new(loop, on_deadline, runner)};
    return runner;
}

void ph_snapshot_runner_close(ph_snapshot_runner *runner) {
    if (!runner)
        return;
    runner->closed = true;
    runner->job.progress.cancelled = true;
    ph_worker_close(runner->worker);
    runner->worker = NULL;
    if (!runner->busy)
        destroy(runner);
}

void ph_snapshot_runner_cancel(ph_snapshot_runner *runner) {
    runner->job.progress.cancelled = true;
}
