#include "room/knocking.h"

#include "base/log.h"
#include "room/internal.h"

enum {
    UNANSWERED_MS = 12000,  /* several of an idle member's visits to the DHT */
    ANSWERED_MS = 16500,    /* two rounds of punching; both sides hear of a failure within 20 s */
    EXPECTED_MS = 3000,     /* an election waits this long for an answer: most entries are of members long gone */
    MAIN_SOCKETS_MS = 2500, /* for a write and a read in each direction */
    REOPEN_MS = 5000,
    PING_FIRST_MS = 800, /* a knock that our ping answers needs no write, and a crowd's would use up our queries */
    LINK_MS = 1500,      /* the link is kept from one turn to the next */
    REST_MS =
        10000, /* the other side's try ends meanwhile, so two that cannot meet do not prompt each other for ever */
    RETRY_MS = 300000,
};

static ph_path *path_of(const ph_member *member) {
    return member && member->link ? ph_link_path(member->link) : NULL;
}

void ph_knocking_stop(ph_knocking *knocking) {
    ph_path *path = path_of(ph_members_find(knocking->room, &knocking->node));
    if (path && knocking->state != PH_KNOCKING_RESTING)
        ph_path_punch_aside(path, NULL, NULL);
    knocking->state = PH_KNOCKING_RESTING;
    knocking->due_ms = uv_now(knocking->room->loop) + RETRY_MS;
}

static void begin(ph_knocking *knocking, uint64_t now_ms) {
    ph_log("knocking at %08x through the DHT", (unsigned)ph_short_node(&knocking->node));
    knocking->state = PH_KNOCKING_UNANSWERED;
    knocking->started_ms = now_ms;
    knocking->knock = (ph_knock){.to = ph_short_node(&knocking->node)};
    knocking->their_nat = PH_NAT_BLOCKED;
}

static const ph_knock *knock_at(const ph_dht_entry *from, const ph_dht_entry *at) {
    for (size_t i = 0; from && i < from->knock_count; i++)
        if (from->knocks[i].to == ph_short_node(&at->node))
            return &from->knocks[i];
    return NULL;
}

static void on_signal(void *context, const ph_signal *signal) {
    ph_knocking *knocking = context;
    ph_knock *knock = &knocking->knock;
    if (signal->type == PH_SIGNAL_OFFER) {
        knock->round = signal->round;
        knock->nat = signal->nat;
        knock->searches = signal->searches;
    }
    knock->opened = signal->type == PH_SIGNAL_OPENED;
    ph_room_stir(knocking->room);
}

/* The punch ignores what it has heard before. */
static void punch(ph_knocking *knocking, ph_path *path, const ph_knock *theirs) {
    ph_path_punch_aside(path, on_signal, knocking);
    if (!theirs || !theirs->round)
        return;
    knocking->their_nat = theirs->nat.kind;
    ph_signal signal = {
        .type = PH_SIGNAL_OFFER, .round = theirs->round, .nat = theirs->nat, .searches = theirs->searches};
    ph_path_on_signal_aside(path, &signal);
    signal.type = PH_SIGNAL_OPENED;
    if (theirs->opened)
        ph_path_on_signal_aside(path, &signal);
}

static void try_main_socket(ph_knocking *knocking, ph_path *path, const ph_dht_entry *theirs, bool is_open_to_us,
                            uint64_t now_ms) {
    bool is_behind_nat = ph_addr_is_set(&theirs->outside) && !theirs->port_varies;
    for (size_t i = 0; i < theirs->address_count; i++) {
        is_behind_nat &= !ph_addr_equal(&theirs->addresses[i], &theirs->outside);
        ph_path_try(path, &theirs->addresses[i]);
    }
    uint16_t check = ph_dht_address_check(theirs);
    if (is_behind_nat && (knocking->knock.opened_for != check || now_ms - knocking->opened_ms >= REOPEN_MS)) {
        ph_path_open_toward(path, &theirs->outside);
        knocking->opened_ms = now_ms;
    }
    knocking->knock.opened_for = check;
    if (is_behind_nat && is_open_to_us)
        ph_path_try(path, &theirs->outside);
}

