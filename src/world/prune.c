#include "world/prune.h"

#include "os/clock.h"
#include "world/db.h"
#include "world/packs.h"
#include "world/thinning.h"
#include "world/walk.h"

/* The size of the packs when this world's budget was last checked. */
#define SWEPT_KIND "swept-at"
/* Under each kept version's id: a format, and its ph_kept_times. */
#define TIMES_KIND "kept-times"
enum { TIMES_FORMAT = 1 };

static ph_kept_times load_times(ph_store *store, const ph_head *head) {
    ph_buf value = {0};
    ph_kept_times times = {0};
    ph_record_get(store, &head->world, TIMES_KIND, ph_hash_bytes(&head->id), &value, NULL);
    ph_reader reader = ph_reader_of(value.data, value.len);
    if (ph_read_be(&reader, 1) == TIMES_FORMAT) {
        times.since_ms = ph_read_be(&reader, 8);
        times.pinned_ms = ph_read_be(&reader, 8);
    }
    ph_buf_free(&value);
    return times;
}

static int save_times(ph_store *store, const ph_head *head, const ph_kept_times *times, ph_error *error) {
    ph_kept_times stored = load_times(store, head);
    uint8_t value[17] = {TIMES_FORMAT};
    if (stored.since_ms == times->since_ms && stored.pinned_ms == times->pinned_ms)
        return 0;
    ph_store_be(value + 1, 8, times->since_ms);
    ph_store_be(value + 9, 8, times->pinned_ms);
    return ph_record_put(store, &head->world, TIMES_KIND, ph_hash_bytes(&head->id), (ph_bytes){value, sizeof value},
                         error);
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

/* An old version costs what those that matter more, and the newer ones, do not already hold. */
static int apply_budget(ph_store *store, const ph_version *versions, size_t count, ph_keep *keep, uint64_t budget_bytes,
                        ph_progress *progress, ph_error *error) {
    tally old = {{.store = store, .progress = progress}, 0};
    bool sound;
    int status = 0;
    for (ph_keep level = PH_KEEP_ALWAYS; level > PH_KEEP_NOT; level--) {
        for (size_t i = 0; !status && i < count; i++) {
            if (keep[i] == level && old.bytes <= budget_bytes)
                status = ph_walk_version(&old.walk, &versions[i].head.list, &sound, error);
            if (keep[i] == level && old.bytes > budget_bytes)
                keep[i] = PH_KEEP_NOT;
        }
        old.walk.visit = add_stored;
    }
    ph_walk_free(&old.walk);
    return status;
}

static int drop_versions(ph_store *store, const ph_version *versions, const ph_kept_times *times, size_t count,
                         const ph_keep *keep, ph_error *error) {
    int status = ph_db_begin(store, error);
    for (size_t i = 0; !status && i < count; i++) {
        const ph_head *head = &versions[i].head;
        if (keep[i])
            status = save_times(store, head, &times[i], error);
        else if (!(status = ph_history_hold(store, &head->id, PH_HELD_HEAD, 0, error)) &&
                 !(status = ph_record_delete(store, &head->world, TIMES_KIND, ph_hash_bytes(&head->id), error)))
            status = ph_db_run(store, error, "DELETE FROM countersignatures WHERE version = ?", "h", &head->id);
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
    ph_keep *keep = ph_alloc((count + 1) * sizeof *keep);
    ph_kept_times *times = ph_alloc((count + 1) * sizeof *times);
    for (size_t i = 0; i < count; i++)
        times[i] = load_times(store, &versions[i].head);
    ph_thinning_choose(versions, times, count, ph_unix_ms(), keep);
    uint64_t packs_bytes = ph_packs_bytes(store);
    bool due = sweep_is_due(store, world, packs_bytes, budget_bytes);
    if (!status && due && count > 1 && packs_bytes > budget_bytes)
        status = apply_budget(store, versions, count, keep, budget_bytes, progress, error);
    if (!status)
        status = drop_versions(store, versions, times, count, keep, error);
    free(times);
    free(keep);
    free(versions);
    return status || !due ? status : sweep(store, world, progress, error);
}
