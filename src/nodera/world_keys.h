/* The key of each world that this user administers, in a file of Nodera's format. */
#pragma once

#include "base/error.h"
#include "world/hash.h"

/* Ours, or else a Nodera worker's. PH_ERR_NOT_FOUND unless `create` is set; a damaged file is never replaced. */
int ph_world_key_load(const ph_hash *id, bool create, ph_keypair *pair, ph_error *error);
