/* Finds the piece list of an piece list in the store, and keeps the last few at hand. Blocks; see world/store.h. */
#pragma once

#include "swarm/swarm.h"
#include "world/store.h"

/* The caller frees *pieces, whatever this returns. With `world`, a version of any other is PH_ERR_NO_SUCH_VERSION. */
int ph_piece_list_id_read(ph_store *store, const ph_hash *world, const ph_piece_list_id *list_id, ph_piece_list *pieces,
                          ph_error *error);

/* All zero is empty. */
typedef struct {
    struct {
        ph_piece_list_id list_id;
        ph_piece_list pieces;
    } items[4]; /* the last used first */
} ph_piece_list_cache;

/* NULL if it is not here. The list lasts until the next call. */
const ph_piece_list *ph_piece_list_cache_get(ph_piece_list_cache *cache, ph_store *store, const ph_hash *world,
                                             const ph_piece_list_id *list_id);
void ph_piece_list_cache_free(ph_piece_list_cache *cache);
