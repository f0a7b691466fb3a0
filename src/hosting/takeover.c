#include "hosting/takeover.h"

#include "base/log.h"
#include "mesh/election.h"

static bool is_believed(const ph_takeover *takeover, const ph_member_view *member) {
    return member->has_status && member->status.term <= takeover->highest_term + PH_TAKEOVER_MAX_TERM_GAP;
}

static bool claims(const ph_takeover *takeover, const ph_member_view *member) {
    return is_believed(takeover, member) && member->may_host && member->status.claim != PH_CLAIM_NONE;
}

/* Positive if `a` keeps hosting when the two meet. Every member gets the same answer, and *why is its reason. */
static int compare_claims(const ph_node_id *a_id, const ph_status *a, const ph_node_id *b_id, const ph_status *b,
                          const char **why) {
    bool by_play = a->knows_play && b->knows_play;
    ph_rank a_rank = ph_status_rank(a), b_rank = ph_status_rank(b);
    *why = "its game runs already";
    if (a->claim != b->claim)
        return a->claim > b->claim ? 1 : -1;
    *why = "only its game has players in it";
    if (by_play && a->has_players != b->has_players)
        return a->has_players ? 1 : -1;
    *why = "its line has more play, or has changed more";
    if (by_play && a->claim == PH_CLAIM_HOST && ph_rank_compare(&a_rank, &b_rank))
        return ph_rank_compare(&a_rank, &b_rank);
    *why = "it was elected later";
    if (a->term != b->term)
        return a->term > b->term ? 1 : -1;
    *why = "its game was up first"; /* a host who comes back may start before it has found the one who took over */
    if (by_play && a->sitting != b->sitting)
        return a->sitting < b->sitting ? 1 : -1;
    *why = "the lot fell on it";
    return ph_election_beats(&(ph_contender){.id = *a_id}, &(ph_contender){.id = *b_id}, a->term) ? 1 : -1;
}

static const ph_member_view *best_claimant(const ph_takeover *takeover, const ph_room_view *room) {
    const ph_member_view *best = NULL;
    const char *why;
    PH_EACH_MEMBER (member, room)
        if (claims(takeover, member) && ph_member_is_heard(member) &&
            (!best || compare_claims(&member->id, &member->status, &best->id, &best->status, &why) > 0))
            best = member;
    return best;
}

static void learn(ph_takeover *takeover, const ph_room_view *room, const ph_status *own, uint64_t now_ms) {
    if (room->online && takeover->network == PH_OFFLINE)
        takeover->back_online_ms = now_ms;
    if (room->online || takeover->network == PH_ONLINE)
        takeover->network = room->online ? PH_ONLINE : PH_OFFLINE;

    takeover->newest = own->tip;
    /* The first release keeps its terms above the play in its versions, and must stay believed. */
    uint64_t highest = PH_MAX(takeover->highest_term, own->tip.rank.played_s);
    PH_EACH_MEMBER (member, room) {
        if (member->has_status)
            highest = PH_MAX(highest, member->status.tip.rank.played_s);
        if (!is_believed(takeover, member))
            continue;
        highest = PH_MAX(highest, member->status.term);
        if (!ph_member_is_gone(member) && member->silent_ms < PH_LOST_MS &&
            ph_tip_compare(&member->status.tip, &takeover->newest) > 0)
            takeover->newest = member->status.tip;
    }
    takeover->highest_term = highest;
}

static void add_voter(ph_takeover *takeover, const ph_node_id *id) {
    for (size_t i = 0; i < takeover->voter_count; i++)
        if (ph_same_user(&takeover->voters[i], id))
            return;
    if (takeover->voter_count < PH_COUNT(takeover->voters))
        takeover->voters[takeover->voter_count++] = *id;
}

static void follow(ph_takeover *takeover, const ph_room_view *room, const ph_member_view *host, uint64_t now_ms) {
    if (takeover->host_state != PH_HOST_KNOWN || !ph_node_id_equal(&takeover->host, &host->id))
        ph_log("election: following %s, who claims term %llu", host->name, (unsigned long long)host->status.term);
    takeover->is_standing = false;
    takeover->hearing = PH_HEARING_WELL;
    takeover->host_state = PH_HOST_KNOWN;
    takeover->host = host->id;
    takeover->heir = host->status.heir;
    takeover->host_heard_ms = now_ms - host->silent_ms;
    takeover->voter_count = 0;
    add_voter(takeover, &takeover->id);
    PH_EACH_MEMBER (member, room)
        if (member != host && !ph_member_is_gone(member))
            add_voter(takeover, &member->id);
}

