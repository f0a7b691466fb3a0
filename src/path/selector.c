#include "path/selector.h"

#include "wire/packet.h"

enum {
    IDLE_PING_MS = 1000, /* also holds NAT mappings open, and tells the others that we live */
    BUSY_PING_MS = 300,
    BUSY_FOR_MS = 2000,
    REPEAT_MS = 120,
    /* Enough pings that loss alone almost never takes them all, and enough time to sit out a hiccup of Wi-Fi. */
    FATAL_MISSES = 5,
    PATIENCE_MS = 600,
    FIRST_TRIES = 5, /* 100 ms apart at first, then twice as long each time */
    STEADY_RETRY_MS = 8000,
    URGENT_RETRY_MS = 200, /* while nothing works */
    URGENT_FOR_MS = 5000,
    OUTAGE_RETRY_MS = 700,
    PROOF_LASTS_MS = 2000,
    FORGET_MS = 15000,
    SIZE_CHECK_MS = 1000,
    RELAXED_TIMES = 8, /* as long between repeats: an answer may then be five seconds late */
};

static uint64_t eased(const ph_selector *selector, uint64_t gap_ms) {
    return selector->relaxed ? RELAXED_TIMES * gap_ms : gap_ms;
}

static void try_afresh(ph_route *route, uint64_t now_ms) {
    route->misses = 0;
    route->ping_ms = now_ms;
    route->answered =
        !route->socket && !route->relay; /* the server, as the fallback, must not cost a round trip more */
}

static bool is_in_use(const ph_selector *selector, const ph_route *route) {
    return selector->working && route == ph_selector_active(selector);
}

void ph_selector_init(ph_selector *selector, uint64_t now_ms) {
    *selector = (ph_selector){.routes = {{.kind = PH_PATH_RELAYED, .listed = true}}, .count = 1, .failed_ms = now_ms};
    try_afresh(selector->routes, now_ms);
}

/* An outage forgets no route, and the nearest relaying members keep changing. Neither may keep a new route out, so a
 * full table gives up the one of those that has been quiet for longest. */
static ph_route *free_place(ph_selector *selector) {
    if (selector->count < PH_MAX_ROUTES)
        return &selector->routes[selector->count++];
    ph_route *stalest = NULL;
    for (ph_route *route = selector->routes + 1; route < selector->routes + PH_MAX_ROUTES; route++)
        if (!route->listed && (!selector->working || route->relay) && !is_in_use(selector, route) &&
            (!stalest || route->heard_ms < stalest->heard_ms))
            stalest = route;
    return stalest;
}

static ph_route *find_or_add(ph_selector *selector, ph_route wanted, uint64_t now_ms) {
    for (ph_route *route = selector->routes; route < selector->routes + selector->count; route++)
        if (route->socket == wanted.socket && route->relay == wanted.relay &&
            ph_addr_equal(&route->remote, &wanted.remote))
            return route;
    ph_route *route = free_place(selector);
    if (!route)
        return NULL;
    *route = wanted;
    route->heard_ms = now_ms;
    try_afresh(route, now_ms);
    return route;
}

ph_route *ph_selector_route(ph_selector *selector, void *socket, const ph_addr *remote, ph_path_kind kind,
                            uint64_t now_ms) {
    if (kind == PH_PATH_RELAYED)
        return selector->routes;
    return find_or_add(selector, (ph_route){.socket = socket, .remote = *remote, .kind = kind}, now_ms);
}

ph_route *ph_selector_member_route(ph_selector *selector, uint32_t relay, uint64_t now_ms) {
    return find_or_add(selector, (ph_route){.relay = relay, .kind = PH_PATH_RELAYED}, now_ms);
}

static bool is_better(const ph_route *route, const ph_route *than) {
    /* Within a kind only a clear gain is worth a switch, which makes QUIC start slowly again. */
    return route->kind != than->kind ? route->kind > than->kind : route->rtt_ms + 3 < than->rtt_ms * 0.7;
}

