/* Visiting the pieces of many versions, each piece and each page once. Blocks; see world/store.h. */
#pragma once

#include "base/map.h"
#include "world/manifest.h"
#include "world/progress.h"
#include "world/store.h"

typedef struct ph_walk ph_walk;

/* Set `store`, and if need be `visit` and `progress`; zero the rest. */
struct ph_walk {
    ph_store *store;
    /* PH_ERR_DAMAGED and PH_ERR_NOT_FOUND make the piece unsound; any other error ends the walk. */
    int (*visit)(ph_walk *walk, const ph_piece *piece, ph_error *error);
    ph_progress *progress; /* only for cancelling */
    ph_piece_list unsound; /* pieces, pages and tables; a table has no length here */
    ph_map pieces, pages, tables;
};

/* *sound says whether all of it could be read and was found sound, now or by an earlier call. */
int ph_walk_version(ph_walk *walk, const ph_hash *list, bool *sound, ph_error *error);
int ph_walk_pieces(ph_walk *walk, const ph_piece_list *pieces, bool *sound, ph_error *error);

typedef enum {
    PH_WALK_ALL,   /* those being fetched too */
    PH_WALK_KEPT,  /* those that are whole or damaged */
    PH_WALK_JUDGE, /* the same, and marks each as it was found */
} ph_walk_mode;

/* Walks the versions and archives of one world or, for NULL, of all. */
int ph_walk_store(ph_walk *walk, const ph_hash *world, ph_walk_mode mode, ph_error *error);
bool ph_walk_reached(const ph_walk *walk, const ph_hash *hash);
void ph_walk_free(ph_walk *walk);
