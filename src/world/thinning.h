/* Which old versions are worth keeping. No I/O. */
#pragma once

#include "world/history.h"

#define PH_KEEP_DAYS 30
#define PH_MAX_PINS 16

/* In rising order: what goes first when the budget is short. */
typedef enum {
    PH_KEEP_NOT,
    PH_KEEP_AS_SAMPLE,  /* one of the 10 latest, or the last of one of the 24 latest hours or 30 latest days with any */
    PH_KEEP_AS_SITTING, /* the first or last of a sitting */
    PH_KEEP_ALWAYS,     /* the newest that is whole, the end of a line, a fork, or one that is pinned */
} ph_keep;

/* By this machine's clock, since an author's may be wrong. */
typedef struct {
    uint64_t since_ms;  /* when it was first seen here */
    uint64_t pinned_ms; /* when a later one was seen to have lost most of it; or 0 */
} ph_kept_times;

/* Whether `later` has lost most of the files or bytes of `earlier`. */
bool ph_head_lost_most(const ph_head *earlier, const ph_head *later);

/* For `versions` as ph_history_list gives them. Fills in the times that are 0 and are now known. */
void ph_thinning_choose(const ph_version *versions, ph_kept_times *times, size_t count, uint64_t now_ms, ph_keep *keep);
