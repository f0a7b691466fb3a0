/* Sharing blocking work among the processor's cores. */
#pragma once

#include "base/util.h"

#define PH_PARALLEL_MAX_THREADS 4

/* Calls `run` once for each index below `count`, in rising order of their starts, and returns when all have ended. The
 * caller's thread is number 0, and is the only one unless `is_worth_threads`. */
void ph_parallel_for(size_t count, bool is_worth_threads, void (*run)(void *context, size_t index, unsigned thread),
                     void *context);
