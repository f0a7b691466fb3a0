/* A version's piece list as it is stored and sent: in pages that are themselves pieces, listed by a table that is one
 * too. Pages end where the hashes say, so a small change makes few new pages. Blocks; see world/store.h. */
#pragma once

#include "world/packs.h"

#define PH_PAGE_MAX_BYTES (1024 * PH_PIECE_ENTRY_BYTES)
#define PH_TABLE_MAX_BYTES (PH_WORLD_MAX_PIECES / 64 * PH_PIECE_ENTRY_BYTES + PH_PIECE_ENTRY_BYTES)

/* Writes the pages and the table, whose hash is a head's `list`. */
int ph_pages_put(ph_pack_writer *writer, const ph_piece_list *pieces, ph_hash *list, ph_error *error);

/* Each appends, and fails as ph_piece_read does, or with PH_ERR_MALFORMED. */
int ph_pages_read_table(ph_store *store, const ph_hash *list, ph_piece_list *pages, ph_error *error);
int ph_pages_read_page(ph_store *store, const ph_hash *page, ph_piece_list *pieces, ph_error *error);
/* The whole list, which must be what the head says. The caller frees it, whatever this returns. */
int ph_pages_read(ph_store *store, const ph_head *head, ph_piece_list *pieces, ph_error *error);
