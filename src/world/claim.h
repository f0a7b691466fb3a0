/* Which world a save is. Its marker says one thing, and the store remembers what the marker last said at each path, so
 * the two together tell a copy from a move, and a backup put back from play. These calls block; see world/store.h. */
#pragma once

#include "world/marker.h"

/* What the user must be told of a claim. */
typedef struct {
    enum {
        PH_CLAIM_AS_EXPECTED,
        PH_CLAIM_MARKER_REWRITTEN,
        PH_CLAIM_COPY,           /* a new world, since `original` is the one that its marker named */
        PH_CLAIM_STARTED_AFRESH, /* a new world, in an empty folder where another used to be */
        PH_CLAIM_BACKUP,         /* an earlier state of the save has been put back by hand */
    } kind;
    char world[PH_WORLD_NAME_BYTES]; /* the name of the world that it was */
    char path[256], original[256];   /* cleaned */
} ph_claim_news;

typedef struct {
    const char *path;
    const ph_keypair *owner; /* of the world, if it is a new one */
    /* For a running room: the world that the save must be. Anything else there is PH_ERR_REFUSED. May be NULL. */
    const ph_hash *world;
    const char *const *companions; /* of a save that is a file, for a new world: names, ending in NULL. May be NULL */
} ph_claim_options;

/* Says which world an existing save is, or founds one that is named after it. The marker, and the store's knowledge of
 * the world and its base, are then up to date. Quick: it reads none of the save's files. `news` may be NULL. */
int ph_save_claim(ph_store *store, const ph_claim_options *options, ph_marker *marker, ph_claim_news *news,
                  ph_error *error);

/* The marker or, where that is missing or damaged, what the store remembers of it. It changes nothing. */
int ph_claim_peek(ph_store *store, const char *path, ph_marker *marker, ph_error *error);
/* Where the world was last seen, of the places that still exist; or NULL. The caller frees it. */
char *ph_claim_last_path(ph_store *store, const ph_hash *world);
/* Remembers a marker that has been written. */
int ph_claim_remember(ph_store *store, const char *real_path, const ph_marker *marker, ph_error *error);
