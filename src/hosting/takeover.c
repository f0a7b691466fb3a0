#include "hosting/takeover.h"

#include "mesh/election.h"

int ph_tip_compare(const ph_tip *a, const ph_tip *b) {
    if (a->epoch != b->epoch)
        return a->epoch < b->epoch ? -1 : 1;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return memcmp(a->id, b->id, sizeof a->id);
}

ph_takeover ph_takeover_start(const ph_node_id *id, uint64_t epoch) {
    return (ph_takeover){.id = *id, .self.epoch = epoch, .highest_epoch = epoch};
}

static bool is_heard(const ph_takeover_peer *peer) {
    return peer->silent_ms < PH_TAKEOVER_QUIET_MS;
}

static bool is_gone(const ph_takeover_peer *peer) {
    return (peer->seen == PH_SEEN_CLOSED && !is_heard(peer)) ||
           (peer->seen == PH_SEEN_SILENT && peer->silent_ms >= PH_TAKEOVER_LOST_MS);
}

static bool is_believed(const ph_takeover *takeover, const ph_takeover_peer *peer) {
    uint64_t limit = takeover->highest_epoch + PH_TAKEOVER_MAX_EPOCH_GAP;
    return peer->has_stance && peer->stance.epoch <= limit && peer->stance.tip.epoch <= limit;
}

static bool claims(const ph_takeover *takeover, const ph_takeover_peer *peer) {
    return is_believed(takeover, peer) && peer->may_host && peer->stance.seat != PH_SEAT_GUEST;
}

/* A running game beats one that has yet to start, so that a host who returns in time carries on with no fork. */
static bool outranks(const ph_node_id *id, const ph_stance *stance, const ph_node_id *other_id,
                     const ph_stance *other) {
    if (stance->seat != other->seat)
        return stance->seat > other->seat;
    if (stance->epoch != other->epoch)
        return stance->epoch > other->epoch;
    return ph_election_beats(&(ph_contender){.id = *id}, &(ph_contender){.id = *other_id}, stance->epoch);
}

static const ph_takeover_peer *find(const ph_takeover_view *view, const ph_node_id *id) {
    for (size_t i = 0; i < view->peer_count; i++)
        if (ph_node_id_equal(&view->peers[i].id, id))
            return &view->peers[i];
    return NULL;
}

static const ph_takeover_peer *best_claimant(const ph_takeover *takeover, const ph_takeover_view *view) {
    const ph_takeover_peer *best = NULL;
    for (const ph_takeover_peer *peer = view->peers; peer < view->peers + view->peer_count; peer++)
        if (claims(takeover, peer) && is_heard(peer) &&
            (!best || outranks(&peer->id, &peer->stance, &best->id, &best->stance)))
            best = peer;
    return best;
}

static void learn(ph_takeover *takeover, const ph_takeover_view *view, uint64_t now_ms) {
    if (view->server_reachable && !takeover->had_server)
        takeover->server_since_ms = takeover->ever_had_server ? now_ms : 0;
    takeover->had_server = view->server_reachable;
    takeover->ever_had_server |= view->server_reachable;

    takeover->newest = takeover->self.tip;
    uint64_t highest = PH_MAX(takeover->highest_epoch, takeover->self.tip.epoch);
    for (const ph_takeover_peer *peer = view->peers; peer < view->peers + view->peer_count; peer++) {
        if (!is_believed(takeover, peer))
            continue;
        highest = PH_MAX(highest, PH_MAX(peer->stance.epoch, peer->stance.tip.epoch));
        if (!is_gone(peer) && peer->silent_ms < PH_TAKEOVER_LOST_MS &&
            ph_tip_compare(&peer->stance.tip, &takeover->newest) > 0)
            takeover->newest = peer->stance.tip;
    }
    takeover->highest_epoch = highest;
}

/* The processes of one user share all but the last byte of their ids, and have one vote. */
static bool same_user(const ph_node_id *a, const ph_node_id *b) {
    return memcmp(a->bytes, b->bytes, PH_NODE_ID_BYTES - 1) == 0;
}

