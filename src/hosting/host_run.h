/* One turn at hosting: brings the save folder up to date, runs the game, takes snapshots, and ends with a last one. */
#pragma once

#include "base/event.h"
#include "tunnel/share.h"
#include "world/head.h"

#include <uv.h>

typedef struct ph_host_run ph_host_run;

/* What the player has said about hosting. Each text may be NULL. */
typedef struct {
    const char *folder, *run, *stop_with, *before_snapshot, *after_snapshot;
    uint64_t every_ms;
    bool terminal; /* as in ph_game_process_config */
    int output_fd;
} ph_hosting_options;

/* What the pointers lead to must outlive it. No callback comes from within a ph_host_run_* function. */
typedef struct {
    const ph_hosting_options *options;
    const ph_keypair *keypair;
    const ph_events *events;
    ph_shares shares;
    ph_hash version; /* that the folder should hold, or go on from; none for the folder as it is */
    /* The game is up. */
    void (*serving)(void *context);
    /* Fills in a snapshot's epoch and headcount. True asks for a version even if nothing has changed since `base`,
     * whose number is 0 where there is none. Both of these are needed only with a folder. */
    bool (*describe)(void *context, const ph_head *base, ph_head_details *hosting);
    void (*saved)(void *context, const ph_head *head);
    /* Once, and the host run is then freed. `error` is NULL if it was stopped, or the game ended well. */
    void (*ended)(void *context, const ph_error *error);
    void *context;
} ph_host_run_config;

ph_host_run *ph_host_run_start(uv_loop_t *loop, const ph_host_run_config *config);
/* Stops the game so that it saves, and takes the last snapshot. With `hurry` the game is killed. */
void ph_host_run_stop(ph_host_run *run, bool hurry);
/* The version that the folder goes on from, once the game is up; else NULL. */
const ph_head *ph_host_run_base(const ph_host_run *run);
/* Takes a snapshot now, unless the last was a moment ago. */
void ph_host_run_save_soon(ph_host_run *run);
