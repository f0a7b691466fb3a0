/* How the library lasts: a record in the store for each volume, and a file for each world key. */
#pragma once

#include "nodera/registry.h"

void ph_ledger_encode(ph_buf *out, const ph_volume *volume);
/* These two block. Reading also takes in the rows and decrees of a Nodera worker that are not known yet. */
int ph_ledger_write(ph_store *store, const ph_hash *id, ph_bytes record, ph_error *error);
int ph_ledger_read(ph_station *station, ph_store *store, ph_error *error);

/* Ours, or else Nodera's. PH_ERR_NOT_FOUND unless `create` is set; a damaged file is never replaced. */
int ph_world_key_load(const ph_hash *id, bool create, ph_keypair *pair, ph_error *error);
