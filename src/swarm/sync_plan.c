#include "swarm/sync_plan.h"

#include "world/audit.h"

static int newer_first(const void *a, const void *b) {
    return ph_head_compare(b, a);
}

static bool is_skipped(const ph_sync_plan *plan, const ph_hash *id) {
    for (size_t at = 0; at < plan->skipped.len; at += sizeof *id)
        if (memcmp(plan->skipped.data + at, id, sizeof *id) == 0)
            return true;
    return false;
}

/* A version is wanted unless it, or one that follows it, is here. */
static int is_wanted(ph_store *store, const ph_sync_plan *plan, const ph_head *head, bool *wanted, ph_error *error) {
    size_t count;
    const ph_head *tips = ph_heads_in(&plan->tips, &count);
    ph_version known;
    int status = ph_history_get(store, &head->id, &known, error);
    *wanted =
        (status || known.held != PH_HELD_WHOLE) && (count < PH_MAX_OFFERED_HEADS || ph_head_compare(head, tips) > 0);
    status = status == PH_ERR_NO_SUCH_VERSION ? 0 : status;
    for (size_t i = 0; !status && *wanted && i < count; i++) {
        bool follows = false;
        if (tips[i].number > head->number)
            status = ph_history_descends(store, &tips[i].id, &head->id, &follows, error);
        *wanted = !follows;
    }
    return status;
}

/* Following a long line back takes a while, and a parent that is held has had that done. */
static int find_gap(ph_store *store, ph_sync_plan *plan, ph_error *error) {
    ph_version parent;
    if (ph_history_get(store, &plan->target.parent, &parent, NULL) == 0 && parent.held == PH_HELD_WHOLE)
        return 0;
    int status = ph_history_gap(store, &plan->target.id, &plan->gap, error);
    if (is_skipped(plan, &plan->gap))
        plan->gap = (ph_hash){0};
    return status;
}

static int choose_target(ph_store *store, ph_sync_plan *plan, ph_error *error) {
    size_t count;
    const ph_head *offered = ph_heads_in(&plan->offered, &count);
    int status = 0;
    if (count)
        qsort(plan->offered.data, count, sizeof *offered, newer_first);
    for (size_t i = 0; !status && i < count; i++) {
        bool wanted = !is_skipped(plan, &offered[i].id) && !(i && ph_hash_equal(&offered[i].id, &offered[i - 1].id));
        if (!wanted || (status = is_wanted(store, plan, &offered[i], &wanted, error)) || !wanted)
            continue;
        if ((status = ph_history_add(store, &offered[i], error)) == PH_ERR_MALFORMED) {
            status = 0;
        } else if (!status) {
            plan->has_target = true;
            plan->target = offered[i];
            return find_gap(store, plan, error);
        }
    }
    return status;
}

int ph_sync_plan_run(ph_store *store, ph_sync_plan *plan, ph_progress *progress, ph_error *error) {
    ph_version *versions = NULL;
    const ph_version *damaged = NULL;
    size_t count = 0;
    int status = ph_store_audit(store, progress, error);
    if (!status)
        status = ph_history_list(store, &plan->world, &versions, &count, error);
    for (size_t at = 0; !status && at < count; at++) {
        const ph_version *each = &versions[at];
        if (each->held == PH_HELD_WHOLE && (each->tip || !plan->tips.len) &&
            plan->tips.len < PH_MAX_OFFERED_HEADS * sizeof(ph_head))
            ph_buf_put(&plan->tips, &each->head, sizeof each->head);
        if (each->held == PH_HELD_DAMAGED && !damaged && !is_skipped(plan, &each->head.id))
            damaged = each;
    }
    if (!status)
        status = choose_target(store, plan, error);
    if (!status && !plan->has_target && damaged) {
        plan->has_target = plan->repairs = true;
        plan->target = damaged->head;
    }
    free(versions);
    return status;
}

void ph_sync_plan_free(ph_sync_plan *plan) {
    ph_buf_free(&plan->offered);
    ph_buf_free(&plan->skipped);
    ph_buf_free(&plan->tips);
}
