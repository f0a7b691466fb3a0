/* What a recipe's game writes when it is told to save. `path` is as for ph_launch_prepare. These calls block. */
#pragma once

#include "games/recipe.h"

#include <stdatomic.h>

/* A number that changes while the game writes its save. */
uint64_t ph_saving_stamp(const ph_recipe *recipe, const char *path);
/* Waits until the stamp has changed from `before` and then rests, or until it seems that the game had nothing to write.
 */
int ph_saving_await(const ph_recipe *recipe, const char *path, uint64_t before, const atomic_bool *game_is_gone,
                    ph_error *error);

/* Some games cannot save to the file that they loaded. This puts the latest that one wrote (`saves_into`) in that
 * file's place, all at once. PH_ERR_BUSY if the game is writing it. */
int ph_saving_collect(const ph_recipe *recipe, const char *path, ph_error *error);
/* The same for what it wrote after Porthole was killed, unless the file has changed since. */
int ph_saving_recover(const ph_recipe *recipe, const char *path, ph_error *error);
/* Drops what it wrote. */
void ph_saving_discard(const ph_recipe *recipe, const char *path);
