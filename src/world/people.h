/* The people who have been in a world's room, and what its owner allows each. These calls block; see world/store.h. */
#pragma once

#include "base/event.h"
#include "world/grants.h"

#define PH_PERSON_NAME_BYTES 64
/* Past this many, the one who was noted longest ago is forgotten. Grants stay. */
#define PH_MAX_PEOPLE 1024

int ph_people_note(ph_store *store, const ph_hash *world, const uint8_t key[PH_KEY_BYTES], const char *name,
                   ph_error *error);
/* Appends the name that was last noted for the key. PH_ERR_NOT_FOUND if there is none. */
int ph_people_name(ph_store *store, const ph_hash *world, const uint8_t key[PH_KEY_BYTES], ph_buf *name);
/* A `person` event for each. */
int ph_people_list(ph_store *store, const ph_world *world, const ph_events *events, ph_error *error);
/* Signs and stores a grant. `who` is a name, a key or node id or a unique start of one, or "everyone". */
int ph_people_grant(ph_store *store, const ph_world *world, const ph_keypair *owner, const char *who, uint8_t role,
                    const ph_events *events, ph_error *error);
