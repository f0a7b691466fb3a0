/* Carries out what the hosting machine asks of the save folder and the store, and answers it. */
#pragma once

#include "hosting/game_process.h"
#include "hosting/host_config.h"

typedef struct ph_host_folder ph_host_folder;

/* Where a world goes for which nobody has named a place. The caller frees it. */
char *ph_host_folder_default_path(const ph_world *world);

ph_host_folder *ph_host_folder_new(uv_loop_t *loop, const ph_host_config *config, const ph_world *world);
/* Once the machine is done. NULL is fine. */
void ph_host_folder_close(ph_host_folder *folder);
const char *ph_host_folder_path(const ph_host_folder *folder);
/* Held from preparing until releasing. A game keeps it for as long as it lives, even if this process is killed. */
const ph_named_lock *ph_host_folder_lock(const ph_host_folder *folder);

/* One for each of the machine's actions. `is_served`: a game that is not ours listens at the shared port. */
void ph_host_folder_prepare(ph_host_folder *folder, const ph_hash *version, bool is_served);
void ph_host_folder_release(ph_host_folder *folder);
void ph_host_folder_cancel(ph_host_folder *folder);
/* `game` is ours, or NULL. */
void ph_host_folder_save(ph_host_folder *folder, const ph_save_order *order, ph_game_process *game);
void ph_host_folder_note_sitting(ph_host_folder *folder, const ph_open_sitting *sitting);
void ph_host_folder_choose(ph_host_folder *folder, const ph_hash *version);
/* The game that a snapshot under way was given has ended. */
void ph_host_folder_lose_game(ph_host_folder *folder);
