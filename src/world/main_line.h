/* The line that leads to a world's newest version, indexed by number for as long as the store is open, so that a new
 * version costs the same however long the history is. For the files of world/ alone. These calls block. */
#pragma once

#include "world/store.h"

/* Brings the index to `newest`. *first is the lowest number that it reaches: 1, unless heads are missing. */
int ph_main_line_follow(ph_store *store, const ph_head *newest, uint64_t *first, ph_error *error);
/* Whether that version is on the line that was last followed. A failure counts as no. */
bool ph_main_line_has(ph_store *store, const ph_hash *world, uint64_t number, const ph_hash *id);
