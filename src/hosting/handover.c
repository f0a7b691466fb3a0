#include "hosting/handover.h"

enum { TELL_AFTER_MS = 1000, STALL_MS = 30000 };

typedef struct {
    bool has_taker, is_held;
    char holder[PH_NAME_BYTES];
    uint64_t fetched_bytes, fetching_bytes;
} outlook;

/* Among the user's own processes, which share this disk, or among everyone else's. */
static outlook survey(const ph_room *room, const ph_member_status *statuses, const ph_local_node *self,
                      const ph_tip *last, bool own) {
    outlook o = {0};
    for (const ph_member *member = NULL; (member = ph_room_next(room, member));) {
        ph_member_info info = ph_member_describe(member);
        ph_stance stance;
        ph_standing standing;
        bool is_gone = info.presence == PH_PRESENCE_CLOSED && info.silent_ms >= PH_TAKEOVER_QUIET_MS;
        if (is_gone || own != (memcmp(info.key, self->keypair.public_key, PH_KEY_BYTES) == 0))
            continue;
        if (!ph_member_status_heard(statuses, &info.id, &stance, &standing)) {
            o.has_taker = true; /* it has only just come */
            continue;
        }
        o.has_taker |= standing.copies;
        if (standing.fetched_bytes >= o.fetched_bytes) {
            o.fetched_bytes = standing.fetched_bytes;
            o.fetching_bytes = standing.fetching_bytes;
        }
        if (memcmp(stance.tip.id, last->id, sizeof last->id) == 0) {
            o.is_held = o.has_taker = true;
            memcpy(o.holder, info.name, sizeof o.holder);
        }
    }
    return o;
}

bool ph_handover_poll(ph_handover *handover, const ph_room *room, const ph_member_status *statuses,
                      const ph_local_node *self, const ph_tip *last, bool hurry, const ph_events *events,
                      uint64_t now_ms) {
    outlook o = survey(room, statuses, self, last, false);
    bool own = !o.has_taker;
    if (own)
        o = survey(room, statuses, self, last, true);
    if (!handover->since_ms)
        handover->since_ms = handover->moved_ms = now_ms;
    if (o.fetched_bytes != handover->fetched_bytes)
        handover->moved_ms = now_ms;
    handover->fetched_bytes = o.fetched_bytes;
    unsigned long long number = last->number;
    if (o.is_held) {
        ph_emit_notice(events, "handed_over", "%s holds the newest version, %llu.",
                       own ? "Your daemon, or your other Porthole," : o.holder, number);
        return true;
    }
    if (!o.has_taker || hurry || now_ms - handover->moved_ms >= STALL_MS) {
        ph_emit_notice(events, "no_copy",
                       "Nobody else holds the newest version, %llu. It is safe on this machine, and friends get it "
                       "when you next host.",
                       number);
        return true;
    }
    if (!handover->told && now_ms - handover->since_ms >= TELL_AFTER_MS) {
        handover->told = true;
        ph_emit_notice(events, "handing_over",
                       "Waiting until a friend holds the newest version. Press Ctrl-C again to leave now.");
    }
    if (o.fetching_bytes)
        ph_emit_progress(events, "Handing over", PH_MIN(o.fetched_bytes, o.fetching_bytes), o.fetching_bytes);
    return false;
}
