/* A host that is leaving waits here until somebody else holds its last version. */
#pragma once

#include "hosting/member_status.h"

/* All zero to begin with. */
typedef struct {
    bool told;
    uint64_t since_ms, moved_ms, fetched_bytes;
} ph_handover;

/* Call it after every change, and every second. True once the wait is over, and the player has been told how it went.
 */
bool ph_handover_poll(ph_handover *handover, const ph_room *room, const ph_member_status *statuses,
                      const ph_local_node *self, const ph_tip *last, bool hurry, const ph_events *events,
                      uint64_t now_ms);
