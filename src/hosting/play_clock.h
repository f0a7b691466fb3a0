/* Counts the play in one sitting, from a look at the game every second or so. No I/O. */
#pragma once

#include "world/play.h"

/* Nobody enters a game and does anything worth keeping sooner than this after starting its server. */
#define PH_UNSEEN_PLAY_AFTER_MS 120000

/* Whether anybody is in the game who does not come through the room. */
typedef enum {
    PH_LOCAL_NOBODY,
    PH_LOCAL_PERHAPS, /* the system cannot tell */
    PH_LOCAL_SOMEBODY,
    PH_LOCAL_NO_GAME, /* nothing listens at the game's port, so it is not its server that writes to the folder */
} ph_local_players;

/* Who has been in the game since the last look. */
typedef struct {
    ph_players guests;
    ph_local_players local;
} ph_play_sample;

typedef struct {
    ph_sitting sitting;
    ph_origin origin; /* of a version made now. Once entered, a game may write that play down at any later time */
    bool has_players; /* who were seen. Play that is only assumed is counted, but stands in nobody's way */
    ph_players present;
    uint64_t started_ms, played_ms, last_played_ms;
    uint64_t looked_ms; /* 0 before the first look */
    uint32_t saved_s;   /* of sitting.played_s, what versions already carry */
} ph_play_clock;

ph_play_clock ph_play_clock_start(uint64_t unix_ms, uint64_t now_ms);
/* `own_name` stands for whoever plays on this machine. */
void ph_play_clock_look(ph_play_clock *clock, const ph_play_sample *sample, const char *own_name, uint64_t now_ms);
uint32_t ph_play_clock_unsaved_s(const ph_play_clock *clock);
