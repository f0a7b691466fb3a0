/* Worlds and versions as people name them. Blocks; see world/store.h. */
#pragma once

#include "world/history.h"

/* By its save folder's path, its name in any case, its id, or a start of either that only one world has.
 * PH_ERR_NO_SUCH_WORLD, or PH_ERR_AMBIGUOUS with the candidates. */
int ph_world_lookup(ph_store *store, const char *text, ph_world *world, ph_error *error);

/* By its label, its number, its id or a start of that; the newest for "newest" or NULL. PH_ERR_NO_SUCH_VERSION or
 * PH_ERR_AMBIGUOUS. */
int ph_version_lookup(ph_store *store, const ph_world *world, const char *text, ph_version *version, ph_error *error);
