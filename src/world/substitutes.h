/* A name that a disk cannot hold is written there under a substitute. A file in the save's folder lists these, so that
 * the next version has the true names again. Blocks. */
#pragma once

#include "world/path_map.h"
#include "world/save.h"

/* Whether a file from a version can be written under this name here, and is not taken for one of Porthole's own. */
bool ph_name_is_usable(const char *name, bool at_top);
/* A name that every disk can hold, and that still shows the true one. The caller frees it. */
char *ph_substitute_for(const char *name);

/* Adds to the list's content, which starts empty. `disk_path` is from the save's folder. */
void ph_substitutes_put(ph_buf *list, const char *disk_path, const char *true_name);
/* Fills in each true name under its substitute's path. Having no list is no error. */
int ph_substitutes_load(const ph_save *save, ph_path_map *true_names, ph_error *error);
