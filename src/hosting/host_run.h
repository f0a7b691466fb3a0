/* Carries out what the hosting machine asks of the save folder and the game, and answers it. */
#pragma once

#include "hosting/game_process.h"
#include "hosting/machine.h"
#include "tunnel/share.h"

typedef struct ph_host_run ph_host_run;

/* What the player has said about hosting. Each text may be NULL. */
typedef struct {
    const char *folder, *run, *stop_with, *before_snapshot, *after_snapshot;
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
