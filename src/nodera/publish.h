/* Puts a version of a public world into the store. Each gives {world, name, root, version, pieces, bytes}. */
#pragma once

#include "nodera/node.h"

/* Takes the open file. With a password it is encrypted, and older versions go. Without, it needs the world's key. */
void ph_publish_archive(ph_nodera_node *node, const ph_hash *id, uv_file file, ph_bytes password,
                        ph_completion completion);
/* Takes the open file, a region's snapshot. */
void ph_publish_region(ph_nodera_node *node, const ph_hash *id, uv_file file, ph_completion completion);
/* Takes a snapshot of the folder, and hosts that as a world of this node's. `name` may be NULL. */
void ph_publish_folder(ph_nodera_node *node, const char *folder, const char *name, ph_bytes password,
                       ph_completion completion);

/* The game has sent a version with no password. If the world has one, the user is told, since the game only logs the
 * refusal. */
void ph_publish_note_missing_password(ph_nodera_node *node, const ph_hash *id);
