/* Whether a game has a save open. Blocks. */
#pragma once

#include "world/scan.h"

/* PH_ERR_REFUSED, with the cause "game_running", while one has. *empty: the save is missing, or holds nothing that a
 * version would. */
int ph_save_inspect(const ph_scan_rules *rules, bool *empty, ph_error *error);
/* The same test for the save at a path. It reads no file's content. */
bool ph_save_folder_in_use(const char *path);