const ph_member_view *ph_takeover_host(const ph_takeover *takeover, const ph_room_view *room) {
    return takeover->host_state == PH_HOST_KNOWN ? ph_room_view_find(room, &takeover->host) : NULL;
}

/* The host is not heard now: decides between waiting for it and giving it up. */
static void miss_host(ph_takeover *takeover, const ph_room_view *room, uint64_t now_ms) {
    const ph_member_view *host = ph_takeover_host(takeover, room);
    if (host && host->has_status && !claims(takeover, host)) {
        ph_log("election: %s no longer claims to host, or no longer may", host->name);
        takeover->host_state = PH_HOST_RESIGNED;
    } else if (host && ph_member_is_gone(host)) {
        ph_log("election: %s is gone: silent for %llu ms, and %s", host->name, (unsigned long long)host->silent_ms,
               host->seen == PH_SEEN_CLOSED ? "its connection to the server closed" : "our own network works");
        takeover->host_state = PH_HOST_NONE;
    }
    bool lost = takeover->host_state != PH_HOST_KNOWN || now_ms - takeover->host_heard_ms >= PH_LOST_MS;
    takeover->hearing = lost ? PH_HEARING_LOST : PH_HEARING_QUIET;
}

static bool majority_lost_the_host(const ph_takeover *takeover, const ph_room_view *room) {
    size_t votes = 0;
    bool reaches_somebody = false;
    for (const ph_node_id *voter = takeover->voters; voter < takeover->voters + takeover->voter_count; voter++) {
        bool agrees = false;
        PH_EACH_MEMBER (member, room)
            agrees |= ph_same_user(voter, &member->id) && ph_member_is_heard(member) && member->has_status &&
                      member->status.hearing == PH_HEARING_LOST;
        bool is_us = ph_same_user(voter, &takeover->id);
        votes += agrees || is_us;
        reaches_somebody |= agrees && !is_us; /* our own daemon shares our network's fate */
    }
    return reaches_somebody && 2 * votes > takeover->voter_count;
}

/* Whether we know of everybody who might be hosting, or hold a newer version. */
static bool sees_everybody(const ph_room_view *room) {
    size_t linked = 0;
    PH_EACH_MEMBER (member, room) {
        if (!ph_member_is_gone(member) && !(member->has_status && ph_member_is_heard(member)) &&
            member->silent_ms < PH_LOST_MS)
            return false;
        linked += member->seen == PH_SEEN_HERE;
    }
    return !room->online || linked >= room->expected;
}

/* Why there is taken to be no host; NULL while there may be one. */
static const char *why_vacant(const ph_takeover *takeover, const ph_room_view *room, uint64_t now_ms) {
    if (takeover->hearing != PH_HEARING_LOST)
        return NULL;
    PH_EACH_MEMBER (member, room) {
        if (ph_member_is_heard(member) && is_believed(takeover, member) && member->status.hearing == PH_HEARING_WELL)
            return NULL;
        if (claims(takeover, member) && !ph_member_is_gone(member) && room->online)
            return NULL;
    }
    if (takeover->host_state == PH_HOST_RESIGNED)
        return "the host resigned";
    /* With no voters no host was ever heard, so there is nobody whom a lone member could be cut off from. */
    if (!room->online && !takeover->voter_count)
        return "nobody was found to be hosting, though we are not online";
    if (!room->online)
        return majority_lost_the_host(takeover, room) ? "most of those who were present have lost the host" : NULL;
    if (takeover->host_state == PH_HOST_NONE)
        return "we are online, and nobody here hosts";
    /* With no link to the host left there is only the list of members to go by, and after an outage, which may have
     * been the server's, the host needs time to get back on it. */
    return !takeover->back_online_ms || now_ms - takeover->back_online_ms >= PH_LOST_MS
               ? "we are online, and the host's link has ended"
               : NULL;
}

static bool can_host(const ph_takeover *takeover, const ph_status *status) {
    return status->offer == PH_OFFER_EAGER || (status->offer == PH_OFFER_STANDBY && takeover->newest.number > 0);
}

bool ph_takeover_is_candidate(const ph_takeover *takeover, const ph_member_view *member) {
    return is_believed(takeover, member) && ph_member_is_heard(member) && member->may_host &&
           can_host(takeover, &member->status);
}

