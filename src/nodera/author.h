/* Who made a world of Nodera's mod, by the signed nodera-world.dat in its save. */
#pragma once

#include "nodera/node.h"

#define PH_AUTHOR_FILE "nodera-world.dat"

typedef struct {
    bool is_known;
    ph_node_id id;
    uint8_t key[PH_KEY_BYTES];
} ph_author;

/* Both block. The author is not known unless the file is there, holds, and is that of `world`. */
ph_author ph_author_of_archive(ph_store *store, const ph_hash *world, const ph_hash *root, ph_progress *progress);
ph_author ph_author_of_folder(const char *folder, const ph_hash *world);

/* Makes an author who is known the world's owner, unless it has one by a copy already, or is ours. */
void ph_author_adopt(ph_nodera_node *node, const ph_hash *id, const ph_author *author);
/* Does that, in the background, for each copy whose owner has signed nothing that shows who that is. */
void ph_authors_read(ph_nodera_node *node);
