/* Gives a new version its place in history: its parent, its rank, and what it says of play. These calls block; see
 * world/store.h. */
#pragma once

#include "world/history.h"

/* What the maker of a version knows, and the folder does not. All zero is a change made by hand. */
typedef struct {
    const ph_play *play;
    const ph_head_room *room; /* NULL keeps the parent's ports */
    const ph_rank *above;     /* of a line that this one must come before, because people are playing this one */
    bool settles;             /* somebody has decided against every fork that is known here */
} ph_version_facts;

/* How the folder differed from the parent. */
typedef struct {
    uint64_t bytes;
    uint64_t latest_ms; /* when it was last written, by this machine's wall clock */
} ph_folder_change;

/* Fills in and signs a head whose world, content, time and `restores` are set. `parent` is all zero for the first. */
int ph_lineage_sign(ph_store *store, const ph_head *parent, const ph_version_facts *facts,
                    const ph_folder_change *change, const ph_keypair *author, ph_head *head, ph_error *error);

/* Puts `version`, which must be whole here, on top of the newest, and so settles every fork. *made is the newest
 * itself if that was asked for and there was nothing to settle. */
int ph_lineage_choose(ph_store *store, const ph_hash *version, const ph_keypair *author, const char *author_name,
                      uint64_t now_ms, ph_head *made, ph_error *error);

/* What a running sitting would lose to a crash. With it, what is found in the folder afterwards is counted as the play
 * that it was, or as an idle game's writes, and not as a change made by hand. */
typedef struct {
    ph_hash base;           /* of the folder */
    bool entered;           /* by anybody */
    uint32_t unsaved_s;     /* played since the base */
    uint64_t idle_until_ms; /* later writes are not this game's */
} ph_open_sitting;

/* NULL says that the sitting has ended with everything stored. */
int ph_lineage_note_sitting(ph_store *store, const ph_hash *world, const ph_open_sitting *sitting, ph_error *error);