/* The host's choice goes first, and then whoever holds the newest version and so has nothing to fetch. */
static bool comes_before(const ph_takeover *takeover, const ph_node_id *a_id, const ph_status *a,
                         const ph_node_id *b_id, const ph_status *b) {
    if (ph_node_id_equal(a_id, &takeover->heir) || ph_node_id_equal(b_id, &takeover->heir))
        return ph_node_id_equal(a_id, &takeover->heir);
    return ph_election_beats(&(ph_contender){*a_id, ph_tip_equal(&a->tip, &takeover->newest), a->offer},
                             &(ph_contender){*b_id, ph_tip_equal(&b->tip, &takeover->newest), b->offer},
                             takeover->highest_term + 1);
}

const ph_member_view *ph_takeover_best_candidate(const ph_takeover *takeover, const ph_room_view *room) {
    const ph_member_view *best = NULL;
    PH_EACH_MEMBER (member, room)
        if (ph_takeover_is_candidate(takeover, member) &&
            (!best || comes_before(takeover, &member->id, &member->status, &best->id, &best->status)))
            best = member;
    return best;
}

/* Missing members, and a winner that does not step up, are waited for only so long: a banned member stays listed, and
 * the winner may see the room differently. If two then start, their claims sort it out. */
static bool stand(ph_takeover *takeover, const ph_room_view *room, const ph_status *own, uint64_t now_ms) {
    const char *vacant = can_host(takeover, own) ? why_vacant(takeover, room, now_ms) : NULL;
    bool is_new = vacant && !takeover->is_standing;
    takeover->is_standing = vacant != NULL;
    if (!vacant)
        return false;
    if (is_new)
        takeover->standing_since_ms = now_ms;
    const ph_member_view *rival = ph_takeover_best_candidate(takeover, room);
    bool wins = !rival || comes_before(takeover, &takeover->id, own, &rival->id, &rival->status);
    uint64_t patience_ms = !wins ? 2 * PH_LOST_MS : sees_everybody(room) ? 0 : PH_LOST_MS;
    if (now_ms - takeover->standing_since_ms < patience_ms) {
        if (is_new)
            ph_log("election: %s; waiting up to %llu ms for %s", vacant, (unsigned long long)patience_ms,
                   wins ? "members who have not been heard" : rival->name);
        return false;
    }
    ph_log("election: elected for term %llu, since %s, and %s; %zu linked, %zu expected",
           (unsigned long long)takeover->highest_term + 1, vacant,
           !wins         ? "the member before us did not step up"
           : patience_ms ? "some stayed unheard"
                         : "we come first",
           room->count, room->expected);
    takeover->is_standing = false;
    takeover->host_state = PH_HOST_NONE;
    takeover->heir = (ph_node_id){0};
    takeover->highest_term++;
    return true;
}

ph_takeover_verdict ph_takeover_update(ph_takeover *takeover, const ph_room_view *room, const ph_status *own,
                                       uint64_t now_ms) {
    learn(takeover, room, own, now_ms);
    const ph_member_view *best = best_claimant(takeover, room);
    const char *why;
    if (own->claim != PH_CLAIM_NONE) {
        if (!best || compare_claims(&best->id, &best->status, &takeover->id, own, &why) < 0)
            return PH_TAKEOVER_NO_CHANGE;
        if (takeover->host_state != PH_HOST_KNOWN)
            ph_log("election: the claim of %s beats ours, since %s", best->name, why);
        follow(takeover, room, best, now_ms);
        return PH_TAKEOVER_OUTRANKED;
    }
    if (best) {
        follow(takeover, room, best, now_ms);
        return PH_TAKEOVER_NO_CHANGE;
    }
    miss_host(takeover, room, now_ms);
    return stand(takeover, room, own, now_ms) ? PH_TAKEOVER_ELECTED : PH_TAKEOVER_NO_CHANGE;
}

void ph_takeover_goodbye(ph_takeover *takeover, const ph_node_id *id) {
    if (takeover->host_state != PH_HOST_KNOWN || !ph_node_id_equal(id, &takeover->host))
        return;
    ph_log("election: the host said goodbye");
    takeover->host_state = PH_HOST_RESIGNED;
}

void ph_takeover_resign(ph_takeover *takeover, const ph_node_id *heir) {
    if (takeover->host_state == PH_HOST_KNOWN)
        return;
    takeover->host_state = PH_HOST_RESIGNED;
    takeover->heir = *heir;
}
