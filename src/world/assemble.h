/* Joins a save's files, which have been read, into an archive. Blocks; needs a pin. */
#pragma once

#include "world/packs.h"
#include "world/scan.h"

/* A head's `content`. It stores nothing. */
ph_hash ph_tree_content(const ph_tree *tree);

/* Stores what the archive has beside the files, and its piece list, and describes it in *head. Without
 * `excludes` the archive has no times or permissions, as in the first release. */
int ph_assemble(ph_pack_writer *writer, const ph_tree *tree, const ph_excludes *excludes, ph_head *head,
                ph_error *error);
/* Appends the pieces of an archive with no times or permissions, as Nodera's programs make them. */
int ph_assemble_plain(ph_pack_writer *writer, const ph_tree *tree, ph_piece_list *pieces, ph_error *error);
