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

#include <unistd.h>

enum { CLAIM_RETRY_MS = 100, TELL_WAIT_MS = 3000, MIN_GAP_MS = 1000 };

typedef enum { CLAIMING, PREPARING, STARTING, SERVING, SAVING_LAST } phase;

struct ph_stint {
    uv_loop_t *loop;
    ph_stint_config config;
    phase phase;
    ph_timer *timer;
    int claim; /* held for as long as the game lives, even if this process is killed */
    ph_worker *worker;
    ph_progress *preparing;
    ph_game *game;
    ph_saver *saver;
    ph_head base;
    uint64_t since_ms, due_ms;
    bool stopping, told_wait;
    ph_error error;
};

typedef struct {
    ph_stint *stint;
    const char *folder;
    ph_keypair keypair;
    ph_hash version;
    bool in_use; /* by a game that is not ours to restart */
    ph_marker marker;
    ph_restored restored;
} preparation;

static void end(ph_stint *stint) {
    ph_saver_close(stint->saver);
    ph_worker_close(stint->worker);
    ph_timer_close(stint->timer);
    if (stint->claim >= 0)
        close(stint->claim);
    stint->config.ended(stint->config.context, stint->error.code ? &stint->error : NULL);
    free(stint);
}

static void save(ph_stint *stint) {
    const ph_shares *shares = &stint->config.shares;
    ph_hosting hosting = {.port_count = PH_MIN(shares->count, PH_HEAD_MAX_PORTS)};
    for (size_t i = 0; i < hosting.port_count; i++)
        hosting.ports[i] = (ph_head_port){shares->items[i].udp, shares->items[i].port};
    bool even_if_unchanged = stint->config.describe(stint->config.context, &stint->base, &hosting);
    ph_saver_take(stint->saver, &(ph_saver_order){&hosting, even_if_unchanged,
                                                  stint->game || !stint->config.options->run, stint->game});
}

/* Takes the next step of stopping, if nothing is in its way. */
static void wind_down(ph_stint *stint) {
    if (stint->game || stint->preparing || (stint->saver && ph_saver_is_busy(stint->saver)))
        return;
    if (!stint->saver || stint->phase != SERVING) {
        end(stint);
        return;
    }
    stint->phase = SAVING_LAST;
    save(stint);
}

static void on_saved(void *context, const ph_snapshot *snapshot) {
    ph_stint *stint = context;
    stint->since_ms = uv_now(stint->loop);
    stint->due_ms = stint->since_ms + stint->config.options->every_ms;
    ph_timer_at(stint->timer, stint->stopping ? 0 : stint->due_ms);
    if (snapshot)
        stint->base = snapshot->head;
    if (snapshot && snapshot->created)
        stint->config.saved(stint->config.context, &stint->base);
}

static void on_game_up(void *context) {
    ph_stint *stint = context;
    stint->phase = SERVING;
    ph_timer_after(stint->timer, 0);
    stint->config.serving(stint->config.context);
}

static void on_game_ended(void *context, const ph_error *error) {
    ph_stint *stint = context;
    if (error)
        stint->error = *error;
    stint->game = NULL;
    stint->stopping = true;
    wind_down(stint);
}

static void start_game(ph_stint *stint) {
    const ph_hosting_options *options = stint->config.options;
    const ph_share *first = stint->config.shares.items;
    stint->phase = STARTING;
    if (!options->run) {
        on_game_up(stint);
        return;
    }
    ph_emit_notice(stint->config.events, "game_starting", "Starting the game.");
    stint->game = ph_game_start(stint->loop, &(ph_game_config){.command = options->run,
                                                               .stop_with = options->stop_with,
                                                               .folder = options->folder,
                                                               .port = ph_addr_port(&first->target),
                                                               .udp = first->udp,
                                                               .elsewhere = !ph_share_is_local(first),
                                                               .terminal = options->terminal,
                                                               .output_fd = options->output_fd,
                                                               .lock_fd = stint->claim,
                                                               .events = stint->config.events,
                                                               .up = on_game_up,
                                                               .ended = on_game_ended,
                                                               .context = stint});
}

