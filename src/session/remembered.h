/* How each world was last hosted or joined here. These calls block; see world/store.h.
 *
 * A record is a JSON object with the user's choices as session/plan.h lists them, and `format`, `used_ms`, and what
 * they came to: `folder`, `recipe` and `invite`. */
#pragma once

#include "world/store.h"

#include <jansson.h>

#define PH_REMEMBERED_KIND "remembered"

/* A new object, which is empty where nothing is remembered. NULL with PH_ERR_TOO_NEW in *error for a later format. */
json_t *ph_remembered_get(ph_store *store, const ph_hash *world, ph_error *error);
int ph_remembered_put(ph_store *store, const ph_hash *world, const json_t *record, ph_error *error);

/* For lists: {folder, invite, game, can_host, used_ms}, each null where it is not known. */
json_t *ph_remembered_describe(ph_store *store, const ph_hash *world);
