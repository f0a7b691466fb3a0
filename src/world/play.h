/* What a version says about the play that led to it, and the order of lines that follows from that. No I/O. */
#pragma once

#include "base/util.h"

#define PH_PLAYER_NAME_BYTES 40
#define PH_MAX_NAMED_PLAYERS 8

/* How much a line has to lose, summed from the world's first version. Two lines share all that came before they parted,
 * so the greater rank is the one with more play since then or, with equal play, the one that changed more. */
typedef struct {
    uint64_t played_s;
    uint64_t changed; /* roughly bytes. What a game writes while nobody has entered it adds nothing */
} ph_rank;

static inline int ph_rank_compare(const ph_rank *a, const ph_rank *b) {
    if (a->played_s != b->played_s)
        return a->played_s > b->played_s ? 1 : -1;
    return (a->changed > b->changed) - (a->changed < b->changed);
}

/* These two are on the wire and on disk: only add to their ends. */
typedef enum {
    PH_ORIGIN_UNKNOWN, /* made by the first release, which did not record play */
    PH_ORIGIN_IDLE,    /* written by a game that nobody had entered */
    PH_ORIGIN_PLAYED,
    PH_ORIGIN_BY_HAND, /* changed while Porthole was not looking */
    PH_ORIGIN_CHOSEN,  /* somebody decided which version goes on */
} ph_origin;

/* Why a host's last version may not have all of its play. */
typedef enum {
    PH_LACK_NONE,
    PH_LACK_UNSTORED,    /* the last snapshot failed */
    PH_LACK_GAME_KILLED, /* the game ended with no chance to save */
    PH_LACK_GAME_OPEN,   /* the game was not ours to stop, and was still open */
} ph_lack;

/* Cleaned names, in the order in which they came. Any beyond the limit are left out. */
typedef struct {
    size_t count;
    char names[PH_MAX_NAMED_PLAYERS][PH_PLAYER_NAME_BYTES];
} ph_players;

void ph_players_add(ph_players *players, const char *name);

/* One run of the game at one host, so far. Lengths are by the monotonic clock. */
typedef struct {
    uint64_t began_ms; /* by the host's wall clock, and so only shown. With the host's key, it names the sitting */
    uint32_t hosted_s, played_s;
    ph_players players;
} ph_sitting;

typedef struct {
    ph_origin origin;
    ph_lack lack;
    uint32_t played_s;                 /* since the parent */
    char author[PH_PLAYER_NAME_BYTES]; /* cleaned; may be empty */
    ph_sitting sitting;                /* all zero outside one */
} ph_play;
