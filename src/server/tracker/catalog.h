/* The page of worlds that a tracker shows: chosen by how alive they are, so that no names can crowd the others out. */
#pragma once

#include "server/service/peer_table.h"

#define PH_CATALOG_ROWS 256

/* All zero is empty. Set `changed` when a world has, and `voided` when one has gone. */
typedef struct {
    bool changed, voided;
    uint64_t ranked_ms;
    ph_group *best[PH_CATALOG_ROWS];
    size_t count;
    size_t page_rows;
    ph_buf page; /* the last answer */
} ph_catalog_cache;

/* On a large tracker the answer may be a second old. */
void ph_catalog_answer(ph_catalog_cache *cache, const ph_peer_table *peers, uint32_t limit, uint64_t now_ms,
                       ph_buf *out);
void ph_catalog_free(ph_catalog_cache *cache);
