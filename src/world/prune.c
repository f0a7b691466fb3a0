#include "world/prune.h"

#include "world/db.h"
#include "world/packs.h"
#include "world/walk.h"

enum { KEEP_LATEST = 10, KEEP_HOURS = 24, KEEP_DAYS = 30, HOUR_MS = 3600000, DAY_MS = 24 * HOUR_MS };

/* The size of the packs when this world's budget was last checked. */
#define SWEPT_KIND "swept-at"

typedef struct {
    uint64_t period_ms, last;
    unsigned left;
} series;

static bool opens_period(series *periods, uint64_t created_ms) {
    uint64_t period = created_ms / periods->period_ms + 1;
    if (!periods->left || period == periods->last)
        return false;
    periods->last = period;
    periods->left--;
    return true;
}

static bool is_protected(const ph_version *versions, size_t index) {
    for (size_t i = 0; !versions[index].tip && i < index; i++)
        if (versions[i].held == PH_HELD_WHOLE)
            return false;
    return true;
}

void ph_thinning_choose(const ph_version *versions, size_t count, bool *keep) {
    series hours = {HOUR_MS, 0, KEEP_HOURS}, days = {DAY_MS, 0, KEEP_DAYS};
    for (size_t i = 0, rank = 0; i < count; i++) {
        keep[i] = is_protected(versions, i);
        if (versions[i].held == PH_HELD_PARTLY)
            continue;
        keep[i] |= rank++ < KEEP_LATEST;
        keep[i] |= opens_period(&hours, versions[i].head.created_ms);
        keep[i] |= opens_period(&days, versions[i].head.created_ms);
    }
}

typedef struct {
    ph_walk walk;
    uint64_t bytes;
} tally;

static int add_stored(ph_walk *walk, const ph_piece *piece, ph_error *error) {
    ph_place place;
    int status = ph_piece_find(walk->store, &piece->hash, &place, error);
    PH_OWNER(walk, tally, walk)->bytes += place.stored;
    return status;
}

/* An old version costs what the protected and the newer ones do not already hold. */
static int apply_budget(ph_store *store, const ph_version *versions, size_t count, bool *keep, uint64_t budget_bytes,
                        ph_progress *progress, ph_error *error) {
    tally old = {{.store = store, .progress = progress}, 0};
    bool sound;
    int status = 0;
    for (size_t i = 0; !status && i < count; i++)
        if (is_protected(versions, i))
            status = ph_walk_version(&old.walk, &versions[i].head.list, &sound, error);
    old.walk.visit = add_stored;
    for (size_t i = 0; !status && i < count; i++) {
        if (!keep[i] || is_protected(versions, i))
            continue;
        if (old.bytes <= budget_bytes)
            status = ph_walk_version(&old.walk, &versions[i].head.list, &sound, error);
        keep[i] = old.bytes <= budget_bytes;
    }
    ph_walk_free(&old.walk);
    return status;
}

static int drop_versions(ph_store *store, const ph_version *versions, size_t count, const bool *keep, ph_error *error) {
    int status = ph_db_begin(store, error);
    for (size_t i = 0; !status && i < count; i++) {
        const ph_hash *id = &versions[i].head.id;
        if (!keep[i] && !(status = ph_history_hold(store, id, PH_HELD_HEAD, 0, error)))
            status = ph_db_run(store, error, "DELETE FROM countersignatures WHERE version = ?", "h", id);
    }
    if (!status && count && versions[0].head.number > PH_HISTORY_DEPTH)
        status = ph_db_run(store, error, "DELETE FROM heads WHERE world = ? AND number < ? AND NOT held", "hi",
                           &versions[0].head.world, versions[0].head.number - PH_HISTORY_DEPTH);
    return ph_db_finish(store, status, error);
}

/* A sweep reads every piece list, so it waits until the packs have grown by an eighth. */
static bool sweep_is_due(ph_store *store, const ph_hash *world, uint64_t packs_bytes, uint64_t budget_bytes) {
    ph_buf value = {0};
    ph_record_get(store, world, SWEPT_KIND, (ph_bytes){0}, &value, NULL);
    uint64_t swept_bytes = value.len == 8 ? ph_load_be(value.data, 8) : 0;
    ph_buf_free(&value);
    return packs_bytes < swept_bytes || packs_bytes - swept_bytes > PH_MIN(swept_bytes, budget_bytes) / 8;
}

static int sweep(ph_store *store, const ph_hash *world, ph_progress *progress, ph_error *error) {
    int status = ph_store_reclaim(store, progress, error);
    if (status)
        return status == PH_ERR_BUSY ? 0 : status;
    uint8_t value[8];
    ph_store_be(value, sizeof value, ph_packs_bytes(store));
    return ph_record_put(store, world, SWEPT_KIND, (ph_bytes){0}, (ph_bytes){value, sizeof value}, error);
}

int ph_store_prune(ph_store *store, const ph_hash *world, uint64_t budget_bytes, ph_progress *progress,
                   ph_error *error) {
    ph_version *versions;
    size_t count;
    int status = ph_history_list(store, world, &versions, &count, error);
    bool *keep = ph_alloc(count + 1);
    ph_thinning_choose(versions, count, keep);
    uint64_t packs_bytes = ph_packs_bytes(store);
    bool due = sweep_is_due(store, world, packs_bytes, budget_bytes);
    if (!status && due && count > 1 && packs_bytes > budget_bytes)
        status = apply_budget(store, versions, count, keep, budget_bytes, progress, error);
    if (!status)
        status = drop_versions(store, versions, count, keep, error);
    free(keep);
    free(versions);
    return status || !due ? status : sweep(store, world, progress, error);
}
