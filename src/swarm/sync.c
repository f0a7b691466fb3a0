#include "swarm/sync.h"

#include "base/map.h"
#include "base/text.h"
#include "io/timer.h"
#include "swarm/countersign.h"
#include "swarm/fetch.h"
#include "swarm/sync_plan.h"
#include "world/prune.h"
#include "world/report.h"
#include "world/worker.h"

enum { PROGRESS_MS = 250, ANCESTORS_MS = 10000, RETRY_MS = 30000, OFFERS_PER_SECOND = 20, MAX_SKIPPED = 1024 };

typedef struct {
    ph_peer *peer;
    ph_buf heads;
    ph_rate rate;
} offer;

typedef enum { IDLE, REVIEWING, ASKING, EXTENDING, FETCHING } phase;

struct ph_sync {
    uv_loop_t *loop;
    ph_mesh *mesh;
    ph_sync_config config;
    ph_swarm *swarm;
    ph_countersigner *countersigner;
    ph_worker *worker;
    ph_timer *timer;
    ph_map offers;
    ph_buf tips, skipped;

    phase phase;
    unsigned publishes, reviewed_publishes;
    bool reviewed, due, untidy, too_large, failing, told_copy;

    ph_head target;
    bool repairs;
    ph_hash gap;
    const ph_peer *asked; /* for the gap */
    ph_fetch *fetch;
};

typedef struct {
    ph_sync *sync;
    ph_sync_plan plan;

    unsigned publishes;
    uint64_t history_bytes;
    ph_hash gap;
    ph_buf ancestors;
} task;

static void release(void *data) {
    ph_sync_plan_free(&((task *)data)->plan);
    ph_buf_free(&((task *)data)->ancestors);
}

static void send_offer(const ph_sync *sync, ph_peer *peer) {
    ph_signed_head heads[PH_MAX_OFFERED_HEADS];
    size_t count;
    const ph_head *tips = ph_heads_in(&sync->tips, &count);
    for (size_t i = 0; i < count; i++)
        heads[i] = (ph_signed_head){.statement = ph_statement_bytes(&tips[i].statement)};
    ph_peer_send(peer, &ph_kind_offer, &(ph_heads){.heads = {heads, count}});
}

/* With `or_newer`, also if it has moved on, and so most likely still has the target. */
static bool offers_target(const ph_sync *sync, const offer *o, bool or_newer) {
    size_t count;
    const ph_head *heads = ph_heads_in(&o->heads, &count);
    for (size_t i = 0; i < count; i++)
        if (ph_hash_equal(&heads[i].id, &sync->target.id) ||
            (or_newer && ph_head_compare(&heads[i], &sync->target) > 0))
            return true;
    return false;
}

static ph_peer *find_holder(const ph_sync *sync) {
    const offer *each;
    for (size_t cursor = 0; (each = ph_map_next(&sync->offers, &cursor));)
        if (offers_target(sync, each, sync->phase == FETCHING) || (sync->repairs && each->heads.len))
            return each->peer;
    return NULL;
}

static void name_holder(const ph_sync *sync, ph_download *download, const offer *o) {
    if (download && (offers_target(sync, o, true) || (sync->repairs && o->heads.len)))
        ph_download_offer(download, o->peer, sync->config.is_host(sync->config.context, ph_peer_id(o->peer)));
}

static void on_layer_begun(void *context, ph_download *download) {
    const ph_sync *sync = context;
    const offer *each;
    for (size_t cursor = 0; (each = ph_map_next(&sync->offers, &cursor));)
        name_holder(sync, download, each);
}

static void rest(ph_sync *sync, bool plan_again) {
    ph_fetch_close(sync->fetch);
    sync->fetch = NULL;
    sync->phase = IDLE;
    ph_timer_at(sync->timer, sync->skipped.len ? uv_now(sync->loop) + RETRY_MS : PH_NEVER);
    if (plan_again || sync->due)
        ph_sync_refresh(sync);
}

