/* Carries out what the hosting machine asks of the save folder and the game, and answers it. */
#pragma once

#include "games/recipe.h"
#include "hosting/game_process.h"
#include "hosting/machine.h"
#include "world/restore.h"

typedef struct ph_host_run ph_host_run;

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

/* What the pointers lead to must outlive it. No callback comes from within a ph_host_run_* function. */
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
} ph_host_run_config;

ph_host_run *ph_host_run_new(uv_loop_t *loop, const ph_host_run_config *config);
/* Once the machine is done. NULL is fine. */
void ph_host_run_close(ph_host_run *run);

/* Where a world goes for which nobody has named a place. The caller frees it. */
char *ph_host_run_own_folder(const ph_world *world);
/* Before any action on the folder. Without a folder in the options, one of Porthole's own is used. */
void ph_host_run_set_world(ph_host_run *run, const ph_world *world);
/* Any action. Those about the room are not its business, but for PH_DO_FOLLOW, which frees the folder. */
void ph_host_run_act(ph_host_run *run, const ph_machine_action *action);

ph_local_players ph_host_run_local_players(ph_host_run *run);
/* Where the save is, or would be; NULL without a world. */
const char *ph_host_run_folder(const ph_host_run *run);
/* The game's last lines, also after it has ended. */
json_t *ph_host_run_output(const ph_host_run *run);
/* False unless a game of ours is running. */
bool ph_host_run_type(ph_host_run *run, const char *line);
