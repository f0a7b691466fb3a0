/* The public worlds that are kept here, read without a node. Blocks; see world/store.h. */
#pragma once

#include "world/store.h"

#include <jansson.h>

/* As ph_registry_describe. One that was published from a room's world that is kept here has that id as `room_world`. */
int ph_public_worlds_read(ph_store *store, json_t **worlds, ph_error *error);
/* Whether a person who gives `text` means that row: by its name, or by the start of its id. */
bool ph_public_world_is_meant(const json_t *row, const char *text);
