/* Drives swarm/sync_core.h with the room's members, the store and the clock. */
#include "swarm/sync.h"

#include "base/text.h"
#include "io/timer.h"
#include "swarm/countersign.h"
#include "swarm/fetch.h"
#include "swarm/sync_core.h"
#include "world/prune.h"
#include "world/report.h"
#include "world/worker.h"

enum { PROGRESS_MS = 250, OFFERS_PER_SECOND = 20 };

typedef struct {
    ph_peer *peer;
    ph_rate rate;
} offer_rate;

struct ph_sync {
    uv_loop_t *loop;
    ph_mesh *mesh;
    ph_sync_config config;
    ph_sync_core core;
    ph_swarm *swarm;
    ph_countersigner *countersigner;
    ph_worker *worker;
    ph_timer *timer, *progress_timer;
    ph_fetch *fetch;
    ph_map rates;
};

typedef struct {
    ph_sync *sync;
    ph_sync_plan plan;
    uint64_t history_bytes;
    ph_buf ancestors;
} task;

static void release(void *data) {
    ph_sync_plan_free(&((task *)data)->plan);
    ph_buf_free(&((task *)data)->ancestors);
}

static uint64_t now_ms(const ph_sync *sync) {
    return uv_now(sync->loop);
}

/* After each call into the core. */
static void await_deadline(ph_sync *sync) {
    ph_timer_at(sync->timer, sync->core.deadline_ms == UINT64_MAX ? PH_NEVER : sync->core.deadline_ms);
}

static void tell_change(ph_sync *sync) {
    await_deadline(sync);
    sync->config.changed(sync->config.context);
}

static void on_deadline(void *context) {
    ph_sync *sync = context;
    ph_sync_core_tick(&sync->core, now_ms(sync));
    await_deadline(sync);
}

static int run_review(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    return ph_sync_plan_run(store, &((task *)data)->plan, progress, error);
}

static void on_reviewed(void *data, const ph_error *error) {
    task *t = data;
    ph_sync_core_reviewed(&t->sync->core, &t->plan, error, now_ms(t->sync));
    tell_change(t->sync);
}

static void review(void *context, ph_sync_plan *plan) {
    ph_sync *sync = context;
    ph_worker_run(sync->worker, &(ph_task){.work = run_review, .done = on_reviewed, .release = release},
                  &(task){.sync = sync, .plan = *plan}, sizeof(task));
}

static int run_prune(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    const task *t = data;
    return ph_store_prune(store, &t->plan.world, t->history_bytes, progress, error);
}

static void prune(void *context) {
    ph_sync *sync = context;
    ph_worker_run(sync->worker, &(ph_task){.work = run_prune},
                  &(task){.plan.world = sync->core.world, .history_bytes = sync->config.history_bytes}, sizeof(task));
}

static void ask_ancestors(void *context PH_UNUSED, void *peer, const ph_hash *from) {
    ph_peer_send(peer, &ph_kind_ancestors_request, &(ph_heads_request){.from = from->bytes});
}

static int run_extend(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    const task *t = data;
    return ph_history_extend(store, &t->plan.world, &t->plan.gap, ph_buf_bytes(&t->ancestors), error);
}

static void on_extended(void *data, const ph_error *error) {
    task *t = data;
    ph_sync_core_extended(&t->sync->core, !error && t->ancestors.len, now_ms(t->sync));
    await_deadline(t->sync);
}

static void on_ancestors(void *context, ph_peer *peer, const ph_message *message) {
    ph_sync *sync = context;
    const ph_signed_head_list *heads = &ph_as_ancestors(message)->heads;
    if (!ph_sync_core_answered(&sync->core, peer))
        return;
    task t = {.sync = sync, .plan = {.world = sync->core.world, .gap = sync->core.gap}};
    for (size_t i = 0; i < heads->count && heads->items[i].statement.len <= PH_STATEMENT_MAX_BYTES; i++)
        ph_buf_put_sized(&t.ancestors, 2, heads->items[i].statement);
    ph_worker_run(sync->worker, &(ph_task){.work = run_extend, .done = on_extended, .release = release}, &t, sizeof t);
    await_deadline(sync);
}

