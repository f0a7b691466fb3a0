#include "swarm/sync_core.h"

#include "base/log.h"
#include "base/text.h"
#include "world/wording.h"

enum {
    ANCESTORS_MS = 10000, /* a member that has not answered by then is passed over */
    /* A disk is often full for only a moment; a failure that lasts is not worth the traffic of quick retries. */
    FIRST_RETRY_MS = 1000,
    LAST_RETRY_MS = 30000,
    REVIEW_MS = 60000, /* with no other reason, so that damage is found and mended while nothing else happens */
    MAX_SKIPPED = 1024,
};

typedef struct {
    void *member;
    ph_buf heads;
    enum { UNGREETED, AWAITS_REVIEW, GREETED } greeting;
} offer;

static bool holds_target(const ph_sync_core *core, const offer *o, bool or_newer) {
    size_t count;
    const ph_head *heads = ph_heads_in(&o->heads, &count);
    for (size_t i = 0; i < count; i++)
        if (core->repairs || ph_hash_equal(&heads[i].id, &core->target.id) ||
            (or_newer && ph_head_compare(&heads[i], &core->target) > 0))
            return true;
    return false;
}

/* One that has moved on most likely still has the target, which is enough to finish a fetch but not to start one. */
void *ph_sync_core_next_holder(const ph_sync_core *core, size_t *cursor) {
    for (const offer *each; (each = ph_map_next(&core->offers, cursor));)
        if (holds_target(core, each, core->phase == PH_SYNC_FETCHING))
            return each->member;
    return NULL;
}

static void *find_holder(const ph_sync_core *core) {
    size_t cursor = 0;
    return ph_sync_core_next_holder(core, &cursor);
}

const ph_head *ph_sync_core_newest(const ph_sync_core *core) {
    size_t count;
    const ph_head *tips = ph_heads_in(&core->tips, &count);
    return count ? tips : NULL;
}

const ph_head *ph_sync_core_missing(const ph_sync_core *core) {
    const ph_head *held = ph_sync_core_newest(core), *best = held;
    const offer *each;
    for (size_t cursor = 0, count; (each = ph_map_next(&core->offers, &cursor));) {
        const ph_head *heads = ph_heads_in(&each->heads, &count);
        for (size_t i = 0; i < count; i++)
            if ((!best || ph_head_compare(&heads[i], best) > 0) &&
                core->driver->trusts(core->context, each->member, &heads[i]))
                best = &heads[i];
    }
    return best == held ? NULL : best;
}

const ph_error *ph_sync_core_trouble(const ph_sync_core *core) {
    return core->over_limit.code ? &core->over_limit : core->failure.code ? &core->failure : NULL;
}

static bool is_over_limit(const ph_sync_core *core, const ph_head *head) {
    return core->max_bytes && head->bytes > core->max_bytes;
}

/* It lasts while nobody offers anything: the world has not become smaller for that. */
static void judge_size(ph_sync_core *core) {
    const ph_head *missing = ph_sync_core_missing(core);
    char size[PH_SIZE_TEXT_BYTES], limit[PH_SIZE_TEXT_BYTES];
    if (core->copies && missing && is_over_limit(core, missing)) {
        bool is_news = !core->over_limit.code;
        ph_error_set_because(&core->over_limit, PH_ERR_TOO_LARGE, "over_budget",
                             "The world is %s, more than the %s that you keep a copy of.",
                             ph_size_text(size, missing->bytes), ph_size_text(limit, core->max_bytes));
        if (is_news) {
            ph_log("sync: declining %s: it is over the limit", PH_HEAD_LABEL(missing));
            core->driver->fell_behind(core->context, &core->over_limit);
        }
    } else if (core->offers.count) {
        core->over_limit.code = 0;
    }
}

void ph_sync_core_refresh(ph_sync_core *core) {
    core->review_is_due = core->phase != PH_SYNC_IDLE;
    if (core->review_is_due)
        return;
    ph_sync_plan plan = {.world = core->world};
    const offer *each;
    for (size_t cursor = 0, count; core->copies && (each = ph_map_next(&core->offers, &cursor));) {
        const ph_head *heads = ph_heads_in(&each->heads, &count);
        for (size_t i = 0; i < count; i++)
            if (!core->driver->trusts(core->context, each->member, &heads[i]))
                ph_log("sync: declining %s: neither its author nor its holder may host", PH_HEAD_LABEL(&heads[i]));
            else if (!is_over_limit(core, &heads[i]))
                ph_buf_put(&plan.offered, &heads[i], sizeof *heads);
    }
    ph_buf_put(&plan.skipped, core->skipped.data, core->skipped.len);
    core->phase = PH_SYNC_REVIEWING;
    core->deadline_ms = UINT64_MAX;
    core->reviewing_publishes = core->publishes;
    core->driver->review(core->context, &plan);
}

