/* Takes a save folder's snapshots in the background, between the player's own commands for before and after,
 * or a recipe's console lines. */
#pragma once

#include "base/event.h"
#include "games/recipe.h"
#include "hosting/game_process.h"
#include "world/snapshot.h"

typedef struct ph_snapshot_runner ph_snapshot_runner;

/* What the pointers lead to must outlive it. */
typedef struct {
    const char *folder;
    ph_hash world;               /* that the folder must be */
    const char *before, *after;  /* shell commands, or NULL */
    const char *run_in;          /* their folder, or NULL */
    const char *const *excludes; /* as in ph_snapshot_options */
    const ph_recipe *recipe;     /* whose console lines stand in for a missing command, or NULL */
    const char *save;            /* as in games/saving.h */
    const ph_keypair *keypair;
    const ph_events *events; /* gets `snapshot` and progress */
    /* From the loop; with one of the two. It may close the runner. */
    void (*done)(void *context, const ph_snapshot *snapshot, const ph_error *error);
    void *context;
} ph_snapshot_runner_config;

ph_snapshot_runner *ph_snapshot_runner_new(uv_loop_t *loop, const ph_snapshot_runner_config *config);
/* The command for after still runs, if that for before has. NULL is fine. */
void ph_snapshot_runner_close(ph_snapshot_runner *runner);

typedef struct {
    ph_version_facts facts; /* copied. These two as in ph_snapshot_options */
    bool even_if_unchanged;
    bool is_live;          /* a game may be using the folder, so the commands are run */
    bool collects;         /* what the recipe's game has saved elsewhere */
    ph_game_process *game; /* ours, or NULL */
} ph_snapshot_runner_order;

/* One at a time. */
void ph_snapshot_runner_take(ph_snapshot_runner *runner, const ph_snapshot_runner_order *order);
/* The game of the order that is under way has ended. */
void ph_snapshot_runner_lose_game(ph_snapshot_runner *runner);
/* `done` then comes sooner, perhaps with PH_ERR_CANCELLED. */
void ph_snapshot_runner_cancel(ph_snapshot_runner *runner);
