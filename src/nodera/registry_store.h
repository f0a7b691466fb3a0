/* How the library lasts: a record in the store for each public world, and a file for each world key. */
#pragma once

#include "nodera/registry.h"

void ph_registry_store_encode(ph_buf *out, const ph_public_world *public_world);
/* These two block. Reading also takes in the rows and decrees of a Nodera worker that are not known yet. */
int ph_registry_store_write(ph_store *store, const ph_hash *id, ph_bytes record, ph_error *error);
int ph_registry_store_read(ph_nodera_node *nodera, ph_store *store, ph_error *error);

/* Ours, or else Nodera's. PH_ERR_NOT_FOUND unless `create` is set; a damaged file is never replaced. */
int ph_world_key_load(const ph_hash *id, bool create, ph_keypair *pair, ph_error *error);
