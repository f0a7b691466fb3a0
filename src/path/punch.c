#include "path/punch.h"

enum {
    /* A sequential NAT's next port is not quite known, since other programs take some meanwhile. */
    PREDICTED_PORTS = 40,
    PORTS_WITHOUT_LOT = 4,
    /* 400 open ports among 64,512, and 1,200 guesses: about one round in 1,700 misses, and 160 guesses is usual. */
    SEARCH_SOCKETS = 400,
    SEARCH_PORTS = 1200,
    LOWEST_PORT = 1024,
    SEARCH_RANGE = 65536 - LOWEST_PORT,
    SEARCH_STRIDE = 39869, /* shares no factor with the range, so no port is guessed twice */
    GUESSES_PER_STEP = 8,
    OPENERS_PER_STEP = 80,
    STEP_MS = 20,
    KNOCKS = 5,
    KNOCK_GAP_MS = 100,
    AGREE_MS = 6000,
    KNOCK_MS = 2000,
    SEARCH_MS = SEARCH_PORTS / GUESSES_PER_STEP * STEP_MS + 1500,
    FIRST_REST_MS = 500,
    CHEAP_REST_MS = 8000,
    COSTLY_REST_MS = 300000,
};

static bool is_costly(const ph_punch *punch) {
    return punch->probed && punch->offered && punch->mine.kind != PH_NAT_BLOCKED &&
           punch->theirs.nat.kind != PH_NAT_BLOCKED &&
           (punch->mine.kind != PH_NAT_CONE || punch->theirs.nat.kind != PH_NAT_CONE);
}

static void rest(ph_punch *punch, uint64_t now_ms) {
    uint64_t rest_ms = (uint64_t)FIRST_REST_MS << PH_MIN(punch->failures, 16);
    punch->next_ms = now_ms + PH_MIN(rest_ms, is_costly(punch) ? COSTLY_REST_MS : CHEAP_REST_MS);
    punch->failures++;
    punch->phase = PH_PUNCH_RESTING;
    punch->actions->release(punch->context);
}

static void begin(ph_punch *punch, uint32_t round, uint64_t now_ms) {
    if (punch->phase != PH_PUNCH_RESTING)
        punch->actions->release(punch->context);
    punch->phase = PH_PUNCH_AGREEING;
    punch->round = round;
    punch->probed = punch->offered = punch->they_opened = false;
    punch->next_ms = punch->give_up_ms = now_ms + AGREE_MS + punch->signal_delay_ms;
    punch->actions->nat_probe(punch->context);
}

static size_t take_lots(ph_punch *punch, size_t wanted) {
    size_t granted = 0;
    while (granted < wanted && punch->actions->take_lot(punch->context))
        granted += PH_PUNCH_LOT;
    return PH_MIN(granted, wanted);
}

/* False if nothing can work. */
static bool plan(ph_punch *punch) {
    ph_nat_kind mine = punch->mine.kind, theirs = punch->theirs.nat.kind;
    const ph_addr *there = &punch->theirs.nat.mapped;
    bool may_search = punch->searches && punch->theirs.searches;
    punch->sockets = punch->ports = punch->port_stride = 1;
    punch->searching = false;
    if (mine == PH_NAT_BLOCKED || theirs == PH_NAT_BLOCKED || !ph_addr_is_unicast(there) ||
        ph_addr_is_loopback(there) || there->any.sa_family != punch->mine.mapped.any.sa_family)
        return false;
    if (theirs == PH_NAT_CONE) {
        if (mine == PH_NAT_RANDOM && may_search)
            punch->sockets += take_lots(punch, SEARCH_SOCKETS);
        return true;
    }
    if (mine == PH_NAT_RANDOM || (theirs == PH_NAT_RANDOM && mine != PH_NAT_CONE))
        return false;
    if (theirs == PH_NAT_RANDOM) {
        punch->searching = may_search;
        punch->ports = 0; /* their knock may get through as it is */
        return true;
    }
    /* Between two sequential NATs each guess uses up a port of the guesser's. If the leader guesses every second port
     * and the other every port, one pair of guesses names each other, however far both counters have drifted. */
    size_t wanted = mine == PH_NAT_SEQUENTIAL && !punch->leads ? 2 * PREDICTED_PORTS : PREDICTED_PORTS;
    punch->port_stride = mine == PH_NAT_SEQUENTIAL && punch->leads ? 2 : 1;
    punch->ports = take_lots(punch, wanted) ? wanted : PORTS_WITHOUT_LOT;
    return true;
}

static ph_addr target(const ph_punch *punch, size_t index) {
    const ph_nat *nat = &punch->theirs.nat;
    uint64_t ahead = nat->kind == PH_NAT_SEQUENTIAL ? (1 + index * punch->port_stride) * nat->step : 0;
    uint64_t port = ph_addr_port(&nat->mapped) + ahead + PH_PORT_CYCLE - 1;
    return ph_addr_with_port(&nat->mapped, (uint16_t)(port % PH_PORT_CYCLE + 1));
}

