/* The worlds that their owners have deleted. */
#pragma once

#include "server/service/peer_table.h"
#include "wire/objects.h"

typedef struct {
    ph_map by_world;
    ph_peer_table *peers;
} ph_tombstones;

ph_tombstones ph_tombstones_make(ph_peer_table *peers);
void ph_tombstones_free(ph_tombstones *tombstones);
void ph_tombstones_restore(ph_tombstones *tombstones, ph_bytes notice, uint64_t now_ms);
void ph_tombstones_prune(ph_tombstones *tombstones, uint64_t now_ms);

/* The canonical Deletion of a deleted world, or nothing. */
ph_bytes ph_tombstones_notice(const ph_tombstones *tombstones, ph_bytes world);
/* Carries out a record whose signatures hold. False if it is not from the key that hosts the world here, or that
 * deleted it. One for a world that is unknown here is taken, and changes nothing. */
bool ph_tombstones_apply(ph_tombstones *tombstones, ph_deletion_kind which, const ph_deletion_record *record,
                         ph_bytes notice, uint64_t now_ms);
