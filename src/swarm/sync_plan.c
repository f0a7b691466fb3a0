#include "swarm/sync_plan.h"

static int newer_first(const void *a, const void *b) {
    return ph_head_compare(b, a);
}

static bool is_skipped(const ph_review *review, const ph_hash *id) {
    for (size_t at = 0; at < review->skipped.len; at += sizeof *id)
        if (memcmp(review->skipped.data + at, id, sizeof *id) == 0)
            return true;
    return false;
}

/* A version is wanted unless it, or one that follows it, is here. */
static int is_wanted(ph_store *store, const ph_review *review, const ph_head *head, bool *wanted, ph_error *error) {
    size_t count;
    const ph_head *tips = ph_heads_in(&review->tips, &count);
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
static int find_gap(ph_store *store, ph_review *review, ph_error *error) {
    ph_version parent;
    if (ph_history_get(store, &review->target.parent, &parent, NULL) == 0 && parent.held == PH_HELD_WHOLE)
        return 0;
    int status = ph_history_gap(store, &review->target.id, &review->gap, error);
    if (is_skipped(review, &review->gap))
        review->gap = (ph_hash){0};
    return status;
}

static int choose_target(ph_store *store, ph_review *review, ph_error *error) {
    size_t count;
    const ph_head *offered = ph_heads_in(&review->offered, &count);
    int status = 0;
    if (count)
        qsort(review->offered.data, count, sizeof *offered, newer_first);
    for (size_t i = 0; !status && i < count; i++) {
        bool wanted = !is_skipped(review, &offered[i].id) && !(i && ph_hash_equal(&offered[i].id, &offered[i - 1].id));
        if (!wanted || (status = is_wanted(store, review, &offered[i], &wanted, error)) || !wanted)
            continue;
        if ((status = ph_history_add(store, &offered[i], error)) == PH_ERR_MALFORMED) {
            status = 0;
        } else if (!status) {
            review->has_target = true;
            review->target = offered[i];
            return find_gap(store, review, error);
        }
    }
    return status;
}

int ph_review_run(ph_store *store, ph_review *review, ph_error *error) {
    ph_version *versions;
    const ph_version *damaged = NULL;
    size_t count, forks = 0;
    int status = ph_history_list(store, &review->world, &versions, &count, error);
    for (size_t at = 0; !status && at < count; at++) {
        const ph_version *each = &versions[at];
        if (each->held == PH_HELD_WHOLE && (each->tip || !review->tips.len) &&
            review->tips.len < PH_MAX_OFFERED_HEADS * sizeof(ph_head))
            ph_buf_put(&review->tips, &each->head, sizeof each->head);
        if (each->held == PH_HELD_DAMAGED && !damaged && !is_skipped(review, &each->head.id))
            damaged = each;
        forks += each->fork;
    }
    if (!status)
        status = choose_target(store, review, error);
    if (!status && !review->has_target && damaged) {
        review->has_target = review->repairs = true;
        review->target = damaged->head;
    }
    free(versions);
    if (status || !forks)
        return status;
    ph_head *fresh;
    status = ph_history_new_forks(store, &review->world, &fresh, &count, error);
    ph_buf_put(&review->new_forks, fresh, count * sizeof *fresh);
    free(fresh);
    return status;
}

void ph_review_free(ph_review *review) {
    ph_buf_free(&review->offered);
    ph_buf_free(&review->skipped);
    ph_buf_free(&review->tips);
    ph_buf_free(&review->new_forks);
}
