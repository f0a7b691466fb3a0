/* The worlds and saves on this computer, as the page's cards need them. These calls block. */
#pragma once

#include "world/store.h"

#include <jansson.h>

/* Each kept world as in the `world` event, with what is remembered of it, and `owned`, `owner_name`, `folder_exists`,
 * `last_played` ({players, at}, or null) and `open_forks` (each as in the `fork` event). The caller frees *worlds. */
int ph_library_worlds(ph_store *store, const uint8_t own_key[PH_KEY_BYTES], json_t **worlds, ph_error *error);
/* As ph_games_describe, and a save that has a marker names its `world`. */
json_t *ph_library_games(void);