/* `only` may be NULL. */
static void name_holders(const ph_sync *sync, ph_download *download, const ph_peer *only) {
    size_t cursor = 0;
    for (ph_peer *peer; download && (peer = ph_sync_core_next_holder(&sync->core, &cursor));)
        if (!only || peer == only)
            ph_download_offer(download, peer, sync->config.is_host(sync->config.context, ph_peer_id(peer)));
}

static void on_layer_begun(void *context, ph_download *download) {
    name_holders(context, download, NULL);
}

static void on_fetched(void *context, uint64_t fetched_bytes, const ph_error *error) {
    ph_sync *sync = context;
    const ph_head *target = &sync->core.target, *newest = ph_sync_core_newest(&sync->core);
    if (!error)
        ph_report_synced(sync->config.events, &sync->config.world, target, fetched_bytes);
    if (!error && newest && ph_head_compare(target, newest) > 0)
        ph_report_loss(sync->config.events, &sync->config.world, newest, target);
    ph_sync_core_fetched(&sync->core, error, now_ms(sync));
    (error ? tell_change : await_deadline)(sync);
}

static void fetch(void *context, const ph_head *target, bool is_first_copy) {
    static const ph_fetch_callbacks callbacks = {on_layer_begun, on_fetched};
    ph_sync *sync = context;
    char size[PH_SIZE_TEXT_BYTES];
    if (is_first_copy)
        ph_emit_notice(sync->config.events, "copying", "Keeping a copy of %s (%s), so that it outlives its host.",
                       sync->config.world.name, ph_size_text(size, target->bytes));
    sync->fetch = ph_fetch_start(sync->loop, sync->swarm, target, &callbacks, sync);
    ph_timer_every(sync->progress_timer, PROGRESS_MS);
}

static void stop_fetch(void *context) {
    ph_sync *sync = context;
    ph_fetch_close(sync->fetch);
    sync->fetch = NULL;
    ph_timer_at(sync->progress_timer, PH_NEVER);
}

static void show_progress(void *context) {
    ph_sync *sync = context;
    const ph_download *download = ph_fetch_download(sync->fetch, true);
    if (!download)
        return;
    ph_download_progress progress = ph_download_describe(download);
    ph_emit_progress(sync->config.events, "Copying the world", progress.held_bytes, progress.bytes);
    sync->config.changed(sync->config.context);
}

static void offer(void *context, void *only) {
    const ph_sync *sync = context;
    ph_signed_head heads[PH_MAX_OFFERED_HEADS];
    size_t count;
    const ph_head *tips = ph_heads_in(&sync->core.tips, &count);
    for (size_t i = 0; i < count; i++)
        heads[i] = (ph_signed_head){.statement = ph_statement_bytes(&tips[i].statement)};
    for (ph_peer *peer = only ? only : ph_mesh_next(sync->mesh, NULL); peer;
         peer = only ? NULL : ph_mesh_next(sync->mesh, peer))
        ph_peer_send(peer, &ph_kind_offer, &(ph_heads){.heads = {heads, count}});
}

static void vouch(void *context, const ph_hash *version, void *peer) {
    ph_countersigner_vouch(((ph_sync *)context)->countersigner, version, peer);
}

static void fell_behind(void *context, const ph_error *why) {
    const ph_sync *sync = context;
    if (why == &sync->core.over_limit)
        ph_emit_notice(sync->config.events, "over_budget", "%s is not copied, but you can play as usual. %s",
                       sync->config.world.name, why->message);
    else
        ph_emit_notice_because(sync->config.events, "copy_failed", why->cause,
                               "Your copy of %s is not up to date, and Porthole keeps trying. %s",
                               sync->config.world.name, why->message);
}

static bool trusts(void *context, void *peer, const ph_head *head) {
    const ph_sync_config *config = &((const ph_sync *)context)->config;
    return config->may_host(config->context, head->author) || config->may_host(config->context, ph_peer_key(peer));
}

static bool admits_offer(ph_sync *sync, ph_peer *peer) {
    offer_rate *known = ph_map_get(&sync->rates, &peer);
    if (!known)
        ph_map_add(&sync->rates, known = ph_memdup(&(offer_rate){.peer = peer}, sizeof *known));
    return ph_rate_take(&known->rate, 1, OFFERS_PER_SECOND, 10 * OFFERS_PER_SECOND, now_ms(sync));
}

