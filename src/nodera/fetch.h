/* Brings the newest version of a public world into the store: finds its peers, hears what each has, and downloads. */
#pragma once

#include "nodera/registry.h"

/* Its context is the Nodera node. */
extern const ph_mesh_observer ph_world_fetch_observer;

typedef struct {
    ph_hash world;
    uint64_t max_bytes;  /* 0 for no limit */
    uint64_t timeout_ms; /* for finding it, and then for a stall */
} ph_world_request;

/* Gives {name, fetched_bytes} once some version is whole here, which may be one that was here before. Wishes for one
 * world share the work. PH_ERR_NOT_FOUND: nobody who has it was reached.
 * The events are `pieces`, with `held` and `count`, and `progress`. */
void ph_world_fetch(ph_nodera_node *nodera, const ph_world_request *request, ph_outcome outcome);
void ph_acquisitions_close(ph_nodera_node *nodera);
/* The download of that world that is under way, or NULL. */
const ph_download *ph_world_fetch_download(const ph_nodera_node *nodera, const ph_hash *world);
/* How many whole versions of a world are kept. */
size_t ph_retained_versions(void);
