/* Finds, for each new piece of a version, the pieces of an older one that lay in its place. A game mostly rewrites a
 * small part of a piece, so the holder can then send the difference. No I/O. */
#pragma once

#include "world/manifest.h"

#define PH_MAX_BASES 8

/* All zero has none. */
typedef struct {
    ph_piece_list older;
    uint32_t *first; /* both for each new piece */
    uint8_t *count;
} ph_bases;

/* Takes `older`. */
ph_bases ph_bases_find(ph_piece_list older, const ph_piece_list *pieces);
/* Appends their hashes. */
void ph_bases_put(const ph_bases *bases, size_t index, ph_buf *out);
void ph_bases_free(ph_bases *bases);