static void on_offer(void *context, ph_peer *peer, const ph_message *message) {
    ph_sync *sync = context;
    const ph_signed_head_list *heads = &ph_as_offer(message)->heads;
    if (!admits_offer(sync, peer))
        return;
    ph_buf sound = {0};
    for (size_t i = 0; i < PH_MIN(heads->count, PH_MAX_OFFERED_HEADS); i++) {
        ph_head head;
        if (ph_head_decode(&head, heads->items[i].statement) && ph_hash_equal(&head.world, &sync->core.world))
            ph_buf_put(&sound, &head, sizeof head);
    }
    size_t count;
    const ph_head *all = ph_heads_in(&sound, &count);
    ph_sync_core_offered(&sync->core, peer, all, count);
    ph_buf_free(&sound);
    name_holders(sync, ph_fetch_download(sync->fetch, false), peer);
    await_deadline(sync);
}

static void on_up(void *context, ph_peer *peer) {
    if (((ph_sync *)context)->core.has_tips)
        offer(context, peer);
}

static void on_down(void *context, ph_peer *peer) {
    ph_sync *sync = context;
    free(ph_map_remove(&sync->rates, &peer));
    ph_sync_core_left(&sync->core, peer, now_ms(sync));
    await_deadline(sync);
}

void ph_sync_refresh(ph_sync *sync) {
    ph_sync_core_refresh(&sync->core);
    await_deadline(sync);
}

void ph_sync_publish(ph_sync *sync) {
    ph_sync_core_published(&sync->core, now_ms(sync));
    await_deadline(sync);
}

void ph_sync_set_limit(ph_sync *sync, bool copies, uint64_t max_bytes) {
    ph_sync_core_set_limit(&sync->core, copies, max_bytes, now_ms(sync));
    await_deadline(sync);
}

ph_sync *ph_sync_new(uv_loop_t *loop, ph_mesh *mesh, const ph_sync_config *config) {
    static const ph_handler handlers[] = {{&ph_kind_offer, on_offer}, {&ph_kind_ancestors, on_ancestors}, {0}};
    static const ph_mesh_observer observer = {.handlers = handlers, .up = on_up, .down = on_down};
    static const ph_sync_driver driver = {review, ask_ancestors, fetch,       stop_fetch, offer,
                                          vouch,  prune,         fell_behind, trusts};
    ph_sync *sync = ph_alloc(sizeof *sync);
    *sync =
        (ph_sync){.loop = loop,
                  .mesh = mesh,
                  .config = *config,
                  .swarm = ph_swarm_new(loop, mesh, &config->world.id, config->budget),
                  .countersigner = ph_countersigner_new(loop, mesh, &config->world.id, config->keypair, config->events),
                  .worker = ph_worker_new(loop, NULL),
                  .timer = ph_timer_new(loop, on_deadline, sync),
                  .progress_timer = ph_timer_new(loop, show_progress, sync),
                  .rates = PH_MAP(offer_rate, peer)};
    ph_mesh_observe(mesh, &observer, sync);
    ph_sync_core_init(&sync->core, &config->world.id, config->copies, config->max_bytes, &driver, sync);
    return sync;
}

void ph_sync_close(ph_sync *sync) {
    if (!sync)
        return;
    ph_mesh_unobserve(sync->mesh, sync);
    ph_fetch_close(sync->fetch);
    ph_countersigner_close(sync->countersigner);
    ph_swarm_close(sync->swarm);
    ph_worker_close(sync->worker);
    ph_timer_close(sync->timer);
    ph_timer_close(sync->progress_timer);
    ph_sync_core_free(&sync->core);
    ph_map_free_all(&sync->rates);
    free(sync);
}

ph_sync_state ph_sync_describe(const ph_sync *sync) {
    const ph_sync_core *core = &sync->core;
    const ph_error *trouble = ph_sync_core_trouble(core);
    return (ph_sync_state){.reviewed = core->has_tips && core->publishes == core->reviewed_publishes,
                           .newest = ph_sync_core_newest(core),
                           .missing = ph_sync_core_missing(core),
                           .copies = core->copies && !trouble,
                           .trouble = trouble,
                           .download = ph_fetch_download(sync->fetch, true)};
}
