/* Making the folders that a save needs, and taking them away again if nothing comes of it. Blocks. */
#pragma once

#include "world/store.h"

/* Makes a folder and those above it. *made is the highest that was missing, or NULL; the caller frees it in any case.
 */
int ph_save_make(const char *real_path, char **made, ph_error *error);
/* Removes those folders while they are empty. `made` may be NULL. */
void ph_save_unmake(const char *real_path, const char *made);
/* The same for a folder that has been claimed: if no game has written there, its world is forgotten first. */
void ph_save_abandon(ph_store *store, const char *real_path, const char *made);
