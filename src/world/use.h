/* Choosing a world's version while no room is open. This blocks; see world/store.h. */
#pragma once

#include "world/history.h"

/* Puts the version, as the user names it, on top of the newest, in the user's name. PH_ERR_REFUSED without the right to
 * host. *chosen is that version, and *made the one that is now the newest. */
int ph_world_use(ph_store *store, const ph_world *world, const char *version, const char *user_name, ph_head *chosen,
                 ph_head *made, ph_error *error);
