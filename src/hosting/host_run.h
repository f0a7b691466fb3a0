/* Carries out what the hosting machine asks of the game, and answers it. It passes on what is for the folder. */
#pragma once

#include "hosting/host_folder.h"

typedef struct ph_host_run ph_host_run;

ph_host_run *ph_host_run_new(uv_loop_t *loop, const ph_host_config *config);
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
