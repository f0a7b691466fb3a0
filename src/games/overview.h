/* What this machine has of each game, for people to choose from. Blocks. */
#pragma once

#include <jansson.h>

/* The fields of each `game` event: [{name, title, installed, tried, ports, connect, program, install, fault,
 * saves: [{name, title, path, modified_ms, picture, open}]}], the latest save first. `picture` is a path, or null. */
json_t *ph_games_describe(void);
