/* Passes packets on between two members who cannot reach each other. They are the pair's ordinary packets, known by
 * their tag, so they stay encrypted from end to end and grow no larger. For path/ alone. */
#pragma once

#include "base/map.h"
#include "path/attachment.h"
#include "path/relay_budget.h"

typedef struct {
    ph_map members; /* attachments, by their short ids */
    ph_map pairs;   /* by tag */
    ph_relay_budget budget;
} ph_member_relay;

ph_member_relay ph_member_relay_make(void);
/* Its members must have been removed. */
void ph_member_relay_free(ph_member_relay *relay);

void ph_member_relay_add(ph_member_relay *relay, ph_attachment *member, const uint8_t probe_key[32]);
/* One that was never added is fine. */
void ph_member_relay_remove(ph_member_relay *relay, ph_attachment *member, const uint8_t probe_key[32]);
/* Drops a packet that is not between two of its members, or is over the budget. */
void ph_member_relay_pass(ph_member_relay *relay, ph_bytes packet, uint64_t now_ms);
