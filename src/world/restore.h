/* Writing a version out as a save folder, which appears all at once or not at all. Blocks; see world/store.h. */
#pragma once

#include "world/snapshot.h"

typedef struct {
    ph_hash version;
    const char *folder;
    bool chosen; /* the user means to go on from it, whatever is newer: see ph_marker.restored */
    /* With a key, the folder may also hold this same world: what is there is first stored as a version signed with the
     * key, and then replaced. Without, the folder must be new or empty. */
    const ph_keypair *replace_as;
    ph_progress *progress;
} ph_restore_options;

typedef struct {
    ph_world world;
    ph_head head;
    bool written;       /* false: the folder held this very version already */
    ph_snapshot before; /* what was in the folder; `before.created` if it held play that no version had */
    char kept_as[256];  /* the old folder's new name, if it held what no version can */
    bool was_current;   /* the process stood in it, and so most likely does the user's shell */
    bool single_player; /* it looks like a save of Minecraft's client, whose level.dat holds one player's inventory */
} ph_restored;

/* Unless the version is `chosen`, a folder whose own content comes before it is stored and left as it is: `before` is
 * then the newer, and `written` false.
 * PH_ERR_NOT_EMPTY: the folder holds something else. PH_ERR_REFUSED: a game holds its lock, or the archive has an
 * unsafe name. PH_ERR_DAMAGED: a piece is bad; the version is then marked as damaged, and the swarm fetches what it
 * lacks. After any failure the folder is as it was. */
int ph_restore(ph_store *store, const ph_restore_options *options, ph_restored *restored, ph_error *error);
