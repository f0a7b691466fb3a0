/* A host that is leaving waits here until somebody else holds its last version. No I/O. */
#pragma once

#include "base/event.h"
#include "hosting/status.h"

typedef struct {
    uint64_t since_ms, moved_ms, fetched_bytes;
    bool told;
} ph_handover;

ph_handover ph_handover_start(uint64_t now_ms);
/* True once the wait is over, and the player has been told how it went. `own` is our status. With `hurry` only a
 * warning for the others is still waited for, and briefly. */
bool ph_handover_poll(ph_handover *handover, const ph_room_view *room, const ph_node_id *id, const ph_status *own,
                      bool hurry, const ph_events *events, uint64_t now_ms);
