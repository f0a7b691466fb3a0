/* The user's one Ed25519 key, on disk. */
#pragma once

#include "base/error.h"
#include "base/keys.h"

/* Makes the key on first use. A damaged file is PH_ERR_DAMAGED, and is never replaced. */
int ph_identity_load(ph_keypair *pair, ph_error *error);
