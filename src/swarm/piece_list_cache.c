#include "swarm/piece_list_cache.h"

#include "swarm/internal.h"
#include "world/archives.h"
#include "world/pages.h"

int ph_edition_read(ph_store *store, const ph_hash *world, const ph_edition *edition, ph_piece_list *pieces,
                    ph_error *error) {
    if (edition->layer == PH_LAYER_ARCHIVE) {
        ph_manifest manifest;
        int status = ph_archives_get(store, world, &edition->id, &manifest, error);
        if (!status)
            *pieces = manifest.pieces;
        return status;
    }
    ph_version version;
    int status = ph_history_get(store, &edition->id, &version, error);
    if (status)
        return status;
    if (!world || !ph_hash_equal(&version.head.world, world))
        return ph_fail(error, PH_ERR_NO_SUCH_VERSION, "That version is another world's.");
    if (edition->layer == PH_LAYER_PIECES)
        return ph_pages_read(store, &version.head, pieces, error);
    if (edition->layer == PH_LAYER_TABLE) {
        ph_piece_list_add(pieces, &(ph_piece){version.head.list, 0});
        return 0;
    }
    status = ph_pages_read_table(store, &version.head.list, pieces, error);
    if (!status && pieces->bytes != (uint64_t)version.head.pieces * PH_PIECE_ENTRY_BYTES)
        return ph_fail(error, PH_ERR_MALFORMED, "A version's list of pieces is not what its author signed.");
    return status;
}

const ph_piece_list *ph_shelf_get(ph_shelf *shelf, ph_store *store, const ph_hash *world, const ph_edition *edition) {
    size_t at = 0, last = PH_COUNT(shelf->items) - 1;
    while (at < last && !ph_edition_equal(&shelf->items[at].edition, edition))
        at++;
    ph_piece_list pieces = shelf->items[at].pieces;
    if (!pieces.count || !ph_edition_equal(&shelf->items[at].edition, edition)) {
        ph_piece_list_free(&pieces);
        if (ph_edition_read(store, world, edition, &pieces, NULL))
            ph_piece_list_free(&pieces);
    }
    memmove(shelf->items + 1, shelf->items, at * sizeof *shelf->items);
    shelf->items[0].edition = *edition;
    shelf->items[0].pieces = pieces;
    return pieces.count ? &shelf->items[0].pieces : NULL;
}

void ph_shelf_free(ph_shelf *shelf) {
    for (size_t i = 0; i < PH_COUNT(shelf->items); i++)
        ph_piece_list_free(&shelf->items[i].pieces);
}
