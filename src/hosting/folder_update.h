/* Brings a save folder up to the newest version before a game is started on it. Blocks; see world/store.h. */
#pragma once

#include "hosting/folder_plan.h"
#include "world/restore.h"

typedef struct {
    /* Given. `restore.version` is none where no version is held; `restore.replace_as` must be set. */
    ph_hash world;
    ph_restore_options restore;
    ph_restore_fn *write;
    bool is_users_own, can_ask; /* as in ph_folder_facts */
    bool is_served;             /* a game that is not ours listens at the shared port */

    /* Found. */
    ph_folder_plan plan;
    ph_head base;         /* that the folder now goes on from; all zero if it has none yet */
    ph_snapshot found;    /* `created` if the folder had changed since it was last stored */
    bool is_unstored;     /* it may have, and could not be stored */
    ph_restored restored; /* if it was replaced */
} ph_folder_update;

int ph_folder_update_run(ph_store *store, ph_folder_update *update, ph_error *error);
/* Whether the folder holds `world`, with a version to go on from. */
bool ph_folder_has_base(ph_store *store, const char *folder, const ph_hash *world, ph_head *base);
