/* The file in a save folder that says which world it is, and from which version its play goes on. It moves with the
 * folder, and is no part of any version. These calls block. */
#pragma once

#include "world/store.h"

#define PH_MARKER_NAME ".porthole-world"

typedef struct {
    ph_world world;
    bool has_base;
    ph_head base; /* the parent of its next version: as a rule, the last that was stored from it or restored into it */
    /* Set where somebody put another version's content into the folder, meaning to go on from that. `base` is then the
     * version that was the newest at that moment, so the choice counts against play that it knew of, and no other. */
    ph_hash restored;
} ph_marker;

/* PH_ERR_NOT_FOUND if the folder or its marker is missing; PH_ERR_DAMAGED and PH_ERR_TOO_NEW name the remedy. */
int ph_marker_read(const char *folder, ph_marker *marker, ph_error *error);
int ph_marker_write(const char *folder, const ph_marker *marker, ph_error *error);

/* Reads the marker of an existing folder, or founds a world that `owner` owns, named after the folder. Either way the
 * store then knows the world and the base's head. Quick: it reads no other file. */
int ph_marker_claim(ph_store *store, const char *folder, const ph_keypair *owner, ph_marker *marker, ph_error *error);