static void go_on(ph_knocking *knocking, ph_member *member, const ph_dht_entry *ours, const ph_dht_entry *theirs,
                  bool has_changed) {
    uint64_t now_ms = uv_now(knocking->room->loop);
    const ph_knock *knock = theirs ? knock_at(theirs, ours) : NULL;
    bool is_open_to_us = knock && knock->opened_for == ph_dht_address_check(ours);
    if (knocking->state == PH_KNOCKING_UNANSWERED && (is_open_to_us || (knock && has_changed))) {
        knocking->state = PH_KNOCKING_ANSWERED;
        knocking->answered_ms = now_ms;
        if (knocking->started_ms == now_ms && is_open_to_us && !ours->port_varies && !theirs->port_varies)
            knocking->publish_ms = now_ms + PING_FIRST_MS;
    }
    if (theirs)
        try_main_socket(knocking, path_of(member), theirs, is_open_to_us, now_ms);
    if (knocking->state != PH_KNOCKING_ANSWERED || !theirs) {
        /* An entry of our own user's is most likely that of the run before this one. */
        if (theirs && memcmp(&ours->node, &theirs->node, PH_NODE_ID_BYTES - 1) != 0)
            member->expected_until_ms = PH_MAX(member->expected_until_ms, knocking->started_ms + EXPECTED_MS);
        return;
    }
    member->expected_until_ms = now_ms + LINK_MS;
    if (ours->port_varies || theirs->port_varies || (knock && knock->round) ||
        now_ms - knocking->answered_ms >= MAIN_SOCKETS_MS)
        punch(knocking, path_of(member), knock);
}

bool ph_knocking_tend(ph_knocking *knocking, const ph_dht_entry *ours, const ph_dht_entry *theirs) {
    uint64_t now_ms = uv_now(knocking->room->loop);
    ph_member *member = ph_members_find(knocking->room, &knocking->node);
    bool has_changed = theirs && theirs->stamp != knocking->stamp, joined = member && ph_member_has_joined(member);
    bool is_news = has_changed && knocking->stamp;
    knocking->stamp = theirs ? theirs->stamp : 0;
    if (member && is_news)
        member->alive_ms = now_ms;
    if (joined ? ph_path_describe(path_of(member)).works : member && member->is_neighbour_of_one) {
        ph_knocking_stop(knocking);
        return false;
    }
    bool is_prompted = has_changed && knock_at(theirs, ours) && now_ms >= knocking->rest_ms;
    if (knocking->state == PH_KNOCKING_RESTING && (joined || is_prompted || now_ms >= knocking->due_ms))
        begin(knocking, now_ms);
    if (knocking->state == PH_KNOCKING_RESTING)
        return false;
    bool was_answered = knocking->state == PH_KNOCKING_ANSWERED;
    if (!joined && now_ms - knocking->started_ms >= (was_answered ? ANSWERED_MS : UNANSWERED_MS)) {
        ph_knocking_stop(knocking);
        knocking->rest_ms = was_answered ? now_ms + REST_MS : 0;
        return was_answered && path_of(member);
    }
    member = ph_members_introduce(knocking->room, &knocking->node, LINK_MS);
    if (path_of(member))
        go_on(knocking, member, ours, theirs, is_news);
    return false;
}

int ph_knocking_explain(const ph_knocking *knocking, const char *who, ph_error *error) {
    if (knocking->knock.nat.kind > PH_NAT_CONE && knocking->their_nat > PH_NAT_CONE)
        return ph_fail_because(
            error, PH_ERR_TIMED_OUT, "no_path",
            "Cannot connect to %s: both of you are behind strict routers, and nobody else is here to "
            "pass the game on.",
            who);
    return ph_fail_because(error, PH_ERR_TIMED_OUT, "no_path",
                           "Cannot connect to %s: you have found each other, but a router or a firewall lets nothing "
                           "through between you.",
                           who);
}
