#include "path/member_relay.h"

enum { URGENT_BYTES = 600 }; /* games' packets are mostly smaller, and downloads' are all larger */

typedef struct {
    uint8_t tag[PH_PACKET_TAG_BYTES];
    ph_attachment *to;
} pair;

ph_member_relay ph_member_relay_make(void) {
    return (ph_member_relay){.members = PH_MAP(ph_attachment, short_id), .pairs = PH_MAP(pair, tag)};
}

void ph_member_relay_free(ph_member_relay *relay) {
    ph_map_free(&relay->members);
    ph_map_free_all(&relay->pairs);
}

static void add_pair(ph_member_relay *relay, const ph_attachment *from, ph_attachment *to, const uint8_t *probe_key) {
    pair made = {.to = to};
    memcpy(made.tag, ph_direction_of(probe_key, &from->peer, &to->peer).tag, sizeof made.tag);
    if (!ph_map_get(&relay->pairs, made.tag))
        ph_map_add(&relay->pairs, ph_memdup(&made, sizeof made));
}

void ph_member_relay_add(ph_member_relay *relay, ph_attachment *member, const uint8_t probe_key[32]) {
    if (ph_map_get(&relay->members, &member->short_id))
        return;
    ph_attachment *other;
    for (size_t cursor = 0; (other = ph_map_next(&relay->members, &cursor));) {
        add_pair(relay, member, other, probe_key);
        add_pair(relay, other, member, probe_key);
    }
    ph_map_add(&relay->members, member);
}

void ph_member_relay_remove(ph_member_relay *relay, ph_attachment *member, const uint8_t probe_key[32]) {
    if (ph_map_get(&relay->members, &member->short_id) != member)
        return;
    ph_map_remove(&relay->members, &member->short_id);
    const ph_attachment *other;
    for (size_t cursor = 0; (other = ph_map_next(&relay->members, &cursor));) {
        free(ph_map_remove(&relay->pairs, ph_direction_of(probe_key, &member->peer, &other->peer).tag));
        free(ph_map_remove(&relay->pairs, ph_direction_of(probe_key, &other->peer, &member->peer).tag));
    }
}

static double longest_queue_ms(const ph_member_relay *relay) {
    double longest = 0;
    const ph_attachment *member;
    for (size_t cursor = 0; (member = ph_map_next(&relay->members, &cursor));)
        longest = PH_MAX(longest, member->queue_ms);
    return longest;
}

void ph_member_relay_pass(ph_member_relay *relay, ph_bytes packet, uint64_t now_ms) {
    const pair *found = packet.len <= PH_PACKET_MAX_BYTES ? ph_map_get(&relay->pairs, ph_packet_tag(packet)) : NULL;
    if (!found)
        return;
    if (now_ms - relay->budget.reviewed_ms >= PH_RELAY_REVIEW_MS)
        ph_relay_budget_review(&relay->budget, longest_queue_ms(relay), now_ms);
    if (ph_relay_budget_take(&relay->budget, packet.len, packet.len <= URGENT_BYTES || ph_packet_is_ping(packet),
                             now_ms))
        found->to->carry(found->to, packet);
}
