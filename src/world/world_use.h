/* Which worlds have a room open in some process of this user's. */
#pragma once

#include "world/progress.h"
#include "world/store.h"

typedef struct ph_world_use ph_world_use;

/* Says so for a world in the user's own store, until the end or the process's death. It does not wait. */
ph_world_use *ph_world_use_begin(const ph_hash *world);
/* NULL is fine. */
void ph_world_use_end(ph_world_use *use);

/* PH_ERR_REFUSED if the world is in use, after a moment's wait for a room that is closing. Blocks. */
int ph_world_check_unused(ph_store *store, const ph_world *world, ph_error *error);
