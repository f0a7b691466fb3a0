/* Storing a save folder as a version: a state that it was really in at one instant. Blocks; see world/store.h. */
#pragma once

#include "world/lineage.h"
#include "world/progress.h"

typedef struct {
    const char *folder;
    const ph_keypair *author; /* also the owner, if the folder is no world yet */
    ph_version_facts facts;
    bool even_if_unchanged; /* make a new head anyway, for what the facts say */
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
    size_t skipped;          /* what no version can hold: links to folders, dead links, sockets and devices */
    char first_skipped[256]; /* cleaned */
} ph_snapshot;

/* The new version's parent is the folder's base, whatever else the store holds, so stale play becomes a fork.
 * PH_ERR_BUSY: the folder never rested. PH_ERR_DISK_FULL: storing it would leave the game too little room. PH_ERR_IO
 * and PH_ERR_TOO_LARGE name the file. No version is made in any of these cases. */
int ph_snapshot_take(ph_store *store, const ph_snapshot_options *options, ph_snapshot *snapshot, ph_error *error);
/* The same, for a caller that holds ph_save_folder_lock. */
int ph_snapshot_take_locked(ph_store *store, const ph_snapshot_options *options, ph_snapshot *snapshot,
                            ph_error *error);
