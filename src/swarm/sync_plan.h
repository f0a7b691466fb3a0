/* Compares what the store holds of a world with what a room's members offer. Blocks; see world/store.h. */
#pragma once

#include "wire/swarm.h"
#include "world/history.h"
#include "world/progress.h"

/* Lists of heads and of hashes are in buffers. */
typedef struct {
    /* Given. */
    ph_hash world;
    ph_buf offered; /* heads, in any order */
    ph_buf skipped; /* ids that are not to be fetched now */

    /* Found. */
    ph_buf tips; /* heads to offer: the newest whole version first, then the forks */

    bool has_target, repairs;
    ph_head target;
    ph_hash gap; /* the newest of the target's ancestors whose head is not here, if any */
} ph_sync_plan;

/* It first looks for damage, so what it finds whole can be restored. */
int ph_sync_plan_run(ph_store *store, ph_sync_plan *plan, ph_progress *progress, ph_error *error);
void ph_sync_plan_free(ph_sync_plan *plan);

static inline const ph_head *ph_heads_in(const ph_buf *buf, size_t *count) {
    *count = buf->len / sizeof(ph_head);
    return (const ph_head *)(const void *)buf->data;
}