static void start_knocking(ph_punch *punch, uint64_t now_ms) {
    punch->phase = PH_PUNCH_KNOCKING;
    punch->done = 0;
    punch->next_ms = now_ms;
    punch->give_up_ms =
        now_ms + (punch->searching || punch->sockets > 1 ? SEARCH_MS : KNOCK_MS) + punch->signal_delay_ms;
}

static void open_some(ph_punch *punch, uint64_t now_ms) {
    size_t total = punch->sockets * punch->ports; /* one of the two is at most 1 */
    for (size_t end = PH_MIN(total, punch->done + OPENERS_PER_STEP); punch->done < end; punch->done++) {
        ph_addr to = target(punch, punch->done % punch->ports);
        punch->actions->ping(punch->context, punch->done / punch->ports, &to, true);
    }
    punch->next_ms = now_ms + STEP_MS;
    if (punch->done < total)
        return;
    punch->actions->signal(punch->context, &(ph_signal){.type = PH_SIGNAL_OPENED, .round = punch->round});
    punch->phase = PH_PUNCH_OPENED;
    punch->next_ms = punch->give_up_ms;
    if (punch->they_opened)
        start_knocking(punch, now_ms);
}

static void knock(ph_punch *punch, uint64_t now_ms) {
    for (size_t i = 0; i < punch->ports; i++) {
        ph_addr to = target(punch, i);
        punch->actions->ping(punch->context, 0, &to, false);
    }
    punch->next_ms = ++punch->done < KNOCKS ? now_ms + KNOCK_GAP_MS * punch->done : punch->give_up_ms;
}

static void search(ph_punch *punch, uint64_t now_ms) {
    punch->next_ms = now_ms + STEP_MS;
    for (int i = 0; i < GUESSES_PER_STEP; i++, punch->done++) {
        if (punch->done == SEARCH_PORTS || (punch->done % PH_PUNCH_LOT == 0 && !take_lots(punch, 1))) {
            punch->next_ms = punch->give_up_ms;
            return;
        }
        punch->random = (punch->random % SEARCH_RANGE + SEARCH_STRIDE) % SEARCH_RANGE;
        ph_addr to = ph_addr_with_port(&punch->theirs.nat.mapped, (uint16_t)(LOWEST_PORT + punch->random));
        punch->actions->ping(punch->context, 0, &to, false);
    }
}

uint64_t ph_punch_poll(ph_punch *punch, bool wanted, uint64_t now_ms) {
    if (punch->phase != PH_PUNCH_RESTING && now_ms >= punch->give_up_ms)
        rest(punch, now_ms);
    if (punch->phase == PH_PUNCH_RESTING && !wanted)
        return UINT64_MAX;
    if (now_ms < punch->next_ms)
        return punch->next_ms;
    if (punch->phase == PH_PUNCH_RESTING)
        begin(punch, punch->round + 1, now_ms);
    else if (punch->phase == PH_PUNCH_OPENING)
        open_some(punch, now_ms);
    else if (punch->searching)
        search(punch, now_ms);
    else
        knock(punch, now_ms);
    return punch->next_ms;
}

static void agree(ph_punch *punch, uint64_t now_ms) {
    if (!punch->probed || !punch->offered)
        return;
    if (!plan(punch)) {
        rest(punch, now_ms);
        return;
    }
    punch->phase = PH_PUNCH_OPENING;
    punch->done = 0;
    punch->next_ms = now_ms;
}

void ph_punch_on_nat_probe(ph_punch *punch, const ph_nat *nat, uint64_t now_ms) {
    punch->mine = *nat;
    punch->probed = true;
    ph_signal offer = {.type = PH_SIGNAL_OFFER, .round = punch->round, .nat = *nat, .searches = punch->searches};
    punch->actions->signal(punch->context, &offer);
    agree(punch, now_ms);
}

void ph_punch_on_signal(ph_punch *punch, const ph_signal *signal, uint64_t now_ms) {
    enum { ROUNDS_PER_SECOND = 1, ROUND_BURST = 6 };
    if (signal->type == PH_SIGNAL_OFFER && signal->round > punch->round &&
        ph_rate_take(&punch->rounds_joined, 1, ROUNDS_PER_SECOND, ROUND_BURST, now_ms))
        begin(punch, signal->round, now_ms);
    if (signal->round != punch->round)
        return;
    if (signal->type == PH_SIGNAL_OFFER && punch->phase == PH_PUNCH_AGREEING) {
        punch->theirs = *signal;
        punch->offered = true;
        agree(punch, now_ms);
    } else if (signal->type == PH_SIGNAL_OPENED) {
        punch->they_opened = true;
        if (punch->phase == PH_PUNCH_OPENED)
            start_knocking(punch, now_ms);
    }
}

void ph_punch_on_success(ph_punch *punch, uint64_t now_ms) {
    punch->failures = 0;
    rest(punch, now_ms);
}

void ph_punch_retry(ph_punch *punch, uint64_t now_ms) {
    punch->failures = 0;
    if (punch->phase == PH_PUNCH_RESTING)
        punch->next_ms = now_ms;
}
