/* Every 30 s: meets the peers of each announced world, and runs its retention countdown. */
#pragma once

#include "nodera/node.h"

/* How long a part of a world is kept once nobody has the whole. */
#define PH_RETENTION_MS (24 * 3600000ULL)

typedef struct ph_peer_refresh ph_peer_refresh;

ph_peer_refresh *ph_peer_refresh_new(ph_nodera_node *node);
/* NULL is fine in both. */
void ph_peer_refresh_close(ph_peer_refresh *refresh);
void ph_peer_refresh_hurry(ph_peer_refresh *refresh);
/* Notes who holds a world, from any lookup. */
void ph_peer_refresh_note(ph_nodera_node *node, const ph_found_world *found);
/* The deadline that follows from the last one; 0 while someone has the whole. The earliest that anyone proposes wins,
 * but no stranger's can come sooner than in an hour. */
uint64_t ph_retention_next(uint64_t deadline, bool is_seeded, uint64_t proposed, uint64_t now);
