/* Finding damage, and keeping track of which versions it touches. Blocks; see world/store.h. */
#pragma once

#include "world/manifest.h"
#include "world/progress.h"
#include "world/store.h"

typedef struct {
    ph_world world;
    size_t versions, damaged_versions;
    size_t pieces, damaged_pieces;
    uint64_t bytes;
} ph_verified;

/* Reads and hashes all that is kept of a world, and condemns what is bad. Damage is a finding, not an error. */
int ph_store_verify(ph_store *store, const ph_hash *world, ph_progress *progress, ph_verified *verified,
                    ph_error *error);

/* Gives up pieces that could not be read, so that a fetch or a snapshot stores them again. Then marks every version in
 * the store as whole or damaged by whether it has all its pieces; with an empty list, that is all it does. */
int ph_store_condemn(ph_store *store, const ph_piece_list *pieces, ph_error *error);