static void skip(ph_sync *sync, const ph_hash *id) {
    if (sync->skipped.len == MAX_SKIPPED * sizeof *id)
        ph_buf_consume(&sync->skipped, sizeof *id);
    ph_buf_put(&sync->skipped, id, sizeof *id);
    rest(sync, true);
}

static void tell_failure(ph_sync *sync, const ph_error *error) {
    if (!sync->failing)
        ph_emit_notice(sync->config.events, "copy_failed", "Your copy of %s is not up to date. %s",
                       sync->config.world.name, error->message);
    sync->failing = true;
    sync->config.changed(sync->config.context);
}

static void on_fetched(void *context, uint64_t fetched_bytes, const ph_error *error) {
    ph_sync *sync = context;
    if (error) {
        if (error->code != PH_ERR_TIMED_OUT)
            tell_failure(sync, error);
        skip(sync, &sync->target.id);
        return;
    }
    ph_report_synced(sync->config.events, &sync->config.world, &sync->target, fetched_bytes);
    ph_countersigner_vouch(sync->countersigner, &sync->target.id, NULL);
    sync->failing = false;
    sync->untidy = true;
    rest(sync, true);
}

static void pursue(ph_sync *sync, const ph_sync_plan *plan) {
    static const ph_fetch_callbacks callbacks = {on_layer_begun, on_fetched};
    char size[PH_SIZE_TEXT_BYTES];
    sync->target = plan->target;
    sync->repairs = plan->repairs;
    sync->gap = plan->gap;
    ph_peer *holder = find_holder(sync);
    if (!holder) {
        rest(sync, false);
    } else if (ph_hash_is_set(&sync->gap)) {
        sync->phase = ASKING;
        sync->asked = holder;
        ph_peer_send(holder, &ph_kind_ancestors_request, &(ph_heads_request){.from = sync->gap.bytes});
        ph_timer_after(sync->timer, ANCESTORS_MS);
    } else {
        if (!sync->told_copy && !sync->tips.len && !sync->repairs)
            ph_emit_notice(sync->config.events, "copying",
                           "Keeping a copy of %s (%s), so that it outlives its host. To decline, use --no-copy.",
                           sync->config.world.name, ph_size_text(size, sync->target.bytes));
        sync->told_copy = true;
        sync->phase = FETCHING;
        sync->fetch = ph_fetch_start(sync->loop, sync->swarm, &sync->target, &callbacks, sync);
        ph_timer_every(sync->timer, PROGRESS_MS);
    }
}

static bool same_heads(const ph_buf *a, const ph_buf *b) {
    size_t count, other_count;
    const ph_head *ours = ph_heads_in(a, &count), *theirs = ph_heads_in(b, &other_count);
    for (size_t i = 0; count == other_count && i < count; i++)
        if (!ph_hash_equal(&ours[i].id, &theirs[i].id))
            return false;
    return count == other_count;
}

static int tidy(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    const task *e = data;
    return ph_store_prune(store, &e->plan.world, e->history_bytes, progress, error);
}

static void take_findings(ph_sync *sync, ph_sync_plan *plan) {
    size_t count = plan->new_forks.len / sizeof(ph_fork);
    const ph_fork *forks = (const ph_fork *)(const void *)plan->new_forks.data;
    for (size_t i = 0; i < count; i++)
        ph_report_fork(sync->config.events, &forks[i]);
    bool news = !same_heads(&sync->tips, &plan->tips);
    ph_buf old = sync->tips;
    sync->tips = plan->tips;
    plan->tips = old;

    for (ph_peer *peer = NULL; (news || !sync->reviewed) && (peer = ph_mesh_next(sync->mesh, peer));)
        send_offer(sync, peer);
    sync->reviewed = true;
    sync->config.changed(sync->config.context);
}

