/* Writing a version out as a save, which ends up whole or as it was. Blocks; see world/store.h. */
#pragma once

#include "world/snapshot.h"

typedef struct {
    ph_hash version;
    const char *folder; /* see ph_save_path */
    bool chosen;        /* the user means to go on from it, whatever is newer: see ph_marker.restored */
    /* With a key, the folder may also hold this same world: what is there is first stored as a version signed with the
     * key, and then replaced. Without, the folder must be new or empty. */
    const ph_keypair *replace_as;
    /* As in ph_snapshot_options. Excluded files stay as they are, and a folder that has no others counts as empty. */
    const char *const *excludes;
    /* May be NULL. It may edit the new files in `staged` before they take the save's place, and says whether it has.
     * The edited save then counts as that version, unchanged. */
    int (*adapt)(void *context, const char *staged, const ph_head *head, bool *edited, ph_error *error);
    void *context;
    ph_progress *progress;
} ph_restore_options;

typedef struct {
    ph_world world;
    ph_head head;
    bool written;       /* false: the folder held this very version already */
    ph_snapshot before; /* what was in the folder; `before.created` if it held play that no version had */
    size_t substitutes; /* names that this disk cannot hold; see world/substitutes.h */
    char first_substituted[256];
    bool was_current; /* the process stood in the folder that was replaced, and so most likely does the user's shell */
} ph_restored;

/* Unless the version is `chosen`, a folder whose own content comes before it is stored and left as it is: `before` is
 * then the newer, and `written` false.
 * PH_ERR_NOT_EMPTY: the folder holds something else. PH_ERR_REFUSED: a game has it open (the cause is "game_running"),
 * or the archive has an unsafe name. PH_ERR_DAMAGED: a piece is bad; the version is then marked as damaged, and the
 * swarm fetches what it lacks. After any failure the folder is as it was. */
int ph_restore(ph_store *store, const ph_restore_options *options, ph_restored *restored, ph_error *error);

/* That, or a higher layer's way to it. */
typedef int ph_restore_fn(ph_store *store, const ph_restore_options *options, ph_restored *restored, ph_error *error);

/* Whether `world` could be restored into `folder`, replacing what is there, once no game has it open. It is quick, and
 * leaves nothing behind. `excludes` may be NULL. */
int ph_restore_check(ph_store *store, const ph_world *world, const char *folder, const char *const *excludes,
                     ph_error *error);
