/* Brings the newest version of a public world into the store. */
#pragma once

#include "nodera/node.h"

typedef struct {
    ph_hash world;
    uint64_t max_bytes;  /* 0 for no limit */
    uint64_t timeout_ms; /* for finding it, and then for a stall */
} ph_world_fetch_request;

/* Succeeds once some version is whole here, which may be one that was here before. Gives {name, fetched_bytes,
 * confirmed}, the last saying whether any peer has offered the world, and `newer_version` if a newer one is known that
 * could not be had. PH_ERR_NOT_FOUND: nobody who has it was reached. Requests for one world share the work.
 * The events are `pieces`, with `held` and `count`, and `progress`. */
void ph_world_fetch_start(ph_nodera_node *node, const ph_world_fetch_request *request, ph_completion completion);
/* That of one world with PH_ERR_CANCELLED, or for NULL all with PH_ERR_CLOSED. */
void ph_world_fetch_cancel(ph_nodera_node *node, const ph_hash *world);
/* Appends the bitmap of a version, as it stands now if that is being fetched. */
void ph_world_fetch_bitmap(const ph_nodera_node *node, const ph_held_version *version, ph_buf *out);
