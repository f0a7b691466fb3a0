#include "link/queue_gauge.h"

#include <math.h>

/* Many times longer than our own queue lasts. A route that has grown longer is taken for a queue for two of these. */
#define PERIOD_NS 15000000000ULL

enum { MAX_JITTER_MS = 5, JITTERS_OF_NOISE = 4, FIRST_SAMPLES = 12 };

/* By their difference, since a one-way delay includes the offset between two clocks, and may wrap. */
static uint32_t lesser(uint32_t a_us, uint32_t b_us) {
    return (int32_t)(a_us - b_us) < 0 ? a_us : b_us;
}

static double excess_ms(ph_least_delay *least, uint32_t delay_us, uint64_t now_ns) {
    if (!least->known || now_ns - least->period_began_ns >= 2 * PERIOD_NS)
        *least = (ph_least_delay){true, delay_us, delay_us, now_ns};
    else if (now_ns - least->period_began_ns >= PERIOD_NS)
        *least = (ph_least_delay){true, delay_us, least->current_us, now_ns};
    least->current_us = lesser(least->current_us, delay_us);
    return (delay_us - lesser(least->current_us, least->previous_us)) / 1e3;
}

/* Jitter goes to and fro, where a queue rises or falls for a while. This follows the median, which ignores spikes. */
static void follow_jitter(ph_queue_gauge *gauge, double wait_ms) {
    double step_ms = wait_ms - gauge->last_ms;
    double turn_ms = step_ms * gauge->last_step_ms < 0 ? fmin(fabs(step_ms), fabs(gauge->last_step_ms)) : 0;
    if (gauge->samples < FIRST_SAMPLES) /* the mean, which is found sooner */
        gauge->jitter_ms += (turn_ms - gauge->jitter_ms) / ++gauge->samples;
    else
        gauge->jitter_ms += (0.05 + gauge->jitter_ms / 16) * (turn_ms > gauge->jitter_ms ? 1 : -0.75);
    gauge->jitter_ms = fmax(0, fmin(gauge->jitter_ms, MAX_JITTER_MS));
    gauge->last_ms = wait_ms;
    gauge->last_step_ms = step_ms;
}

double ph_queue_gauge_take(ph_queue_gauge *gauge, const ph_path_delay *delay, uint64_t now_ns) {
    double wait_ms = excess_ms(&gauge->round_trip, delay->round_trip_us, now_ns);
    /* The round trip includes the other side's queue, and the one-way delay the drift of its clock. */
    if (delay->has_one_way)
        wait_ms = fmin(wait_ms, excess_ms(&gauge->one_way, delay->one_way_us, now_ns));
    follow_jitter(gauge, wait_ms);
    return fmax(0, wait_ms - JITTERS_OF_NOISE * gauge->jitter_ms);
}

double ph_queue_gauge_rest_ms(const ph_queue_gauge *gauge) {
    return gauge->round_trip.known ? lesser(gauge->round_trip.current_us, gauge->round_trip.previous_us) / 1e3 : -1;
}
