/* What the store holds, as events with a line for people. Blocks; see world/store.h. */
#pragma once

#include "base/event.h"
#include "world/store.h"

/* A `world` event. */
int ph_list_world(ph_store *store, const ph_world *world, const ph_events *events, ph_error *error);
/* A `version` event for each, newest first. */
int ph_list_versions(ph_store *store, const ph_world *world, const ph_events *events, ph_error *error);
