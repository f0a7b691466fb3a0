/* Taking a user's key, codes and remembered worlds to another computer. Versions stay behind: they come from the save
 * and from friends. These calls block; see world/store.h. */
#pragma once

#include "world/store.h"

typedef struct {
    uint8_t key[PH_KEY_BYTES];
    size_t worlds;
    char old_key_path[1024]; /* where an import has kept the other key that was here; or empty */
} ph_identity_transfer;

int ph_identity_export(ph_store *store, const char *path, const char *passphrase, ph_identity_transfer *done,
                       ph_error *error);
/* What is here already stays, but for the key and the invites that only that key had made. PH_ERR_REFUSED, without
 * `replace`, if that key owns a world here. */
int ph_identity_import(ph_store *store, const char *path, const char *passphrase, bool replace,
                       ph_identity_transfer *done, ph_error *error);
