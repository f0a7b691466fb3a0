/* Who owns a public world, and the owner's word on it. The first claim that is seen pins the owner, and only that
 * owner's grants, seals, tombstones and revivals count or are passed on. */
#pragma once

#include "nodera/registry.h"

/* Its context is the Nodera node. */
extern const ph_mesh_observer ph_world_owner_observer;

/* False if it has an owner already, or the claim does not hold. */
bool ph_public_world_pin(ph_public_world *public_world, ph_bytes claim);
/* The result points into the public world. */
bool ph_public_world_owner(const ph_public_world *public_world, ph_ownership *claim);
bool ph_public_world_is_ours(const ph_nodera_node *nodera, const ph_public_world *public_world);

/* Makes the world's key if need be, and with it our claim, which replaces any stranger's. Gives the world a row. */
int ph_world_owner_claim(ph_nodera_node *nodera, const ph_hash *id, int64_t created_at, ph_error *error);
/* Signs a tombstone or a revival and acts on it. *told is how many peers got it. */
int ph_world_owner_decree(ph_nodera_node *nodera, const ph_hash *id, ph_deletion_kind which, ph_bytes reason,
                          size_t *told, ph_error *error);
/* Both act on it and pass it on, if it counts. `from` may be NULL. */
bool ph_world_owner_take_deletion_record(ph_nodera_node *nodera, ph_deletion_kind which, ph_bytes bytes,
                                         const ph_peer *from);
void ph_world_owner_take_grant(ph_nodera_node *nodera, const ph_hash *id, ph_bytes grant, const ph_peer *from);
/* Sends a peer all that is held about the world. */
void ph_world_owner_show(const ph_public_world *public_world, ph_peer *peer);

#define PH_SEAL_BYTES (PH_HASH_BYTES + PH_SIGNATURE_BYTES)
/* `seal` begins with a manifest's hash, and ends with the world key's signature. */
void ph_seal_sign(uint8_t seal[PH_SEAL_BYTES], const ph_hash *world, ph_bytes manifest, const ph_keypair *world_key);
bool ph_seal_holds(const uint8_t seal[PH_SEAL_BYTES], const ph_public_world *public_world);