static int prepare(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    preparation *p = data;
    int status = ph_marker_read(p->folder, &p->marker, error);
    bool goes_on = !ph_hash_is_set(&p->version) || (!status && (p->marker.chosen || p->in_use));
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
    ph_stint *stint = p->stint;
    stint->preparing = NULL;
    if (error && error->code != PH_ERR_CANCELLED)
        stint->error = *error;
    if (!error && p->restored.head.number)
        ph_report_restored(stint->config.events, &p->restored, p->folder);
    if (p->restored.before.created)
        stint->config.saved(stint->config.context, &p->restored.before.head);
    stint->base = p->marker.base;
    if (error || stint->stopping)
        end(stint);
    else
        start_game(stint);
}

static bool take_claim(ph_stint *stint) {
    const char *folder = stint->config.options->folder;
    char name[PH_HASH_TEXT_BYTES];
    ph_hash hash = ph_hash_of(ph_text_bytes(folder));
    if ((stint->claim = ph_claim_take(ph_hex(name, &hash, PH_HASH_BYTES))) >= 0)
        return true;
    if (!stint->told_wait && uv_now(stint->loop) - stint->since_ms >= TELL_WAIT_MS) {
        stint->told_wait = true;
        ph_emit_notice(stint->config.events, "folder_busy", "Waiting for the last game in %s to end.", folder);
    }
    ph_timer_after(stint->timer, CLAIM_RETRY_MS);
    return false;
}

static void begin(ph_stint *stint) {
    const ph_stint_config *config = &stint->config;
    const ph_hosting_options *options = config->options;
    if (!options->folder) {
        start_game(stint);
        return;
    }
    if (!take_claim(stint))
        return;
    const ph_share *first = config->shares.items;
    ph_addr bound = ph_bound_find(first->udp, ph_addr_port(&first->target));
    stint->phase = PREPARING;
    stint->saver =
        ph_saver_new(stint->loop, &(ph_saver_config){options->folder, options->before_snapshot, options->after_snapshot,
                                                     config->keypair, config->events, on_saved, stint});
    stint->worker = ph_worker_new(stint->loop, NULL);
    stint->preparing =
        ph_worker_run(stint->worker,
                      &(ph_errand){.work = prepare, .done = on_prepared, .events = config->events, .task = "Restoring"},
                      &(preparation){.stint = stint,
                                     .folder = options->folder,
                                     .keypair = *config->keypair,
                                     .version = config->version,
                                     .in_use = !options->run && (ph_addr_is_set(&bound) || !ph_share_is_local(first))},
                      sizeof(preparation));
}

static void on_timer(void *context) {
    ph_stint *stint = context;
    if (stint->stopping)
        wind_down(stint);
    else if (stint->phase == CLAIMING)
        begin(stint);
    else if (stint->saver && !ph_saver_is_busy(stint->saver))
        save(stint);
}

ph_stint *ph_stint_start(uv_loop_t *loop, const ph_stint_config *config) {
    ph_stint *stint = ph_alloc(sizeof *stint);
    *stint = (ph_stint){.loop = loop,
                        .config = *config,
                        .timer = ph_timer_new(loop, on_timer, stint),
                        .claim = -1,
                        .since_ms = uv_now(loop)};
    ph_timer_after(stint->timer, 0);
    return stint;
}

void ph_stint_stop(ph_stint *stint, bool hurry) {
    if (stint->game && !stint->stopping)
        ph_emit_notice(stint->config.events, "game_stopping",
                       "Stopping the game, so that it saves. Press Ctrl-C again to kill it.");
    stint->stopping = true;
    if (stint->preparing)
        stint->preparing->cancelled = true;
    if (stint->game)
        (hurry ? ph_game_kill : ph_game_stop)(stint->game);
    ph_timer_after(stint->timer, 0);
}

const ph_head *ph_stint_base(const ph_stint *stint) {
    return stint->phase == SERVING && !stint->stopping ? &stint->base : NULL;
}

void ph_stint_save_soon(ph_stint *stint) {
    if (ph_stint_base(stint) && stint->due_ms > stint->since_ms + MIN_GAP_MS)
        ph_timer_at(stint->timer, stint->due_ms = stint->since_ms + MIN_GAP_MS);
}
