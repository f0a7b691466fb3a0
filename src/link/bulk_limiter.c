#include "link/bulk_limiter.h"

#define PERIOD_NS (6 * NGTCP2_SECONDS) /* BBR empties the queue every five */
#define MIN_COUNTING_NS (100 * NGTCP2_MILLISECONDS)
#define MIN_QUEUE_NS (8 * NGTCP2_MILLISECONDS)
#define RUN_UP_NS NGTCP2_SECONDS /* for a download to find the line's rate */
#define DRAIN_NS (500 * NGTCP2_MILLISECONDS)
#define EASING_NS (2 * NGTCP2_SECONDS)
#define NO_LIMIT UINT64_MAX

enum { MIN_LIMIT_BYTES = 16 << 10 };

static void observe(ph_bulk_limiter *limiter, const ngtcp2_conn_info *info, uint64_t now_ns) {
    uint64_t rtt_ns = info->smoothed_rtt;
    if (!limiter->current.quickest_ns || now_ns - limiter->period_began_ns >= PERIOD_NS) {
        limiter->previous = limiter->current;
        limiter->current = (ph_bulk_limiter_period){.quickest_ns = rtt_ns, .calmest_ns = info->rttvar};
        limiter->period_began_ns = now_ns;
    }
    limiter->current.quickest_ns = PH_MIN(limiter->current.quickest_ns, rtt_ns);
    limiter->current.calmest_ns = PH_MIN(limiter->current.calmest_ns, info->rttvar);
    uint64_t counted_ns = now_ns - limiter->counting_since_ns;
    if (counted_ns < PH_MAX(2 * rtt_ns, MIN_COUNTING_NS))
        return;
    /* After a loss or a stall, much is acknowledged at once. Only a rate that lasts for two counts is the line's. */
    double rate = (double)limiter->delivered_bytes / (double)counted_ns;
    limiter->current.fastest = PH_MAX(limiter->current.fastest, PH_MIN(rate, limiter->last_rate));
    limiter->last_rate = rate;
    limiter->counting_since_ns = now_ns;
    limiter->delivered_bytes = 0;
}

static uint64_t allowed_rtt_ns(const ph_bulk_limiter *limiter, const ngtcp2_conn_info *info) {
    uint64_t base_ns = limiter->current.quickest_ns, swing_ns = limiter->current.calmest_ns;
    if (limiter->previous.quickest_ns) {
        base_ns = PH_MIN(base_ns, limiter->previous.quickest_ns);
        swing_ns = PH_MIN(swing_ns, limiter->previous.calmest_ns);
    }
    base_ns = PH_MAX(base_ns, info->min_rtt); /* the periods may remember a shorter path */
    /* Where packets wait for late or mended ones the round trip always swings, and that is no queue. */
    return base_ns + PH_MAX(PH_MAX(base_ns / 6, MIN_QUEUE_NS), 4 * swing_ns);
}

uint64_t ph_bulk_limiter_limit(ph_bulk_limiter *limiter, const ngtcp2_conn_info *info, uint64_t now_ns) {
    if (info->min_rtt == UINT64_MAX) /* the round trip is still a guess */
        return NO_LIMIT;
    observe(limiter, info, now_ns);
    uint64_t rtt_ns = info->smoothed_rtt, allowed_ns = allowed_rtt_ns(limiter, info);
    /* Acknowledgements that come in a bunch empty the line for a moment, so the recent rate counts too. */
    if (PH_MAX(info->bytes_in_flight, (uint64_t)(limiter->last_rate * (double)rtt_ns)) < MIN_LIMIT_BYTES / 2)
        limiter->idle_ns = now_ns;
    bool running_up = now_ns - limiter->idle_ns < RUN_UP_NS;
    if (running_up || rtt_ns <= allowed_ns + allowed_ns / 4)
        limiter->short_queue_ns = now_ns;
    /* A queue that braking does not drain is someone else's, and holding back would only give them the line. */
    limiter->in_vain =
        rtt_ns > allowed_ns && (limiter->in_vain || now_ns - limiter->short_queue_ns > DRAIN_NS + 2 * rtt_ns);
    if (running_up || limiter->in_vain)
        return NO_LIMIT;
    if (rtt_ns > allowed_ns)
        limiter->easing_until_ns = now_ns + EASING_NS;
    else if (now_ns >= limiter->easing_until_ns)
        return NO_LIMIT;
    /* Letting go at once would send BBR's whole window into the queue that has just drained. */
    uint64_t flight_ns = rtt_ns > allowed_ns ? allowed_ns : allowed_ns + allowed_ns / 3;
    double fastest = PH_MAX(limiter->current.fastest, limiter->previous.fastest);
    return PH_MAX((uint64_t)(fastest * (double)flight_ns), (uint64_t)MIN_LIMIT_BYTES);
}
