/* From what the user asked, what was done last time and this machine's recipes: which save, which ports, and what
 * starts the game. The calls that take a store block; see world/store.h. */
#pragma once

#include "games/catalog.h"
#include "hosting/host_run.h"
#include "session/room_record.h"

/* Owns all that it points to. */
typedef struct {
    bool hosts;
    /* Those given this time, over the remembered ones. Texts: name (WORLD), world (a path), game, run, run_in,
     * stop_with, before_snapshot, after_snapshot, server. Lists of texts: ports, listen, exclude. Others: can_host,
     * relay, every. */
    json_t *choices;
    ph_game_catalog catalog;
    const ph_recipe *recipe; /* or NULL */
    ph_game_start start;
    char *save;        /* what the game is given; see ph_game_save_locate. NULL where there is none yet */
    char *folder;      /* what is stored and restored: that, or the folder above it */
    bool is_users_own; /* and not a place of Porthole's choosing */
    ph_texts excludes, companions;
    ph_shares shares;       /* a host's */
    bool follows_minecraft; /* the first of them leads to whichever world is open to LAN */
    bool by_world;          /* the room is that of `world`, and not found from a folder or an invite */
    ph_hash world;
    ph_invite invite;     /* a guest's: set it, unless a world is named */
    ph_error cannot_host; /* why a guest who offered to cannot; its code is 0 otherwise */
    json_t *notices;      /* events that the user should be told, the oldest first */
} ph_plan;

/* `choices` may be NULL. */
ph_plan *ph_plan_new(bool hosts, const json_t *choices);
void ph_plan_free(ph_plan *plan);

/* These two, in this order, before the room is entered. `store` may be NULL if no `name` is chosen after the first. */
int ph_plan_prepare(ph_plan *plan, ph_error *error);
int ph_plan_resolve(ph_plan *plan, ph_store *store, ph_error *error);
/* Once the room's world is known: decides whether a guest can host and where. */
int ph_plan_settle(ph_plan *plan, ph_store *store, const ph_world_binding *binding, ph_error *error);

int ph_plan_remember(const ph_plan *plan, ph_store *store, const ph_hash *world, ph_error *error);

/* Sets those that follow from it, which then point into it. */
void ph_plan_fill_options(const ph_plan *plan, ph_hosting_options *options);
/* Whether the user means to host, now or when their turn comes. */
bool ph_plan_offers(const ph_plan *plan);
/* NULL if it is not chosen, or empty. */
const char *ph_plan_text(const ph_plan *plan, const char *key);
