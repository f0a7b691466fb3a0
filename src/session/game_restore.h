/* Writing a version out in the way that its game needs. Blocks; see world/store.h. */
#pragma once

#include "world/restore.h"

/* ph_restore, with each player keeping their own inventory in a friend's version of a Minecraft save. A version whose
 * content is the user's own is written as it is. */
int ph_game_restore(ph_store *store, const ph_restore_options *options, ph_restored *restored, ph_error *error);
