/* The stamps and pieces of a world's files at its last snapshot, so that the next reads only what changed.
 * Blocks; both need a pin on the pieces. */
#pragma once

#include "world/scan.h"

/* Fills an empty tree, and says in *version what it describes. It stays empty unless that version is still whole. */
int ph_tree_cache_load(ph_store *store, const ph_hash *world, ph_tree *tree, ph_hash *version, ph_error *error);
/* Writes what differs from the tree that was loaded as `loaded`. */
int ph_tree_cache_save(ph_store *store, const ph_head *head, const ph_tree *tree, const ph_hash *loaded,
                       ph_error *error);
