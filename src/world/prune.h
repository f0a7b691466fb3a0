/* Thinning out old versions and freeing their space. Blocks; see world/store.h. */
#pragma once

#include "world/history.h"
#include "world/progress.h"

/* What the old versions of one world may take, beyond those that are always kept. */
#define PH_HISTORY_BUDGET_BYTES (2ULL << 30)

/* Drops the versions that world/thinning.h does not choose, and more while the rest exceed the budget. Call it after
 * each new version: it is quick until the store has grown enough to make ph_store_reclaim worth its time. */
int ph_store_prune(ph_store *store, const ph_hash *world, uint64_t budget_bytes, ph_progress *progress,
                   ph_error *error);

/* Frees the space of pieces that no version needs. PH_ERR_BUSY while a snapshot or a restore runs. */
int ph_store_reclaim(ph_store *store, ph_progress *progress, ph_error *error);
