/* Tells the player, in a recipe's words, where to point their own game. */
#pragma once

#include "session/plan.h"

/* All zero to begin with. */
typedef struct {
    char game[PH_GAME_NAME_BYTES]; /* as the host names it */
    ph_addr address, told;
} ph_connect_hint;

/* A wildcard `address` is a game on this machine. */
void ph_connect_hint_set(ph_connect_hint *hint, const char *game, const ph_addr *address);
/* Once for each address, as soon as the recipe is known. `plan` may be NULL. */
void ph_connect_hint_tell(ph_connect_hint *hint, const ph_plan *plan, const ph_events *events);
