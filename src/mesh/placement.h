/* Nodera's placement policy: which peers should keep a copy of a world. No I/O. */
#pragma once

#include "base/keys.h"

#define PH_PLACEMENT_COPIES 22

typedef struct {
    ph_node_id id;
    bool full_archive;
} ph_eligible;

/* Every full archive is placed, and so are the others that score best for this world. */
bool ph_is_placed(const uint8_t world[PH_HASH_BYTES], const ph_eligible *peers, size_t count, const ph_eligible *peer);
