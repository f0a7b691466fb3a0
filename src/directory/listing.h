/* What a node says of one world to trackers and rendezvous. */
#pragma once

#include "wire/tracker.h"

typedef struct {
    const uint8_t *world;
    bool hosted;               /* claims FULL_ARCHIVE, which lets it name the world; otherwise WORLD_SEEDER */
    const char *name;          /* or NULL */
    const char *game_route;    /* "host:port" while the game is open, or NULL */
    ph_holding_list holdings;  /* oldest first */
    uint64_t players_plus_one; /* 0 if unknown */
    uint64_t retention_deadline;
} ph_listing;

/* Of the last announce that all trackers have answered or failed. */
typedef struct {
    int asked; /* -1 before the first */
    int accepted;
    char refusal[32]; /* a tracker's reason, cleaned; or empty */
} ph_listing_state;
