/* Questions put to all services at once, with their answers merged. None of them needs a running node. */
#pragma once

#include "directory/services.h"

typedef struct ph_lookup ph_lookup;

/* Any further ones in the answers are left out. */
#define PH_LOOKUP_MAX_PEERS 256
#define PH_LOOKUP_MAX_ROUTES 4

typedef struct {
    ph_node_id id;
    uint32_t roles;     /* PH_ROLE_*, as it claims */
    const uint8_t *key; /* from a record that it signed, or NULL */
    /* Its own claims, best first, less those that would lead to the asker's own machine from a service elsewhere. */
    ph_service_addr routes[PH_LOOKUP_MAX_ROUTES];
    size_t route_count;
    ph_service_addr relays[PH_LOOKUP_MAX_ROUTES]; /* where it waits for circuits */
    size_t relay_count;
    ph_bytes game_route; /* "host:port" of its open game, without "mc/"; or empty */
} ph_found_peer;

typedef struct {
    const uint8_t *world;
    size_t answers; /* from trackers. With none, nothing is known, which is not the same as no peers */
    /* The answer with the most peers, but `peers` is empty and `seeders` is that of all answers, one row a root. */
    ph_tracker_response summary;
    const ph_found_peer *peers; /* the asker too, if it is listed */
    size_t peer_count;
} ph_found_world;

typedef struct {
    size_t answers;
    ph_catalog_entry_list worlds; /* by name; each id is 32 bytes, and none is the commons. Names are strangers' text */
} ph_found_catalog;

/* Each `done` is called once, from the loop, within 10 s, and the lookup is then gone. What it gets lasts for the call.
 */
typedef void ph_found_world_fn(void *context, const ph_found_world *found);
typedef void ph_found_catalog_fn(void *context, const ph_found_catalog *found);
typedef void ph_decree_told_fn(void *context, size_t accepted);

ph_lookup *ph_lookup_world(uv_loop_t *loop, const ph_services *services, const uint8_t world[PH_HASH_BYTES],
                           ph_found_world_fn *done, void *context);
/* Up to 256 worlds from each tracker. */
ph_lookup *ph_lookup_catalog(uv_loop_t *loop, const ph_services *services, ph_found_catalog_fn *done, void *context);
/* Gives the trackers a frame from ph_put_gossip: a deletion or a revival. */
ph_lookup *ph_lookup_tell(uv_loop_t *loop, const ph_services *services, ph_bytes frame, ph_decree_told_fn *done,
                          void *context);
/* Gives up before `done`. NULL is fine. */
void ph_lookup_close(ph_lookup *lookup);
