/* Thinning out old versions and freeing their space. Blocks; see world/store.h. */
#pragma once

#include "world/progress.h"
#include "world/store.h"

/* What the old versions of one world may take, beyond its newest version and its forks. */
#define PH_HISTORY_BUDGET_BYTES (2ULL << 30)

/* Keeps a world's 10 latest versions, then one an hour for a day and one a day for a month, dropping the oldest of
 * these while they exceed the budget. The newest version and forks always stay. Call it after each new version: it is
 * quick unless enough has been dropped to make ph_store_reclaim worth its time. */
int ph_store_tidy(ph_store *store, const ph_hash *world, uint64_t budget_bytes, uint64_t now_ms, ph_progress *progress,
                  ph_error *error);

/* Frees the space of pieces that no version needs. PH_ERR_BUSY while a snapshot or a restore runs. */
int ph_store_reclaim(ph_store *store, ph_progress *progress, ph_error *error);