static void choose(ph_selector *selector, uint64_t now_ms) {
    ph_route *best = selector->working ? &selector->routes[selector->active] : NULL;
    for (ph_route *route = selector->routes; route < selector->routes + selector->count; route++)
        if (route->proven_ms && now_ms - route->proven_ms < PROOF_LASTS_MS && (!best || is_better(route, best)))
            best = route;
    if (!best || is_in_use(selector, best))
        return;
    selector->active = (size_t)(best - selector->routes);
    selector->switches += selector->ever_worked || best != selector->routes;
    selector->working = selector->ever_worked = true;
    selector->check_bytes = selector->largest_sent_bytes = 0;
    best->proven_ms = 0;
    try_afresh(best, now_ms); /* its ping tells the member of the switch */
}

void ph_selector_retry(ph_selector *selector, uint64_t now_ms) {
    for (ph_route *route = selector->routes; route < selector->routes + selector->count; route++)
        if (!is_in_use(selector, route))
            try_afresh(route, now_ms);
}

static void demote(ph_selector *selector, uint64_t now_ms) {
    selector->working = false;
    selector->active = 0;
    selector->failed_ms = now_ms;
    choose(selector, now_ms);
    ph_selector_retry(selector, now_ms);
}

void ph_selector_relay_changed(ph_selector *selector, uint64_t now_ms) {
    selector->switches += is_in_use(selector, selector->routes);
    try_afresh(selector->routes, now_ms);
}

void ph_selector_on_ping(ph_selector *selector, ph_route *route, uint64_t now_ms) {
    /* News from a route that was quiet is the best hint that it has come back. */
    bool promising = !selector->working || route->kind > ph_selector_active(selector)->kind;
    if (promising && now_ms - route->heard_ms > 3 * IDLE_PING_MS)
        try_afresh(route, now_ms);
    route->heard_ms = now_ms;
}

static uint64_t ping_gap_ms(const ph_selector *selector, uint64_t now_ms) {
    bool busy = !selector->relaxed && selector->sent_ms && now_ms - selector->sent_ms < BUSY_FOR_MS;
    return busy ? BUSY_PING_MS : IDLE_PING_MS;
}

void ph_selector_on_answer(ph_selector *selector, ph_route *route, size_t ping_bytes, double rtt_ms, uint64_t now_ms) {
    route->heard_ms = now_ms;
    route->rtt_ms = route->rtt_ms > 0 ? route->rtt_ms + (rtt_ms - route->rtt_ms) / 4 : rtt_ms;
    if (is_in_use(selector, route)) {
        if (ping_bytes < selector->check_bytes)
            return;
        selector->check_bytes = route->misses = 0;
        route->ping_ms = now_ms + ping_gap_ms(selector, now_ms);
    } else if (ping_bytes >= PH_PACKET_FULL_BYTES) {
        route->proven_ms = now_ms;
        route->misses = FIRST_TRIES;
        route->ping_ms = now_ms + STEADY_RETRY_MS;
        choose(selector, now_ms);
    } else if (!route->answered) {
        route->answered = true;
        route->ping_ms = now_ms;
    }
}

bool ph_selector_on_sent(ph_selector *selector, size_t packet_bytes, uint64_t now_ms) {
    ph_route *route = &selector->routes[selector->active];
    selector->sent_ms = now_ms;
    selector->largest_sent_bytes = PH_MAX(selector->largest_sent_bytes, packet_bytes);
    if (!selector->working || selector->relaxed || route->misses || route->ping_ms <= now_ms + BUSY_PING_MS)
        return false;
    route->ping_ms = now_ms + BUSY_PING_MS;
    return true;
}

static bool has_failed(const ph_route *route, uint64_t now_ms) {
    return route->misses >= FATAL_MISSES && now_ms - route->waiting_since_ms >= PATIENCE_MS + 3 * route->rtt_ms;
}