static void rest(ph_sync_core *core, bool reviews, uint64_t now_ms) {
    if (core->phase == PH_SYNC_FETCHING)
        core->driver->stop_fetch(core->context);
    core->phase = PH_SYNC_IDLE;
    core->deadline_ms = core->retry_at_ms ? core->retry_at_ms : now_ms + REVIEW_MS;
    if (reviews || core->review_is_due)
        ph_sync_core_refresh(core);
}

static void retry_later(ph_sync_core *core, uint64_t now_ms) {
    if (core->retry_at_ms)
        return;
    core->retry_after_ms = PH_MIN(PH_MAX(2 * core->retry_after_ms, FIRST_RETRY_MS), LAST_RETRY_MS);
    core->retry_at_ms = now_ms + core->retry_after_ms;
}

static void retry_now(ph_sync_core *core) {
    core->skipped.len = 0;
    core->retry_at_ms = 0;
}

static void skip(ph_sync_core *core, const ph_hash *id, uint64_t now_ms) {
    if (core->skipped.len == MAX_SKIPPED * sizeof *id)
        ph_buf_consume(&core->skipped, sizeof *id);
    ph_buf_put(&core->skipped, id, sizeof *id);
    retry_later(core, now_ms);
    rest(core, true, now_ms);
}

static void note_failure(ph_sync_core *core, const ph_error *error) {
    bool is_news = core->failure.code != error->code;
    core->failure = *error;
    if (is_news)
        core->driver->fell_behind(core->context, error);
}