static void add_voter(ph_takeover *takeover, const ph_node_id *id) {
    for (size_t i = 0; i < takeover->voter_count; i++)
        if (same_user(&takeover->voters[i], id))
            return;
    if (takeover->voter_count < PH_COUNT(takeover->voters))
        takeover->voters[takeover->voter_count++] = *id;
}

static void follow(ph_takeover *takeover, const ph_takeover_view *view, const ph_takeover_peer *host, uint64_t now_ms) {
    takeover->self.seat = PH_SEAT_GUEST;
    takeover->self.hearing = PH_HEARING_WELL;
    takeover->has_host = true;
    takeover->handed_over = false;
    takeover->host = host->id;
    takeover->host_heard_ms = now_ms - host->silent_ms;
    takeover->voter_count = 0;
    add_voter(takeover, &takeover->id);
    for (const ph_takeover_peer *peer = view->peers; peer < view->peers + view->peer_count; peer++)
        if (peer != host && !is_gone(peer))
            add_voter(takeover, &peer->id);
}

static void host_has_left(ph_takeover *takeover) {
    takeover->has_host = false;
    takeover->handed_over = true;
}

/* The host is not heard now: decides between waiting for it and giving it up. */
static void miss_host(ph_takeover *takeover, const ph_takeover_view *view, uint64_t now_ms) {
    const ph_takeover_peer *host = takeover->has_host ? find(view, &takeover->host) : NULL;
    if (host && host->has_stance && !claims(takeover, host))
        host_has_left(takeover);
    else if (host && is_gone(host))
        takeover->has_host = false;
    bool lost = !takeover->has_host || now_ms - takeover->host_heard_ms >= PH_TAKEOVER_LOST_MS;
    takeover->self.hearing = lost ? PH_HEARING_LOST : PH_HEARING_QUIET;
}

static bool majority_lost_the_host(const ph_takeover *takeover, const ph_takeover_view *view) {
    size_t votes = 0;
    bool reaches_somebody = false;
    for (const ph_node_id *voter = takeover->voters; voter < takeover->voters + takeover->voter_count; voter++) {
        bool agrees = false;
        for (const ph_takeover_peer *peer = view->peers; peer < view->peers + view->peer_count; peer++)
            agrees |= same_user(voter, &peer->id) && is_heard(peer) && peer->has_stance &&
                      peer->stance.hearing == PH_HEARING_LOST;
        bool is_us = same_user(voter, &takeover->id);
        votes += agrees || is_us;
        reaches_somebody |= agrees && !is_us; /* our own daemon shares our network's fate */
    }
    return reaches_somebody && 2 * votes > takeover->voter_count;
}

/* Whether we know of everybody who might be hosting, or hold a newer version. */
static bool sees_everybody(const ph_takeover_view *view) {
    size_t linked = 0;
    for (const ph_takeover_peer *peer = view->peers; peer < view->peers + view->peer_count; peer++) {
        if (!is_gone(peer) && !(peer->has_stance && is_heard(peer)) && peer->silent_ms < PH_TAKEOVER_LOST_MS)
            return false;
        linked += peer->seen == PH_SEEN_HERE;
    }
    return !view->server_reachable || linked >= view->listed;
}

static bool seat_is_empty(const ph_takeover *takeover, const ph_takeover_view *view, uint64_t now_ms) {
    if (takeover->self.hearing != PH_HEARING_LOST)
        return false;
    for (const ph_takeover_peer *peer = view->peers; peer < view->peers + view->peer_count; peer++) {
        if (is_heard(peer) && is_believed(takeover, peer) && peer->stance.hearing == PH_HEARING_WELL)
            return false;
        if (claims(takeover, peer) && !is_gone(peer) && view->server_reachable)
            return false;
    }
    if (takeover->handed_over)
        return true;
    if (!view->server_reachable)
        return majority_lost_the_host(takeover, view);
    /* With no link to the host left there is only the server's list to go by, and after an outage, which may have
     * been the server's, the host needs time to get back on it. */
    return !takeover->has_host || now_ms - takeover->server_since_ms >= PH_TAKEOVER_LOST_MS;
}

