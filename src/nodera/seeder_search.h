/* Finds the peers of a public world, connects to them, and hears which versions of one lane they offer. */
#pragma once

#include "nodera/node.h"

typedef struct ph_seeder_search ph_seeder_search;

/* It lasts for the call. */
typedef struct {
    const ph_peer *from;
    ph_bytes encoded;
    const ph_manifest *manifest;
    const uint8_t *seal; /* PH_SEAL_BYTES, where the pinned owner has sealed it; else NULL */
    bool is_listed;      /* a tracker names its root */
} ph_offer;

/* Each comes from the loop. Only `tick` may close the search. */
typedef struct {
    void (*offered)(void *context, const ph_offer *offer);
    /* Ten times a second, and after each answer. */
    void (*tick)(void *context);
} ph_seeder_search_callbacks;

ph_seeder_search *ph_seeder_search_new(ph_nodera_node *node, const ph_hash *world, const char *lane,
                                       const ph_seeder_search_callbacks *callbacks, void *context);
/* NULL is fine. */
void ph_seeder_search_close(ph_seeder_search *search);

/* Whether the trackers, or a peer that is connected or being dialled, have yet to answer. */
bool ph_seeder_search_is_waiting(const ph_seeder_search *search);
/* Whether the offers that have come should do: everyone has answered, or the others have had time to. */
bool ph_seeder_search_has_heard_enough(const ph_seeder_search *search);
/* How many peers the services have named, and the world's name there. */
size_t ph_seeder_search_count(const ph_seeder_search *search);
const char *ph_seeder_search_name(const ph_seeder_search *search);

/* Asks for no more offers, and makes every seeder a source of `download`, also those that connect later. Give NULL
 * before that download is gone. */
void ph_seeder_search_supply(ph_seeder_search *search, ph_download *download);
