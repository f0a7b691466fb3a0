#include "swarm/piece_list_cache.h"

#include "swarm/internal.h"
#include "world/archives.h"
#include "world/pages.h"

int ph_piece_list_id_read(ph_store *store, const ph_hash *world, const ph_piece_list_id *list_id, ph_piece_list *pieces,
                          ph_error *error) {
    if (list_id->layer == PH_LAYER_ARCHIVE) {
        ph_manifest manifest;
        int status = ph_archives_get(store, world, &list_id->id, &manifest, error);
        if (!status)
            *pieces = manifest.pieces;
        return status;
    }
    ph_version version;
    int status = ph_history_get(store, &list_id->id, &version, error);
    if (status)
        return status;
    if (!world || !ph_hash_equal(&version.head.world, world))
        return ph_fail(error, PH_ERR_NO_SUCH_VERSION, "That version is another world's.");
    if (list_id->layer == PH_LAYER_PIECES)
        return ph_pages_read(store, &version.head, pieces, error);
    if (list_id->layer == PH_LAYER_TABLE) {
        ph_piece_list_add(pieces, &(ph_piece){version.head.list, 0});
        return 0;
    }
    status = ph_pages_read_table(store, &version.head.list, pieces, error);
    if (!status && pieces->bytes != (uint64_t)version.head.pieces * PH_PIECE_ENTRY_BYTES)
        return ph_fail(error, PH_ERR_MALFORMED, "A version's list of pieces is not what its author signed.");
    return status;
}

const ph_piece_list *ph_piece_list_cache_get(ph_piece_list_cache *cache, ph_store *store, const ph_hash *world,
                                             const ph_piece_list_id *list_id) {
    size_t at = 0, last = PH_COUNT(cache->items) - 1;
    while (at < last && !ph_piece_list_id_equal(&cache->items[at].list_id, list_id))
        at++;
    ph_piece_list pieces = cache->items[at].pieces;
    if (!pieces.count || !ph_piece_list_id_equal(&cache->items[at].list_id, list_id)) {
        ph_piece_list_free(&pieces);
        if (ph_piece_list_id_read(store, world, list_id, &pieces, NULL))
            ph_piece_list_free(&pieces);
    }
    memmove(cache->items + 1, cache->items, at * sizeof *cache->items);
    cache->items[0].list_id = *list_id;
    cache->items[0].pieces = pieces;
    return pieces.count ? &cache->items[0].pieces : NULL;
}

void ph_piece_list_cache_free(ph_piece_list_cache *cache) {
    for (size_t i = 0; i < PH_COUNT(cache->items); i++)
        ph_piece_list_free(&cache->items[i].pieces);
}
