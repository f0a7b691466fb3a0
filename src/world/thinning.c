#include "world/thinning.h"

enum { KEEP_LATEST = 10, KEEP_HOURS = 24, HOUR_MS = 3600000, DAY_MS = 24 * HOUR_MS };
enum { MAX_SITTING_ENDS = 600 }; /* ten sittings a day */

bool ph_head_lost_most(const ph_head *earlier, const ph_head *later) {
    /* Below these, a database's journal that comes and goes would be most of the save. */
    enum { FEW_FILES = 4, FEW_BYTES = 4096 };
    return (earlier->files && !later->files) ||
           (earlier->files > FEW_FILES && later->files < (earlier->files + 1) / 2) ||
           (earlier->bytes > FEW_BYTES && later->bytes < earlier->bytes / 2);
}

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

static bool is_recent(uint64_t time_ms, uint64_t now_ms) {
    return time_ms && now_ms < time_ms + (uint64_t)PH_KEEP_DAYS * DAY_MS;
}

static bool ends_sitting(const ph_version *versions, size_t count, const ph_head *head) {
    bool has_earlier = false, has_later = false;
    for (const ph_version *each = versions; each < versions + count; each++) {
        if (each->held == PH_HELD_PARTLY || each->head.play.sitting.began_ms != head->play.sitting.began_ms ||
            memcmp(each->head.author, head->author, PH_KEY_BYTES) != 0)
            continue;
        has_earlier |= each->head.number < head->number;
        has_later |= each->head.number > head->number;
    }
    return head->play.sitting.began_ms && !(has_earlier && has_later);
}

/* Its child or, since a guest may have missed that, the next newer one that is here. */
static bool precedes_loss(const ph_version *versions, size_t index) {
    const ph_head *head = &versions[index].head, *next = NULL;
    for (size_t i = 0; i < index; i++) {
        const ph_head *later = &versions[i].head;
        if (ph_hash_equal(&later->parent, &head->id) && ph_head_lost_most(head, later))
            return true;
        next = later->number > head->number ? later : next;
    }
    return next && ph_head_lost_most(head, next);
}

/* Past the limit the largest stay: a folder that is emptied again and again must not push the real world out. */
static bool is_pinned(const ph_version *versions, const ph_kept_times *times, size_t count, size_t index,
                      uint64_t now_ms) {
    size_t larger = 0;
    for (size_t i = 0; is_recent(times[index].pinned_ms, now_ms) && i < count; i++)
        larger +=
            is_recent(times[i].pinned_ms, now_ms) && versions[i].head.bytes + (i < index) > versions[index].head.bytes;
    return is_recent(times[index].pinned_ms, now_ms) && larger < PH_MAX_PINS;
}

void ph_thinning_choose(const ph_version *versions, ph_kept_times *times, size_t count, uint64_t now_ms,
                        ph_keep *keep) {
    for (size_t i = 0; i < count; i++) {
        if (!times[i].since_ms)
            times[i].since_ms = now_ms;
        if (!times[i].pinned_ms && versions[i].held >= PH_HELD_DAMAGED && precedes_loss(versions, i))
            times[i].pinned_ms = now_ms;
    }
    series hours = {HOUR_MS, 0, KEEP_HOURS}, days = {DAY_MS, 0, PH_KEEP_DAYS};
    bool after_whole = false;
    for (size_t i = 0, rank = 0, ends = 0; i < count; i++) {
        const ph_version *each = &versions[i];
        keep[i] = PH_KEEP_NOT;
        if (each->held != PH_HELD_PARTLY) {
            bool is_latest = rank++ < KEEP_LATEST, opens_hour = opens_period(&hours, each->head.created_ms);
            if (opens_period(&days, each->head.created_ms) || opens_hour || is_latest)
                keep[i] = PH_KEEP_AS_SAMPLE;
            if (is_recent(times[i].since_ms, now_ms) && ends_sitting(versions, count, &each->head) &&
                ends++ < MAX_SITTING_ENDS)
                keep[i] = PH_KEEP_AS_SITTING;
        }
        if (!after_whole || each->tip || each->fork || is_pinned(versions, times, count, i, now_ms))
            keep[i] = PH_KEEP_ALWAYS;
        after_whole |= each->held == PH_HELD_WHOLE;
    }
}
