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

typedef struct {
    ph_head newest; /* all zero if there is none */
    ph_fork *at;    /* the caller frees it, whatever ph_forks_list returns */
    size_t count;
    bool has_open;
} ph_forks;

/* What there is to tell: every fork that is open, and each settled one until ph_history_mark_told. */
int ph_forks_list(ph_store *store, const ph_hash *world, ph_forks *forks, ph_error *error);

/* What a folder at `base` has on a line that is set aside and undecided, against the line that goes on. */
typedef enum { PH_STAKE_NONE, PH_STAKE_UNKNOWN_PLAY, PH_STAKE_MORE_PLAY } ph_stake;
int ph_forks_weigh_folder(ph_store *store, const ph_head *base, ph_stake *stake, ph_error *error);

/* The name in the head, else the one that the author's key had in the room, else `unknown`. Returns `out`. */
char *ph_head_author_name(ph_store *store, const ph_head *head, const char *unknown, char out[PH_PLAYER_NAME_BYTES]);
