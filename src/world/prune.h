/* Thinning out old versions and freeing their space. Blocks; see world/store.h. */
#pragma once

#include "world/history.h"
#include "world/progress.h"

/* What the old versions of one world may take, beyond its newest version and its forks. */
#define PH_HISTORY_BUDGET_BYTES (2ULL << 30)

/* Says which of `versions`, as ph_history_list gives them, are worth keeping: the 10 latest, then the last of each of
 * the 24 latest hours and 30 latest days that have any. The newest whole version and the tip of every line always are.
 */
void ph_thinning_choose(const ph_version *versions, size_t count, bool *keep);

/* Drops the others, and the oldest of those while they exceed the budget. Call it after each new version: it is quick
 * until the store has grown enough to make ph_store_reclaim worth its time. */
int ph_store_prune(ph_store *store, const ph_hash *world, uint64_t budget_bytes, ph_progress *progress,
                   ph_error *error);

/* Frees the space of pieces that no version needs. PH_ERR_BUSY while a snapshot or a restore runs. */
int ph_store_reclaim(ph_store *store, ph_progress *progress, ph_error *error);
