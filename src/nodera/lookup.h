/* Questions put to all services at once, with their answers merged. None of them needs a running node. */
#pragma once

#include "nodera/services.h"

typedef struct ph_lookup ph_lookup;

/* Any further ones in the answers are left out. */
#define PH_LOOKUP_MAX_PEERS 256
#define PH_LOOKUP_MAX_ROUTES 3

typedef struct {
    ph_node_id id;
    uint32_t roles; /* PH_ROLE_*, as it claims */
    bool holds;     /* a tracker lists pieces for it */
    bool has_key;   /* from a record that it signed */
    uint8_t key[PH_KEY_BYTES];
    /* Its own claims, best first, less those that would lead to the asker's own machine from a service elsewhere. */
    ph_service_addr routes[PH_LOOKUP_MAX_ROUTES];
    size_t route_count;
    ph_service_addr relays[PH_LOOKUP_MAX_ROUTES]; /* where it waits for circuits */
    size_t relay_count;
    ph_service_addr game; /* where its game is open; port 0 if it is not */
} ph_found_peer;

typedef struct {
    uint8_t world[PH_HASH_BYTES];
    size_t answers; /* from trackers. With none, nothing is known, which is not the same as no peers */
    char name[256]; /* cleaned. This and the next are from the answer with the most peers */
    uint64_t retention_deadline;
    ph_found_peer *peers; /* the asker too, if it is listed */
    size_t peer_count;
    ph_buf roots; /* the manifests that any tracker lists, 32 bytes each */
} ph_found_world;

typedef struct {
    uint8_t world[PH_HASH_BYTES];
    char name[256]; /* cleaned */
    uint64_t players, stored_pieces, retention_deadline;
    uint16_t health;
    uint64_t bytes; /* 0 if no tracker has said, and then neither is the next known */
    bool has_password;
} ph_found_row;

typedef struct {
    size_t answers;
    ph_found_row *rows; /* by name; none is the commons */
    size_t count;
} ph_found_catalog;

/* Each `done` is called once, from the loop, within 5 s, and the lookup is then gone. What it gets lasts for the call.
 */
typedef void ph_found_world_fn(void *context, const ph_found_world *found);
typedef void ph_found_catalog_fn(void *context, const ph_found_catalog *found);

ph_lookup *ph_lookup_world(uv_loop_t *loop, const ph_services *services, const uint8_t world[PH_HASH_BYTES],
                           ph_found_world_fn *done, void *context);
/* Up to 256 worlds from each tracker. */
ph_lookup *ph_lookup_catalog(uv_loop_t *loop, const ph_services *services, ph_found_catalog_fn *done, void *context);
/* Gives up before `done`. NULL is fine. */
void ph_lookup_close(ph_lookup *lookup);

/* Whether a route that `source` passed on may be dialled. */
bool ph_route_is_dialable(ph_service_addr *addr, ph_bytes route, const ph_addr *source);
const char *ph_health_name(uint16_t health);
