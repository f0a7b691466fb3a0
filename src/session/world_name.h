/* What a person means by WORLD: a path, a world that is kept here, or a save that a recipe finds. Blocks; see
 * world/store.h. */
#pragma once

#include "games/catalog.h"
#include "world/store.h"

typedef struct {
    char *path;              /* of the save, which the caller frees; NULL for a world that was named as such */
    const ph_recipe *recipe; /* that found the save, or NULL */
    bool is_kept;            /* and `world` says which it is */
    ph_hash world;
} ph_named_world;

/* With `game`, which may be NULL, only that game's saves and worlds count. A guest can mean only a world that is kept.
 * PH_ERR_NO_SUCH_WORLD, or PH_ERR_AMBIGUOUS with the candidates. */
int ph_world_name_resolve(ph_store *store, const ph_game_catalog *catalog, const char *text, const ph_recipe *game,
                          bool hosts, ph_named_world *named, ph_error *error);
