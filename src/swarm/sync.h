/* Keeps this member's copy of a room's world up with the others': offers what is here, and fetches what is newer, any
 * fork, and whatever has been damaged. */
#pragma once

#include "base/event.h"
#include "swarm/swarm.h"
#include "world/head.h"

typedef struct ph_sync ph_sync;

/* What the pointers lead to must outlive it. */
typedef struct {
    ph_world world; /* which the store must know */
    const ph_keypair *keypair;
    const ph_events *events; /* gets `synced`, `copies`, progress and notices */
    ph_budget *budget;
    bool copies;            /* without it, nothing is fetched */
    uint64_t max_bytes;     /* of a version that is fetched; 0 is no limit */
    uint64_t history_bytes; /* for ph_store_prune */
    /* A version is taken only from a key that may host, or if such a key made it. */
    bool (*may_host)(void *context, const uint8_t key[PH_KEY_BYTES]);
    bool (*is_host)(void *context, const ph_node_id *id);
    /* What ph_sync_describe says has changed. From the loop. */
    void (*changed)(void *context);
    void *context;
} ph_sync_config;

ph_sync *ph_sync_new(uv_loop_t *loop, ph_mesh *mesh, const ph_sync_config *config);
/* NULL is fine. */
void ph_sync_close(ph_sync *sync);
/* The store has changed, or who may host has. */
void ph_sync_refresh(ph_sync *sync);
/* We have stored a version. Old ones are then thinned out. */
void ph_sync_publish(ph_sync *sync);
/* As in the config. */
void ph_sync_set_limit(ph_sync *sync, bool copies, uint64_t max_bytes);

/* What the pointers lead to is valid until the loop next runs. */
typedef struct {
    bool reviewed;          /* the rest is known, and takes in what has been published */
    const ph_head *newest;  /* that is whole here, or NULL */
    const ph_head *missing; /* a newer one that a member offers, or NULL */

    bool copies;                 /* it is not declining the newest version, by choice, for its size or for a failure */
    const ph_error *trouble;     /* that size or failure, or NULL */
    const ph_download *download; /* of a version's pieces, or NULL */
} ph_sync_state;

ph_sync_state ph_sync_describe(const ph_sync *sync);
