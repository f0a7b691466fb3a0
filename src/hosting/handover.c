#include "hosting/handover.h"

#include "base/log.h"
#include "world/wording.h"

enum {
    TELL_AFTER_MS = 1000, /* most hand-overs are done before anybody needs to hear of them */
    STALL_MS = 30000,     /* with no byte fetched: longer than a hiccup of either network */
    HEARD_MS = 2000,      /* for an answer that takes one round trip */
};

typedef struct {
    size_t waiting; /* members that may yet come to hold it */
    ph_players holders;
    uint64_t fetched_bytes, fetching_bytes;
} outlook;

/* Among the user's own processes, which share this disk, or among everyone else's. */
static outlook look(const ph_room_view *room, const ph_node_id *id, const ph_tip *last, bool own) {
    outlook o = {0};
    PH_EACH_MEMBER (member, room) {
        const ph_status *status = &member->status;
        if (ph_member_is_gone(member) || own != ph_same_user(&member->id, id))
            continue;
        if (member->has_status && ph_tip_equal(&status->tip, last)) {
            ph_players_add(&o.holders, member->name);
        } else if (!member->has_status || status->copies) {
            o.waiting++;
            o.fetched_bytes += status->fetched_bytes;
            o.fetching_bytes += status->fetching_bytes;
        }
    }
    return o;
}

static bool all_have_heard(const ph_room_view *room) {
    PH_EACH_MEMBER (member, room)
        if (member->status.knows_play && ph_member_is_heard(member) && !member->status.heard_ending)
            return false;
    return true;
}

static void tell_outcome(const outlook *o, bool own_process, const ph_status *own, const ph_events *events) {
    char names[PH_PLAYERS_TEXT_BYTES], label[PH_LABEL_BYTES];
    const char *who = own_process ? "Your daemon, or your other Porthole," : ph_players_text(names, &o->holders, "");
    const char *hold = o->holders.count > 1 && !own_process ? "hold" : "holds";
    ph_hash id = ph_tip_id(&own->tip);
    ph_version_label(label, own->tip.number, &id);
    if (o->holders.count && !own->lack)
        ph_emit_notice(events, "handed_over", "%s %s the newest version, %s.", who, hold, label);
    else if (o->holders.count)
        ph_emit_notice(events, own->lack == PH_LACK_UNSTORED ? "handed_over_older" : "handed_over",
                       "%s %s version %s, which may lack the last of your play.", who, hold, label);
    else if (own->lack != PH_LACK_UNSTORED)
        ph_emit_notice(events, "no_copy",
                       "Nobody else holds the newest version, %s. It is safe on this machine, and friends get it "
                       "when you next host.",
                       label);
}

ph_handover ph_handover_start(uint64_t now_ms) {
    return (ph_handover){.since_ms = now_ms, .moved_ms = now_ms};
}

bool ph_handover_poll(ph_handover *handover, const ph_room_view *room, const ph_node_id *id, const ph_status *own,
                      bool hurry, const ph_events *events, uint64_t now_ms) {
    outlook o = look(room, id, &own->tip, false);
    bool own_process = !o.waiting && !o.holders.count;
    if (own_process)
        o = look(room, id, &own->tip, true);
    if (o.fetched_bytes != handover->fetched_bytes)
        handover->moved_ms = now_ms;
    handover->fetched_bytes = o.fetched_bytes;

    bool has_news = own->lack || own->ending == PH_ENDING_CLOSE || ph_node_id_is_set(&own->heir);
    if (has_news && !all_have_heard(room) && now_ms - handover->since_ms < HEARD_MS)
        return false;
    /* After the end of an evening anybody may be the next to host, with nobody there to fetch from. */
    bool is_enough = !o.waiting || (o.holders.count && own->ending != PH_ENDING_CLOSE);
    if (!own->tip.number || is_enough || hurry || now_ms - handover->moved_ms >= STALL_MS) {
        ph_log("hosting: hand-over ends with %zu holding and %zu not%s", o.holders.count, o.waiting,
               is_enough ? ""
               : hurry   ? ", since the user insists"
                         : ", since nothing moves");
        if (own->tip.number)
            tell_outcome(&o, own_process, own, events);
        return true;
    }
    if (!handover->told && now_ms - handover->since_ms >= TELL_AFTER_MS) {
        handover->told = true;
        ph_emit_notice(events, "handing_over", "Waiting until %s the newest version.",
                       own->ending == PH_ENDING_CLOSE ? "everybody holds" : "a friend holds");
    }
    if (o.fetching_bytes)
        ph_emit_progress(events, "Handing over", PH_MIN(o.fetched_bytes, o.fetching_bytes), o.fetching_bytes);
    return false;
}
