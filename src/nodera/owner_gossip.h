/* What owners sign about their public worlds: made here or heard from peers, acted on, and passed on if it counts. */
#pragma once

#include "nodera/node.h"

/* Makes the world's key if need be, and with it our claim, which replaces any stranger's. Announces the world. */
int ph_owner_claim(ph_nodera_node *node, const ph_hash *id, int64_t created_at, ph_error *error);
/* Both need the world's key, and do nothing where that has been done. *told is how many peers got the tombstone. */
int ph_owner_delete(ph_nodera_node *node, const ph_hash *id, ph_bytes reason, size_t *told, ph_error *error);
int ph_owner_revive(ph_nodera_node *node, const ph_hash *id, ph_error *error);
/* `from` may be NULL in both. */
void ph_owner_take_grant(ph_nodera_node *node, const ph_hash *id, ph_bytes grant, const ph_peer *from);
bool ph_owner_take_deletion(ph_nodera_node *node, ph_deletion_kind kind, ph_bytes bytes, const ph_peer *from);

/* Its context is the node. */
extern const ph_mesh_observer ph_owner_gossip_observer;
/* Sends a peer the claim, the tombstone or revival, and the seal. */
void ph_owner_show(const ph_public_world *world, ph_peer *peer);
