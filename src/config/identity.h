/* The user's one Ed25519 key, on disk. */
#pragma once

#include "base/error.h"
#include "base/keys.h"

/* Makes the key on first use. A damaged file is PH_ERR_DAMAGED, and is never replaced. */
int ph_identity_load(ph_keypair *pair, ph_error *error);
/* The same, but PH_ERR_NOT_FOUND if there is none yet. */
int ph_identity_read(ph_keypair *pair, ph_error *error);
/* Makes this the user's key. A file that was there is kept under another name, which `kept` gets; else that is empty.
 */
int ph_identity_install(const ph_keypair *pair, char *kept, size_t kept_bytes, ph_error *error);
