/* Every recipe that this machine has: those compiled in, and the user's in the config folder's games/. These calls
 * block. */
#pragma once

#include "games/recipe.h"

/* In the order of their names. */
typedef struct {
    ph_recipe *items;
    size_t count;
} ph_game_catalog;

/* A user's file changes only the keys that it gives. One that cannot be read becomes that recipe's `fault`. */
void ph_game_catalog_load(ph_game_catalog *catalog);
void ph_game_catalog_free(ph_game_catalog *catalog);

/* By its name, an alias or its title, in any letter case. PH_ERR_NOT_FOUND lists the names; PH_ERR_BAD_CONFIG is its
 * fault. */
int ph_game_catalog_find(const ph_game_catalog *catalog, const char *name, const ph_recipe **recipe, ph_error *error);
/* Where the user's file for that game is, or would be. The caller frees it. */
char *ph_game_catalog_user_file(const char *name);
