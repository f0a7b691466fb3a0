/* The file in a save folder that says which world it is, and from which version its play goes on. It moves with the
 * folder, and is no part of any version. These calls block. */
#pragma once

#include "world/store.h"

#define PH_MARKER_NAME ".porthole-world"

typedef struct {
    ph_world world;
    bool has_base;
    ph_head base; /* last stored from this folder, or restored into it: the parent of its next version */
    bool chosen;  /* the user restored `base` although a newer version was here, so means to go on from it */
} ph_marker;

/* PH_ERR_NOT_FOUND if the folder or its marker is missing; PH_ERR_DAMAGED and PH_ERR_TOO_NEW name the remedy. */
int ph_marker_read(const char *folder, ph_marker *marker, ph_error *error);
int ph_marker_write(const char *folder, const ph_marker *marker, ph_error *error);

/* Reads the marker of an existing folder, or founds a world that `owner` owns, named after the folder. Either way the
 * store then knows the world and the base's head. Quick: it reads no other file. */
int ph_marker_claim(ph_store *store, const char *folder, const ph_keypair *owner, ph_marker *marker, ph_error *error);
