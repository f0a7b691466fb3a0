/* Takes a save folder's snapshots in the background, between the player's own commands for before and after. */
#pragma once

#include "base/event.h"
#include "hosting/game_process.h"
#include "world/snapshot.h"

typedef struct ph_saver ph_saver;

/* What the pointers lead to must outlive it. */
typedef struct {
    const char *folder;
    const char *before, *after; /* shell commands, or NULL */
    const ph_keypair *keypair;
    const ph_events *events; /* gets `snapshot`, progress, and a notice for each new kind of failure */
    /* From the loop; `snapshot` is NULL after a failure. It may close the saver. */
    void (*done)(void *context, const ph_snapshot *snapshot);
    void *context;
} ph_saver_config;

ph_saver *ph_saver_new(uv_loop_t *loop, const ph_saver_config *config);
/* The command for after still runs, if that for before has. NULL is fine. */
void ph_saver_close(ph_saver *saver);
bool ph_saver_is_busy(const ph_saver *saver);

typedef struct {
    const ph_hosting *hosting; /* these two as in ph_snapshot_options */
    bool even_if_unchanged;
    bool is_live;        /* a game may be using the folder, so the commands are run */
    const ph_game *game; /* ours, or NULL */
} ph_saver_order;

/* Not while it is busy. */
void ph_saver_take(ph_saver *saver, const ph_saver_order *order);
