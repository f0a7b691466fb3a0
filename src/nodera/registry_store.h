/* The registry in the store: a record for each public world, beside its manifests. Blocks; see world/store.h. */
#pragma once

#include "nodera/registry.h"

#include <uv.h>

/* These two do no I/O. Decoding fills in a world that has only its id, and is false for a later release's record. */
void ph_registry_record_encode(ph_buf *out, const ph_public_world *world);
bool ph_registry_record_decode(ph_public_world *world, ph_bytes record, uint64_t unix_ms);

int ph_registry_store_write(ph_store *store, const ph_hash *id, ph_bytes record, ph_error *error);
/* Adds every world, with its holdings. */
int ph_registry_store_read(ph_store *store, ph_registry *registry, ph_error *error);
/* Replaces *holdings. */
int ph_holdings_read(ph_store *store, const ph_hash *world, ph_holdings *holdings, ph_error *error);

/* Notes a manifest, and how much of it is in the store. */
int ph_registry_store_note(ph_store *store, const ph_hash *world, ph_bytes encoded, ph_held held, ph_error *error);
/* Notes that all of a manifest's pieces are in the store, and drops the versions that it makes too old. */
int ph_registry_store_keep(ph_store *store, const ph_hash *world, ph_bytes encoded, ph_progress *progress,
                           ph_error *error);
/* The same, after copying the pieces from `file`. PH_ERR_DAMAGED if that is not what the manifest describes. */
int ph_registry_store_add(ph_store *store, const ph_hash *world, ph_bytes encoded, uv_file file, ph_progress *progress,
                          ph_error *error);
