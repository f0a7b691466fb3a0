#include "hosting/status.h"

bool ph_tip_equal(const ph_tip *a, const ph_tip *b) {
    return memcmp(a->id, b->id, sizeof a->id) == 0;
}

int ph_tip_compare(const ph_tip *a, const ph_tip *b) {
    if (ph_tip_equal(a, b))
        return 0;
    int by_rank = ph_rank_compare(&a->rank, &b->rank);
    if (by_rank)
        return by_rank;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return memcmp(a->id, b->id, sizeof a->id);
}

ph_hash ph_tip_id(const ph_tip *tip) {
    return ph_hash_from((ph_bytes){tip->id, PH_HASH_BYTES});
}

ph_rank ph_status_rank(const ph_status *host) {
    return (ph_rank){host->line.rank.played_s + host->unsaved_s, host->line.rank.changed};
}

bool ph_status_is_saving(const ph_status *host) {
    return host->saves_begun != host->saves_done;
}

bool ph_member_is_heard(const ph_member_view *member) {
    return member->silent_ms < PH_QUIET_MS;
}

bool ph_member_is_gone(const ph_member_view *member) {
    return (member->seen == PH_SEEN_CLOSED && !ph_member_is_heard(member)) ||
           (member->seen == PH_SEEN_SILENT && member->silent_ms >= PH_LOST_MS);
}

const ph_member_view *ph_room_view_find(const ph_room_view *room, const ph_node_id *id) {
    PH_EACH_MEMBER (member, room)
        if (ph_node_id_equal(&member->id, id))
            return member;
    return NULL;
}

bool ph_same_user(const ph_node_id *a, const ph_node_id *b) {
    return memcmp(a->bytes, b->bytes, PH_NODE_ID_BYTES - 1) == 0;
}

const char *ph_phase_name(ph_phase phase) {
    static const char *const names[] = {"guest",         "catching_up", "preparing",    "starting", "serving",
                                        "stopping_game", "saving",      "handing_over", "done"};
    return names[phase];
}
