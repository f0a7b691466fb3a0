/* What the parts that carry out the hosting machine's actions are given. */
#pragma once

#include "games/recipe.h"
#include "hosting/machine.h"
#include "tunnel/share.h"
#include "world/restore.h"

typedef enum {
    PH_START_NOTHING,
    PH_START_COMMAND, /* the user's own */
    PH_START_RECIPE,
    PH_START_BY_PLAYER, /* who opens the save to LAN */
} ph_game_start;

/* What the player has said about hosting, and what follows from it. Each text may be NULL. */
typedef struct {
    ph_game_start start;
    const char *folder; /* that is stored and restored */
    const char *save;   /* that a recipe's game is given: that, or a part of it */
    bool is_users_own;  /* and not a place of Porthole's choosing */
    ph_texts excludes;  /* not its own */
    ph_restore_fn *restore;
    const ph_recipe *recipe; /* whose way of saving the game has, or NULL */
    const char *run, *run_in, *stop_with, *before_snapshot, *after_snapshot;
    uint64_t every_ms;
    bool every_is_default; /* so that snapshots may come sooner */
    bool can_ask;          /* somebody would answer a question about their save */
    bool terminal;         /* these two as in ph_game_process_config */
    int output_fd;
} ph_hosting_options;

static inline bool ph_hosting_starts_game(const ph_hosting_options *options) {
    return options->start == PH_START_COMMAND || options->start == PH_START_RECIPE;
}

/* What the pointers lead to must outlive it. No callback comes from within a call. */
typedef struct {
    ph_machine *machine;
    const ph_hosting_options *options;
    const ph_keypair *keypair;
    const ph_events *events;
    const ph_shares *shares;                /* where the game listens; read at each use */
    uint32_t (*count_users)(void *context); /* in the room, with ours */
    /* The game is ending: tell the machine who has been in it since the last look. */
    void (*look)(void *context);
    /* A version has been stored. Before the machine hears of it. */
    void (*stored)(void *context, const ph_head *head);
    /* The machine has been answered. */
    void (*answered)(void *context);
    void *context;
} ph_host_config;
