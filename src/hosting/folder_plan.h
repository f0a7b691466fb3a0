/* What to do with a save folder before a game is started on it. Blocks; see world/store.h. */
#pragma once

#include "world/history.h"

typedef struct {
    const ph_head *base;   /* what the folder holds, just stored; NULL if it has no version of this world */
    const ph_head *newest; /* what hosting should go on from; NULL if there is none */
    bool is_users_own;     /* and not one that Porthole chose */
    bool can_ask;          /* somebody is there to be asked */
    bool is_open;          /* in a game that is not ours to restart */
} ph_folder_facts;

typedef enum {
    PH_FOLDER_KEEP,
    PH_FOLDER_REPLACE,
    PH_FOLDER_AWAIT_CLOSING,
    PH_FOLDER_AWAIT_DECISION,
} ph_folder_plan;

int ph_folder_plan_make(ph_store *store, const ph_folder_facts *facts, ph_folder_plan *plan, ph_error *error);