static void on_reviewed(void *data, const ph_error *error) {
    task *e = data;
    ph_sync *sync = e->sync;
    sync->reviewed_publishes = e->publishes;
    if (error)
        tell_failure(sync, error);
    else
        take_findings(sync, &e->plan);

    if (!error && e->plan.has_target && sync->config.copies) {
        pursue(sync, &e->plan);
        return;
    }
    /* Only now, so that a new version is offered without waiting for the clean-up. */
    if (sync->untidy)
        ph_worker_run(sync->worker, &(ph_task){.work = tidy},
                      &(task){.plan.world = sync->config.world.id, .history_bytes = sync->config.history_bytes},
                      sizeof(task));
    sync->untidy = false;
    rest(sync, false);
}

static int plan(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    return ph_sync_plan_run(store, &((task *)data)->plan, error);
}

static void tell_too_large(ph_sync *sync, const ph_head *head) {
    char size[PH_SIZE_TEXT_BYTES], limit[PH_SIZE_TEXT_BYTES];
    if (!sync->too_large)
        ph_emit_notice(sync->config.events, "over_budget",
                       "%s is %s, more than the %s that you keep a copy of. You can play as usual. To keep it, raise "
                       "--copy-limit.",
                       sync->config.world.name, ph_size_text(size, head->bytes),
                       ph_size_text(limit, sync->config.max_bytes));
    sync->too_large = true;
}

static void gather_offered(ph_sync *sync, ph_buf *offered) {
    const ph_sync_config *config = &sync->config;
    const offer *each;
    for (size_t cursor = 0, count; config->copies && (each = ph_map_next(&sync->offers, &cursor));) {
        const ph_head *heads = ph_heads_in(&each->heads, &count);
        for (const ph_head *head = heads; head && head < heads + count; head++) {
            if (!config->may_host(config->context, head->author) &&
                !config->may_host(config->context, ph_peer_key(each->peer)))
                continue;
            if (config->max_bytes && head->bytes > config->max_bytes)
                tell_too_large(sync, head);
            else
                ph_buf_put(offered, head, sizeof *head);
        }
    }
}

void ph_sync_refresh(ph_sync *sync) {
    sync->due = sync->phase != IDLE;
    if (sync->due)
        return;
    task e = {.sync = sync, .plan.world = sync->config.world.id, .publishes = sync->publishes};
    gather_offered(sync, &e.plan.offered);
    ph_buf_put(&e.plan.skipped, sync->skipped.data, sync->skipped.len);
    sync->phase = REVIEWING;
    ph_worker_run(sync->worker, &(ph_task){.work = plan, .done = on_reviewed, .release = release}, &e, sizeof e);
}

void ph_sync_publish(ph_sync *sync) {
    sync->publishes++;
    /* Our own version does not wait for the fetch of somebody else's, which is taken up again afterwards. */
    if (sync->phase == ASKING || sync->phase == FETCHING)
        rest(sync, true);
    else
        ph_sync_refresh(sync);
    sync->untidy = true;
}

static int extend(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    const task *e = data;
    return ph_history_extend(store, &e->plan.world, &e->gap, ph_buf_bytes(&e->ancestors), error);
}

static void on_extended(void *data, const ph_error *error) {
    task *e = data;
    if (error || !e->ancestors.len)
        skip(e->sync, &e->gap);
    else
        rest(e->sync, true);
}

static void on_ancestors(void *context, ph_peer *peer, const ph_message *message) {
    ph_sync *sync = context;
    const ph_signed_head_list *heads = &ph_as_ancestors(message)->heads;
    if (sync->phase != ASKING || peer != sync->asked)
        return;
    task e = {.sync = sync, .plan.world = sync->config.world.id, .gap = sync->gap};
    for (size_t i = 0; i < heads->count && heads->items[i].statement.len <= PH_STATEMENT_MAX_BYTES; i++)
        ph_buf_put_sized(&e.ancestors, 2, heads->items[i].statement);
    sync->phase = EXTENDING;
    ph_timer_at(sync->timer, PH_NEVER);
    ph_worker_run(sync->worker, &(ph_task){.work = extend, .done = on_extended, .release = release}, &e, sizeof e);
}

