/* Writes the newest whole version of a public world out of the store. */
#pragma once

#include "nodera/registry.h"

typedef struct {
    ph_hash world;
    const char *lane, *path;
    bool unpack;       /* into a new or empty folder; else as one file, which is replaced at one instant */
    ph_bytes password; /* for unpacking an encrypted one */
} ph_export;

/* Gives {bytes, version, hash, sealed}; PH_ERR_NO_SUCH_VERSION if none is whole. */
void ph_export_start(ph_nodera_node *nodera, const ph_export *export, ph_outcome outcome);
