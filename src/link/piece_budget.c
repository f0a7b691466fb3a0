#include "link/piece_budget.h"

enum {
    PACKET_BYTES = 1500,
    PING_GAP_NS = 8000000, /* five or six in a round trip */
    /* No line to the internet is this short, and a friend in the same home does not use the uplink. */
    SAME_HOME_MS = 2,
};

void ph_piece_budget_init(ph_piece_budget *budget, void (*granted)(ph_piece_share *share)) {
    *budget = (ph_piece_budget){.rate = ph_yielding_rate_make(), .granted = granted};
    TAILQ_INIT(&budget->waiting);
}

/* A millisecond's worth at a time, so that a fast line costs few wake-ups. */
static void grant(ph_piece_budget *budget, ph_piece_share *share, uint64_t now_ns) {
    double bytes_per_ms = PH_MIN(budget->rate.bytes_per_second, share->rate.bytes_per_second) / 1000;
    share->granted_packets = 1 + (size_t)(bytes_per_ms / PACKET_BYTES);
    ph_yielding_rate_spend(&budget->rate, share->granted_packets * PACKET_BYTES, now_ns);
    ph_yielding_rate_spend(&share->rate, share->granted_packets * PACKET_BYTES, now_ns);
}

uint64_t ph_piece_budget_poll(ph_piece_budget *budget, uint64_t now_ns) {
    for (ph_piece_share *share; (share = TAILQ_FIRST(&budget->waiting));) {
        if (budget->rate.free_ns > now_ns)
            return budget->rate.free_ns;
        ph_piece_share_leave(share, budget);
        grant(budget, share, now_ns);
        budget->granted(share);
    }
    return UINT64_MAX;
}

ph_piece_share ph_piece_share_make(void) {
    return (ph_piece_share){.rate = ph_yielding_rate_make()};
}

static bool is_in_same_home(const ph_piece_share *share) {
    double rest_ms = ph_queue_gauge_rest_ms(&share->gauge);
    return rest_ms >= 0 && rest_ms < SAME_HOME_MS;
}

void ph_piece_share_leave(ph_piece_share *share, ph_piece_budget *budget) {
    if (share->waiting)
        TAILQ_REMOVE(&budget->waiting, share, entry);
    share->waiting = false;
}

uint64_t ph_piece_share_ask(ph_piece_share *share, ph_piece_budget *budget, uint64_t now_ns) {
    if (share->granted_packets || is_in_same_home(share))
        return 0;
    if (share->rate.free_ns > now_ns)
        return share->rate.free_ns;
    if (TAILQ_EMPTY(&budget->waiting) && budget->rate.free_ns <= now_ns) {
        grant(budget, share, now_ns);
        return 0;
    }
    if (!share->waiting)
        TAILQ_INSERT_TAIL(&budget->waiting, share, entry);
    share->waiting = true;
    return UINT64_MAX;
}

bool ph_piece_share_spend(ph_piece_share *share, uint64_t now_ns) {
    share->granted_packets -= share->granted_packets > 0;
    if (is_in_same_home(share) || now_ns - share->pinged_ns < PING_GAP_NS)
        return false;
    share->pinged_ns = now_ns;
    return true;
}

void ph_piece_share_on_delay(ph_piece_share *share, ph_piece_budget *budget, const ph_path_delay *delay, bool playing,
                             uint64_t now_ns) {
    ph_queue_sample sample = {.sent_ns = now_ns - delay->round_trip_us * 1000ULL,
                              .queue_ms = ph_queue_gauge_take(&share->gauge, delay, now_ns)};
    sample.rest_ms = ph_queue_gauge_rest_ms(&share->gauge);
    sample.jitter_ms = share->gauge.jitter_ms;
    if (!delay->was_asked || is_in_same_home(share))
        return;
    ph_yielding_rate_on_sample(&budget->rate, &sample, playing, now_ns);
    /* Links take turns, so the sample before is mostly another's, and what both saw is common to them. */
    double common_ms = PH_MIN(budget->last_queue_ms, sample.queue_ms);
    budget->last_queue_ms = sample.queue_ms;
    sample.queue_ms -= common_ms;
    ph_yielding_rate_on_sample(&share->rate, &sample, playing, now_ns);
}
