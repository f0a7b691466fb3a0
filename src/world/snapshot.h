/* Storing a save as a version: a state that it was really in at one instant. Blocks; see world/store.h. */
#pragma once

#include "world/claim.h"
#include "world/lineage.h"
#include "world/manifest.h"
#include "world/progress.h"
#include "world/scan.h"

typedef struct {
    const char *folder;       /* or the file, for a save that is one */
    const ph_keypair *author; /* also the owner, if the save is no world yet */
    const ph_hash *world;     /* see ph_claim_options */
    /* Patterns as in world/excludes.h, ending in NULL. They last: NULL keeps those that the save had, or came with. */
    const char *const *excludes;
    ph_version_facts facts;
    bool even_if_unchanged; /* make a new head anyway, for what the facts say */
    /* If set, it gets the pieces of the same files as an archive of Nodera's, which last while the caller has a pin. */
    ph_piece_list *plain_archive;
    /* If set, it keeps what was read for the next snapshot, which then finds what has changed in a file at a tenth of
     * the cost. It starts empty, and the caller frees it. */
    ph_tree *last_read;
    /* For a folder that never rests. Both are called on the snapshot's thread. `pause` returns once nothing writes to
     * the folder, or false if it cannot; after true, `resume` always follows. Both may be NULL. */
    bool (*pause)(void *context);
    void (*resume)(void *context);
    void *context;
    ph_progress *progress;
} ph_snapshot_options;

typedef struct {
    ph_world world;
    ph_head head;
    bool created;       /* false: nothing had changed, and `head` is the folder's base */
    uint64_t new_bytes; /* added to the store */
    uint64_t paused_ms;
    ph_claim_news news;
    ph_head parent;          /* of a new head; else all zero */
    size_t skipped;          /* what no version can hold: see PH_LEFT_SKIPPED */
    char first_skipped[256]; /* cleaned */
    char first_linked[256];  /* cleaned: a link to a folder, if this is the first version to follow any */
} ph_snapshot;

/* The new version's parent is the folder's base, whatever else the store holds, so stale play becomes a fork. New times
 * alone make no new version.
 * PH_ERR_BUSY: the folder never rested. PH_ERR_DISK_FULL: storing it would leave the game too little room. PH_ERR_IO
 * and PH_ERR_TOO_LARGE name the file. No version is made in any of these cases. */
int ph_snapshot_take(ph_store *store, const ph_snapshot_options *options, ph_snapshot *snapshot, ph_error *error);
/* The same, for a caller that holds ph_save_folder_lock and has called ph_install_recover. */
int ph_snapshot_take_locked(ph_store *store, const ph_snapshot_options *options, ph_snapshot *snapshot,
                            ph_error *error);
