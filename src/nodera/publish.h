/* Puts a version of a public world into the store, from a file or a save folder. */
#pragma once

#include "nodera/registry.h"

typedef enum { PH_SOURCE_ARCHIVE, PH_SOURCE_REGION } ph_source_kind;

/* Takes the open file. With a password it is encrypted, and older versions go. Gives {root, version, pieces, bytes}.
 * An archive needs the world's key, unless it has a password. */
void ph_publish_file(ph_nodera_node *nodera, const ph_hash *world, ph_source_kind kind, int fd, ph_bytes password,
                     ph_outcome outcome);
/* Takes a snapshot of the folder, and hosts that as a world of this node's. Also gives {world, name}. */
void ph_publish_folder(ph_nodera_node *nodera, const char *folder, const char *name, ph_bytes password,
                       ph_outcome outcome);
