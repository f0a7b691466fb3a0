/* Writes the newest whole version of a public world out of the store. */
#pragma once

#include "nodera/node.h"

/* Both give {bytes, version, hash, sealed}; PH_ERR_NO_SUCH_VERSION if none is whole. */

/* As one file, encrypted if the world is, which is replaced at one instant. */
void ph_export_file(ph_nodera_node *node, const ph_hash *world, const char *path, ph_completion completion);
/* Into a new or empty folder. `password` may be empty. */
void ph_export_folder(ph_nodera_node *node, const ph_hash *world, const char *folder, ph_bytes password,
                      ph_completion completion);