static void pursue(ph_sync_core *core, const ph_sync_plan *plan, uint64_t now_ms) {
    const char *why = plan->repairs ? "it is damaged here" : "it is offered, and nothing here follows it";
    core->target = plan->target;
    core->repairs = plan->repairs;
    core->gap = plan->gap;
    void *holder = find_holder(core);
    if (!holder) {
        ph_log("sync: %s is wanted (%s), but nobody here has it", PH_HEAD_LABEL(&core->target), why);
        rest(core, false, now_ms);
    } else if (ph_hash_is_set(&core->gap)) {
        ph_log("sync: asking for the heads before %s, to learn which line it is on", PH_HEAD_LABEL(&core->target));
        core->phase = PH_SYNC_ASKING;
        core->asked = holder;
        core->deadline_ms = now_ms + ANCESTORS_MS;
        core->driver->ask_ancestors(core->context, holder, &core->gap);
    } else {
        ph_log("sync: fetching %s: %s", PH_HEAD_LABEL(&core->target), why);
        bool is_first_copy = !core->has_begun_copy && !core->tips.len && !core->repairs;
        core->has_begun_copy = true;
        core->phase = PH_SYNC_FETCHING;
        core->driver->fetch(core->context, &core->target, is_first_copy);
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

/* A newcomer gets our word for a version only from a review that began after it came, and so looked for damage. */
static void greet_newcomers(ph_sync_core *core) {
    const ph_head *newest = ph_sync_core_newest(core);
    offer *each;
    for (size_t cursor = 0; (each = ph_map_next(&core->offers, &cursor));) {
        if (each->greeting == AWAITS_REVIEW && newest)
            core->driver->vouch(core->context, &newest->id, each->member);
        each->greeting = each->greeting == UNGREETED ? AWAITS_REVIEW : GREETED;
    }
}

static void take_tips(ph_sync_core *core, ph_sync_plan *plan) {
    bool is_news = !core->has_tips || !same_heads(&core->tips, &plan->tips);
    ph_buf old = core->tips;
    core->tips = plan->tips;
    plan->tips = old;
    core->has_tips = true;
    if (!is_news)
        return;
    const ph_head *newest = ph_sync_core_newest(core);
    ph_log("sync: offering the newest version that is whole here: %s", newest ? PH_HEAD_LABEL(newest) : "none");
    core->driver->offer(core->context, NULL);
}

void ph_sync_core_reviewed(ph_sync_core *core, ph_sync_plan *plan, const ph_error *error, uint64_t now_ms) {
    core->reviewed_publishes = core->reviewing_publishes;
    if (error) {
        ph_log("sync: the store cannot be reviewed: %s", error->message);
        note_failure(core, error);
        retry_later(core, now_ms);
        rest(core, false, now_ms);
        return;
    }
    take_tips(core, plan);
    greet_newcomers(core);
    judge_size(core);
    if (plan->has_target && core->copies) {
        pursue(core, plan, now_ms);
        return;
    }
    if (!core->retry_at_ms) {
        core->failure.code = 0;
        core->retry_after_ms = 0;
    }
    /* Only now, so that a new version is offered without waiting for the clean-up. */
    if (core->prune_is_due)
        core->driver->prune(core->context);
    core->prune_is_due = false;
    rest(core, false, now_ms);
}

bool ph_sync_core_answered(ph_sync_core *core, const void *member) {
    if (core->phase != PH_SYNC_ASKING || member != core->asked)
        return false;
    core->phase = PH_SYNC_EXTENDING;
    core->deadline_ms = UINT64_MAX;
    return true;
}

void ph_sync_core_extended(ph_sync_core *core, bool any, uint64_t now_ms) {
    if (any) {
        rest(core, true, now_ms);
        return;
    }
    ph_log("sync: going on without the heads before %s: none that fit came", PH_HEAD_LABEL(&core->target));
    skip(core, &core->gap, now_ms);
}

void ph_sync_core_fetched(ph_sync_core *core, const ph_error *error, uint64_t now_ms) {
    if (error) {
        ph_log("sync: fetching %s failed, and is tried again: %s", PH_HEAD_LABEL(&core->target), error->message);
        if (error->code != PH_ERR_TIMED_OUT)
            note_failure(core, error);
        /* Old versions may be what fills the disk. */
        core->prune_is_due |= error->code == PH_ERR_DISK_FULL;
        skip(core, &core->target.id, now_ms);
        return;
    }
    ph_log("sync: vouching for %s: it is whole here", PH_HEAD_LABEL(&core->target));
    core->driver->vouch(core->context, &core->target.id, NULL);
    core->failure.code = 0;
    core->prune_is_due = true;
    rest(core, true, now_ms);
}

static bool is_pursuing(const ph_sync_core *core) {
    return core->phase == PH_SYNC_ASKING || core->phase == PH_SYNC_FETCHING;
}

void ph_sync_core_published(ph_sync_core *core, uint64_t now_ms) {
    core->publishes++;
    core->prune_is_due = true;
    if (!is_pursuing(core)) {
        ph_sync_core_refresh(core);
        return;
    }
    ph_log("sync: putting off %s: our own version is offered first", PH_HEAD_LABEL(&core->target));
    rest(core, true, now_ms);
}

void ph_sync_core_set_limit(ph_sync_core *core, bool copies, uint64_t max_bytes, uint64_t now_ms) {
    if (copies == core->copies && max_bytes == core->max_bytes)
        return;
    ph_log("sync: reviewing, since what may be copied has changed");
    core->copies = copies;
    core->max_bytes = max_bytes;
    core->over_limit.code = 0;
    retry_now(core);
    if (is_pursuing(core) && (!copies || is_over_limit(core, &core->target)))
        rest(core, true, now_ms);
    else
        ph_sync_core_refresh(core);
}

void ph_sync_core_offered(ph_sync_core *core, void *member, const ph_head *heads, size_t count) {
    offer *o = ph_map_get(&core->offers, &member);
    if (!o) {
        o = ph_memdup(&(offer){member, {0}, core->phase == PH_SYNC_REVIEWING ? UNGREETED : AWAITS_REVIEW}, sizeof *o);
        ph_map_add(&core->offers, o);
        /* It may not have known the world yet when we made ours; and it may have what nobody else had. */
        if (core->has_tips)
            core->driver->offer(core->context, member);
        retry_now(core);
    }
    o->heads.len = 0;
    ph_buf_put(&o->heads, heads, count * sizeof *heads);
    ph_sync_core_refresh(core);
}

void ph_sync_core_left(ph_sync_core *core, void *member, uint64_t now_ms) {
    offer *o = ph_map_remove(&core->offers, &member);
    if (o)
        ph_buf_free(&o->heads);
    free(o);
    if (core->phase == PH_SYNC_ASKING ? member == core->asked : core->phase == PH_SYNC_FETCHING && !find_holder(core)) {
        ph_log("sync: giving up %s for now: its holder has left", PH_HEAD_LABEL(&core->target));
        rest(core, true, now_ms);
    }
}

void ph_sync_core_tick(ph_sync_core *core, uint64_t now_ms) {
    if (now_ms < core->deadline_ms)
        return;
    if (core->phase == PH_SYNC_ASKING) {
        ph_log("sync: going on without the heads before %s: no answer came", PH_HEAD_LABEL(&core->target));
        skip(core, &core->gap, now_ms);
    } else if (core->phase == PH_SYNC_IDLE) {
        retry_now(core);
        ph_sync_core_refresh(core);
    }
}

void ph_sync_core_init(ph_sync_core *core, const ph_hash *world, bool copies, uint64_t max_bytes,
                       const ph_sync_driver *driver, void *context) {
    *core = (ph_sync_core){.driver = driver,
                           .context = context,
                           .world = *world,
                           .copies = copies,
                           .max_bytes = max_bytes,
                           .offers = PH_MAP(offer, member)};
    ph_sync_core_refresh(core);
}

void ph_sync_core_free(ph_sync_core *core) {
    offer *each;
    for (size_t cursor = 0; (each = ph_map_next(&core->offers, &cursor));)
        ph_buf_free(&each->heads);
    ph_map_free_all(&core->offers);
    ph_buf_free(&core->tips);
    ph_buf_free(&core->skipped);
}
