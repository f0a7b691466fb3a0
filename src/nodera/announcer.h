/* Keeps a node's worlds announced to its trackers and registered with its rendezvous. */
#pragma once

#include "nodera/services.h"

#define PH_MAX_ANNOUNCED_WORLDS 1024

typedef struct ph_announcer ph_announcer;

/* What a node says of one world. */
typedef struct {
    const uint8_t *world;
    uint32_t role;             /* one PH_ROLE_*. FULL_ARCHIVE lets it name the world */
    const char *name;          /* or NULL */
    const char *game_route;    /* "host:port" while the game is open, or NULL */
    ph_holding_list holdings;  /* oldest first */
    size_t region_count;       /* of the last holdings. They change too often for a tracker's quota, and so wait for the
                                  cadence */
    uint64_t players_plus_one; /* 0 if unknown */
    uint64_t retention_deadline;
    uint64_t world_bytes; /* this and the next are for Porthole's trackers; 0 if unknown */
    bool has_password;
} ph_announcement;

/* What the pointers lead to must outlive it, and the services may change. */
typedef struct {
    const ph_keypair *keypair;
    ph_node_id id;
    const char *route; /* empty for none */
    const ph_services *services;
    /* A tracker says that the world is deleted. The tombstone has not been opened. It may not withdraw the world at
     * once. */
    void (*deleted)(void *context, ph_bytes tombstone);
    void *context;
} ph_announcer_config;

ph_announcer *ph_announcer_new(uv_loop_t *loop, const ph_announcer_config *config);
/* Withdraws every world, which keeps the loop alive for at most 2 s. NULL is fine. */
void ph_announcer_close(ph_announcer *announcer);

/* Adds or replaces the announcement, which is copied. It goes out soon if it has changed, and again on the trackers'
 * cadence.
 */
void ph_announcer_set(ph_announcer *announcer, const ph_announcement *announcement);
void ph_announcer_withdraw(ph_announcer *announcer, const uint8_t world[PH_HASH_BYTES]);
/* The services have changed. */
void ph_announcer_repeat(ph_announcer *announcer);
/* Of the last announce that all trackers have answered or failed; *asked is -1 before the first. */
void ph_announcer_result(const ph_announcer *announcer, const uint8_t world[PH_HASH_BYTES], int *asked, int *accepted);
