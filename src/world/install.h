/* Putting a complete new folder's content in the place of a save's. Blocks; hold ph_save_folder_lock.
 *
 * Where it can, it swaps the two folders at one instant. Otherwise it moves the old content out and the new in, name by
 * name, under a journal from which that can be undone. That works on a mount point, on any file system, in a folder
 * whose parent cannot be written, and around what has to stay: excluded files, links to folders, and other saves. */
#pragma once

#include "world/scan.h"

/* `old` is what the save holds now. The marker and the list of substitutes in `staging` have a folder's names. What is
 * left in `staging` afterwards is the caller's to remove. After a failure the save is as it was, or will be after
 * ph_install_recover. */
int ph_install(const ph_save *save, const ph_tree *old, const char *staging, ph_error *error);

/* Needs no lock. */
bool ph_install_is_unfinished(const ph_save *save);
/* After a kill, leaves the save with its old content or its new. If a game has written to what is taken back out, that
 * is kept, and PH_ERR_REFUSED says where, once. */
int ph_install_recover(const ph_save *save, ph_error *error);
