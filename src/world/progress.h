/* What long, blocking work shares with the thread that waits for it. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>

/* All zero to begin with. Wherever one is asked for, NULL is fine. */
typedef struct {
    atomic_bool cancelled;        /* set it, and the work soon ends with PH_ERR_CANCELLED, having lost nothing */
    _Atomic uint64_t done, total; /* bytes; the total can grow */
} ph_progress;

static inline void ph_progress_expect(ph_progress *progress, uint64_t more_bytes) {
    if (progress)
        progress->total += more_bytes;
}

/* Counts bytes as done. PH_ERR_CANCELLED if the work should end. */
static inline int ph_progress_advance(ph_progress *progress, uint64_t bytes, ph_error *error) {
    if (!progress)
        return 0;
    progress->done += bytes;
    return progress->cancelled ? ph_fail(error, PH_ERR_CANCELLED, "Stopped before the end. Nothing was changed.") : 0;
}
