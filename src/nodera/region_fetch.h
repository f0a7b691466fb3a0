/* Writes a region's snapshot to a file, from the store or from the world's peers. */
#pragma once

#include "nodera/node.h"

/* The texts are copied. */
typedef struct {
    ph_hash world;
    const char *lane, *path;
    ph_hash root; /* of its chunk index or of its manifest; none for the newest */
    uint64_t timeout_ms;
} ph_region_request;

/* Gives {bytes, hash}. PH_ERR_NOT_FOUND if nobody has offered it. */
void ph_region_fetch_start(ph_nodera_node *node, const ph_region_request *request, ph_completion completion);
void ph_region_fetches_close(ph_nodera_node *node);