static void on_offer(void *context, ph_peer *peer, const ph_message *message) {
    ph_sync *sync = context;
    const ph_signed_head_list *heads = &ph_as_offer(message)->heads;
    offer *o = ph_map_get(&sync->offers, &peer);
    bool first = !o;
    if (first)
        ph_map_add(&sync->offers, o = ph_memdup(&(offer){.peer = peer}, sizeof *o));
    if (!ph_rate_take(&o->rate, 1, OFFERS_PER_SECOND, 10 * OFFERS_PER_SECOND, uv_now(sync->loop)))
        return;
    o->heads.len = 0;
    for (size_t i = 0; i < PH_MIN(heads->count, PH_MAX_OFFERED_HEADS); i++) {
        ph_head head;
        if (ph_head_decode(&head, heads->items[i].statement) && ph_hash_equal(&head.world, &sync->config.world.id))
            ph_buf_put(&o->heads, &head, sizeof head);
    }
    /* It may not have known the world yet when we made ours. */
    if (first && sync->reviewed)
        send_offer(sync, peer);
    if (first && sync->tips.len)
        ph_countersigner_vouch(sync->countersigner, &ph_sync_describe(sync).newest->id, peer);
    if (first)
        sync->skipped.len = 0;
    name_holder(sync, ph_fetch_download(sync->fetch, false), o);
    ph_sync_refresh(sync);
}

static void on_up(void *context, ph_peer *peer) {
    if (((ph_sync *)context)->reviewed)
        send_offer(context, peer);
}

static void on_down(void *context, ph_peer *peer) {
    ph_sync *sync = context;
    offer *o = ph_map_remove(&sync->offers, &peer);
    if (o)
        ph_buf_free(&o->heads);
    free(o);
    if ((sync->phase == ASKING && peer == sync->asked) || (sync->phase == FETCHING && !find_holder(sync)))
        rest(sync, true);
}

static void on_timer(void *context) {
    ph_sync *sync = context;
    const ph_download *download = ph_fetch_download(sync->fetch, true);
    if (download) {
        ph_download_progress progress = ph_download_describe(download);
        ph_emit_progress(sync->config.events, "Copying the world", progress.held_bytes, progress.bytes);
        sync->config.changed(sync->config.context);
    } else if (sync->phase == ASKING) {
        skip(sync, &sync->gap);
    } else if (sync->phase == IDLE) {
        sync->skipped.len = 0;
        ph_sync_refresh(sync);
    }
}

ph_sync *ph_sync_new(uv_loop_t *loop, ph_mesh *mesh, const ph_sync_config *config) {
    static const ph_handler handlers[] = {{&ph_kind_offer, on_offer}, {&ph_kind_ancestors, on_ancestors}, {0}};
    static const ph_mesh_observer observer = {.handlers = handlers, .up = on_up, .down = on_down};
    ph_sync *sync = ph_alloc(sizeof *sync);
    *sync =
        (ph_sync){.loop = loop,
                  .mesh = mesh,
                  .config = *config,
                  .swarm = ph_swarm_new(loop, mesh, &config->world.id, config->budget),
                  .countersigner = ph_countersigner_new(loop, mesh, &config->world.id, config->keypair, config->events),
                  .worker = ph_worker_new(loop, NULL),
                  .timer = ph_timer_new(loop, on_timer, sync),
                  .offers = PH_MAP(offer, peer)};
    ph_mesh_observe(mesh, &observer, sync);
    ph_sync_refresh(sync);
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
    offer *each;
    for (size_t cursor = 0; (each = ph_map_next(&sync->offers, &cursor));) {
        ph_buf_free(&each->heads);
        free(each);
    }
    ph_map_free(&sync->offers);
    ph_buf_free(&sync->tips);
    ph_buf_free(&sync->skipped);
    free(sync);
}

ph_sync_state ph_sync_describe(const ph_sync *sync) {
    size_t count;
    const ph_head *tips = ph_heads_in(&sync->tips, &count);
    return (ph_sync_state){sync->reviewed && sync->publishes == sync->reviewed_publishes, count ? tips : NULL,
                           sync->config.copies && !sync->too_large && !sync->failing,
                           ph_fetch_download(sync->fetch, true)};
}
