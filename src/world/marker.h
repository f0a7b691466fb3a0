/* The file in a save's folder that says which world it is, and from which version its play goes on. It moves with the
 * folder, and is no part of any version. It is a hint: world/claim.h decides. These calls block. */
#pragma once

#include "world/excludes.h"
#include "world/save.h"

typedef struct {
    ph_world world;
    bool has_base;
    ph_head base; /* the parent of its next version: as a rule, the last that was stored from it or restored into it */
    /* Set where somebody put another version's content into the folder, meaning to go on from that. `base` is then the
     * version that was the newest at that moment, so the choice counts against play that it knew of, and no other. */
    ph_hash restored;
    ph_hash adapted; /* the content that `base` was given when it was written here, if that is not its own */
    ph_excludes excludes;
    bool was_format_1; /* when it was read */
} ph_marker;

/* `path` is the save's. PH_ERR_NOT_FOUND if it or its marker is missing; PH_ERR_DAMAGED and PH_ERR_TOO_NEW name the
 * remedy. */
int ph_marker_read(const char *path, ph_marker *marker, ph_error *error);
int ph_marker_write(const char *path, const ph_marker *marker, ph_error *error);

void ph_marker_encode(ph_buf *out, const ph_marker *marker);
/* `path` is for the message. */
int ph_marker_decode(ph_marker *marker, ph_bytes content, const char *path, ph_error *error);
