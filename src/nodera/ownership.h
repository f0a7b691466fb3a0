/* Who owns a public world, and which signed objects therefore count. No I/O.
 *
 * The owner is the author that our copy names, and until there is one, whoever made the first claim that was seen. Each
 * ph_ownership_take_* says whether it has changed the world. */
#pragma once

#include "nodera/registry.h"

bool ph_ownership_take_claim(ph_public_world *world, ph_bytes bytes);
/* Our own claim, which replaces any other. */
void ph_ownership_replace(ph_public_world *world, ph_bytes claim);
/* Drops the owner, and all that was signed by it. */
void ph_ownership_forget(ph_public_world *world);
/* From the copy's nodera-world.dat. Only the first counts. Whatever someone else has signed is dropped. */
bool ph_ownership_take_author(ph_public_world *world, const ph_node_id *author, const uint8_t key[PH_KEY_BYTES]);
/* `record` has been opened. */
bool ph_ownership_take_deletion(ph_public_world *world, ph_deletion_kind kind, const ph_deletion_record *record,
                                uint64_t unix_ms);

static inline bool ph_ownership_is_known(const ph_public_world *world) {
    return world && (world->has_author || world->claim.len);
}

/* Of the tombstone or the revival that is held; INT64_MIN if there is none. */
int64_t ph_ownership_last_issued_at(const ph_public_world *world);
/* Whether it is no tombstone, or one that is too old to be remembered. */
bool ph_tombstone_has_expired(ph_bytes tombstone, uint64_t unix_ms);

/* A manifest's hash, and then the world key's signature. */
#define PH_SEAL_BYTES (PH_HASH_BYTES + PH_SIGNATURE_BYTES)
void ph_seal_sign(uint8_t seal[PH_SEAL_BYTES], const ph_hash *world, ph_bytes manifest, const ph_keypair *world_key);
bool ph_seal_holds(const uint8_t seal[PH_SEAL_BYTES], const ph_public_world *world, ph_bytes manifest);
