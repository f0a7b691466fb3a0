/* Keeping "whole" true without reading everything again: the store remembers each pack's size and time from when it was
 * last known to be sound, and reads those that differ. Blocks; see world/store.h. */
#pragma once

#include "world/packs.h"

/* Reads the packs that have changed or gone, and one that has not been read for a week, and condemns what is bad.
 * Where there are none it costs a listing. */
int ph_store_audit(ph_store *store, ph_progress *progress, ph_error *error);