static size_t ping_in_use(ph_selector *selector, ph_route *route, uint64_t now_ms) {
    /* So that a proven route is at hand if this one fails. Not at every late answer: where those come from overload,
     * more pings make it worse. */
    if (route->misses == 1 && now_ms >= selector->spares_due_ms) {
        ph_selector_retry(selector, now_ms);
        selector->spares_due_ms = now_ms + eased(selector, PROOF_LASTS_MS);
    }
    if (route->misses == 0) {
        route->waiting_since_ms = now_ms;
        /* A path may start to drop large packets alone, so pings now and then are as large as the data. */
        if (now_ms - selector->checked_ms >= SIZE_CHECK_MS) {
            selector->check_bytes = selector->largest_sent_bytes > 512 ? selector->largest_sent_bytes : 0;
            selector->largest_sent_bytes = 0;
            selector->checked_ms = now_ms;
        }
    }
    route->ping_ms = now_ms + eased(selector, REPEAT_MS) + (route->misses++ ? 0 : (uint64_t)(1.5 * route->rtt_ms));
    return PH_MAX(selector->check_bytes, PH_PING_BYTES);
}

/* 0 if the route is not worth a ping now. */
static size_t ping_spare(const ph_selector *selector, ph_route *route, uint64_t now_ms) {
    bool first_tries = route->misses < FIRST_TRIES;
    size_t bytes = route->answered ? PH_PACKET_FULL_BYTES : PH_PING_BYTES;
    uint64_t gap_ms = first_tries ? 100U << route->misses++ : STEADY_RETRY_MS;
    if (!selector->working)
        gap_ms = PH_MIN(gap_ms, now_ms - selector->failed_ms < URGENT_FOR_MS ? URGENT_RETRY_MS : OUTAGE_RETRY_MS);
    route->ping_ms = now_ms + (first_tries || !selector->working ? eased(selector, gap_ms) : gap_ms);
    route->answered &= first_tries;
    bool is_needed = !selector->working || route->kind > ph_selector_active(selector)->kind;
    return is_needed || (first_tries && !selector->relaxed) ? bytes : 0;
}

static void forget(ph_selector *selector, size_t index) {
    selector->routes[index] = selector->routes[--selector->count];
    if (selector->active == selector->count)
        selector->active = index;
}

const ph_route *ph_selector_poll(ph_selector *selector, uint64_t now_ms, size_t *ping_bytes) {
    const ph_route *active = ph_selector_active(selector);
    if (selector->working && active->ping_ms <= now_ms && has_failed(active, now_ms))
        demote(selector, now_ms);
    for (size_t i = selector->count; i-- > 0;) {
        ph_route *route = &selector->routes[i];
        if (route->ping_ms > now_ms)
            continue;
        /* In an outage every route is kept: with no server, one of them is the only way back. */
        if (selector->working && i != selector->active && !route->listed && now_ms - route->heard_ms > FORGET_MS) {
            forget(selector, i);
            continue;
        }
        *ping_bytes =
            is_in_use(selector, route) ? ping_in_use(selector, route, now_ms) : ping_spare(selector, route, now_ms);
        if (*ping_bytes)
            return route;
    }
    return NULL;
}

uint64_t ph_selector_deadline(const ph_selector *selector) {
    uint64_t deadline_ms = UINT64_MAX;
    for (size_t i = 0; i < selector->count; i++)
        deadline_ms = PH_MIN(deadline_ms, selector->routes[i].ping_ms);
    return deadline_ms;
}

bool ph_selector_in_doubt(const ph_selector *selector) {
    return selector->working ? ph_selector_active(selector)->misses > 1 : selector->ever_worked;
}

bool ph_selector_uses(const ph_selector *selector, const void *socket) {
    for (size_t i = 0; i < selector->count; i++)
        if (selector->routes[i].socket == socket)
            return true;
    return false;
}
