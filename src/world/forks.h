/* What a player needs to know of a line that was set aside. These calls block; see world/store.h. */
#pragma once

#include "world/history.h"

/* A line, from where it parted from the other. */
typedef struct {
    uint64_t played_s;
    uint64_t from_ms, to_ms; /* by its authors' clocks */
    ph_players people;       /* who played or, where nobody did, who made the versions */
    bool by_hand;            /* some of it happened while Porthole was not looking, for an unknown time */
} ph_line;

typedef struct {
    ph_head tip; /* of the line that was set aside */
    ph_fork_state state;
    ph_line aside, kept;
    ph_head decision; /* for a version that somebody went back from, the one that did; else all zero */
} ph_fork;

/* Every fork that is open, and each settled one that no earlier call has returned. The caller frees *forks. */
int ph_forks_to_tell(ph_store *store, const ph_hash *world, ph_fork **forks, size_t *count, ph_error *error);

/* The name in the head, else the one that the author's key had in the room, else `unknown`. Returns `out`. */
char *ph_head_author_name(ph_store *store, const ph_head *head, const char *unknown, char out[PH_PLAYER_NAME_BYTES]);