static bool can_host(const ph_takeover *takeover, const ph_stance *stance) {
    return stance->offer == PH_OFFER_EAGER || (stance->offer == PH_OFFER_STANDBY && takeover->newest.number > 0);
}

/* Whoever already holds the newest version has nothing to fetch, and goes first. */
static ph_contender contender(const ph_takeover *takeover, const ph_node_id *id, const ph_stance *stance) {
    return (ph_contender){*id, ph_tip_compare(&stance->tip, &takeover->newest) == 0, stance->offer};
}

static bool wins(const ph_takeover *takeover, const ph_takeover_view *view) {
    ph_contender us = contender(takeover, &takeover->id, &takeover->self);
    for (const ph_takeover_peer *peer = view->peers; peer < view->peers + view->peer_count; peer++) {
        ph_contender rival = contender(takeover, &peer->id, &peer->stance);
        if (is_believed(takeover, peer) && is_heard(peer) && peer->may_host && can_host(takeover, &peer->stance) &&
            ph_election_beats(&rival, &us, takeover->highest_epoch + 1))
            return false;
    }
    return true;
}

/* Missing members, and a winner that does not step up, are waited for only so long: a banned member stays listed, and
 * the winner may see the room differently. If two then start, they sort it out by rank. */
static void stand(ph_takeover *takeover, const ph_takeover_view *view, uint64_t now_ms) {
    bool was_unsure = takeover->unsure;
    takeover->unsure = seat_is_empty(takeover, view, now_ms) && can_host(takeover, &takeover->self);
    if (!takeover->unsure)
        return;
    if (!was_unsure)
        takeover->unsure_since_ms = now_ms;
    uint64_t waited_ms = now_ms - takeover->unsure_since_ms;
    uint64_t patience_ms = !wins(takeover, view)  ? 2 * PH_TAKEOVER_LOST_MS
                           : sees_everybody(view) ? 0
                                                  : PH_TAKEOVER_LOST_MS;
    if (waited_ms < patience_ms)
        return;
    takeover->unsure = takeover->has_host = takeover->handed_over = false;
    takeover->self.seat = PH_SEAT_STARTING;
    takeover->self.epoch = ++takeover->highest_epoch;
}

void ph_takeover_update(ph_takeover *takeover, const ph_takeover_view *view, uint64_t now_ms) {
    learn(takeover, view, now_ms);
    const ph_takeover_peer *best = best_claimant(takeover, view);
    bool guest = takeover->self.seat == PH_SEAT_GUEST;
    if (best && (guest || outranks(&best->id, &best->stance, &takeover->id, &takeover->self))) {
        takeover->unsure = false;
        follow(takeover, view, best, now_ms);
    } else if (guest) {
        miss_host(takeover, view, now_ms);
        stand(takeover, view, now_ms);
    }
    if (takeover->self.seat == PH_SEAT_GUEST)
        takeover->self.epoch = takeover->highest_epoch;
}

bool ph_takeover_is_settled(const ph_takeover *takeover) {
    return takeover->self.seat == PH_SEAT_HOST || takeover->self.hearing == PH_HEARING_WELL;
}

void ph_takeover_goodbye(ph_takeover *takeover, const ph_node_id *id) {
    if (takeover->has_host && ph_node_id_equal(id, &takeover->host))
        host_has_left(takeover);
}

void ph_takeover_serving(ph_takeover *takeover) {
    takeover->self.seat = PH_SEAT_HOST;
}

bool ph_takeover_outgrow(ph_takeover *takeover, const ph_tip *base) {
    if (ph_tip_compare(&takeover->newest, base) <= 0)
        return false;
    if (takeover->newest.epoch >= takeover->self.epoch)
        takeover->self.epoch = ++takeover->highest_epoch;
    return true;
}

void ph_takeover_resign(ph_takeover *takeover) {
    takeover->self.seat = PH_SEAT_GUEST;
    takeover->self.offer = PH_OFFER_NONE;
}
