/* Reading a folder that is being written to, until what was read is a state that it was in. Blocks; needs a pin. */
#pragma once

#include "world/packs.h"
#include "world/scan.h"
#include "world/snapshot.h"

/* Brings *tree, which may be empty or out of date, to such a state, with every file's pieces given to `writer`, unless
 * that is NULL. */
int ph_capture(ph_store *store, ph_tree *tree, ph_pack_writer *writer, const ph_scan_rules *rules,
               const ph_snapshot_options *options, uint64_t *paused_ms, ph_error *error);
