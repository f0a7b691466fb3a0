/* The invites whose rooms and worlds the daemon keeps. These calls block; see world/store.h. */
#pragma once

#include "directory/invite.h"
#include "world/store.h"

#define PH_MAX_FOLLOWS 64

/* Once the invite's world is known the note is kept with it, and so goes when that is forgotten. */
int ph_follows_add(ph_store *store, const ph_invite *invite, ph_error *error);
/* PH_ERR_NO_SUCH_WORLD if it is not followed. */
int ph_follows_remove(ph_store *store, const ph_code *code, ph_error *error);
/* The invite that holds now for a world. PH_ERR_NOT_FOUND if it has had no room. */
int ph_follows_invite_of(ph_store *store, const ph_hash *world, ph_invite *invite, ph_error *error);

typedef struct {
    struct {
        ph_invite invite;
        ph_hash world; /* none until it is known */
    } items[PH_MAX_FOLLOWS];
    size_t count;
} ph_follows;

/* A world that has got a new invite is followed by that from now on. */
int ph_follows_list(ph_store *store, ph_follows *follows, ph_error *error);
