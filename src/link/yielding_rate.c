#include "link/yielding_rate.h"

#include <math.h>

enum {
    FIRST_BYTES_PER_SECOND = 64000, /* half of the thinnest uplink that homes still have */
    LEAST_BYTES_PER_SECOND = 12000, /* so that a copy ends even behind somebody else's upload */
    LEAST_IDLE_BYTES_PER_SECOND = 48000,
    STEP_BYTES_PER_SECOND = 1500, /* the same for all, so that several processes even out */
    MOST_BYTES_PER_SECOND = 2000000000,

    SHORT_QUEUE_MS = 3,
    IDLE_QUEUE_MS = 40,
    /* Fewer samples, or a shorter time, may be a burst of the game's or a hiccup of Wi-Fi. */
    QUEUED_SAMPLES = 4,
    QUEUED_MS = 25,
    TRIAL_MS = 12,        /* of a new rate, whose samples come back before it grows again */
    CAUTIOUS_ROUNDS = 24, /* after a queue: enough to creep back past the rate at which it formed */
    MANY_ROUNDS = 64,
    CATCH_UP_NS = 2000000, /* a timer that rings this late costs no rate */
};

/* A rate of which less is used has not been tried. */
#define TRIED_SHARE 0.6

static double clamp(double value, double least, double most) {
    return fmax(least, fmin(value, most));
}

ph_yielding_rate ph_yielding_rate_make(void) {
    return (ph_yielding_rate){.bytes_per_second = FIRST_BYTES_PER_SECOND, .calm_rounds = MANY_ROUNDS};
}

void ph_yielding_rate_spend(ph_yielding_rate *rate, size_t bytes, uint64_t now_ns) {
    if (rate->free_ns + CATCH_UP_NS < now_ns) {
        uint64_t from_ns = PH_MAX(rate->free_ns, rate->round_began_ns);
        rate->free_ns = now_ns - CATCH_UP_NS;
        rate->unused_ns += rate->free_ns > from_ns ? rate->free_ns - from_ns : 0;
    }
    rate->free_ns += (uint64_t)((double)bytes * 1e9 / rate->bytes_per_second);
}

/* With nobody playing, a queue that outlasts two thirds of our rate is somebody else's, and the copy goes on. */
static void set(ph_yielding_rate *rate, double bytes_per_second, bool playing) {
    double least =
        playing ? LEAST_BYTES_PER_SECOND : fmax(LEAST_IDLE_BYTES_PER_SECOND, rate->settled_bytes_per_second / 3);
    rate->bytes_per_second = clamp(bytes_per_second, least, MOST_BYTES_PER_SECOND);
}

/* How far under the line's rate to stay after a queue. A player feels each return to that rate, so they should be
 * rare. But jitter passes for a queue now and then, and such mistakes must be cheap. */
static double margin_of(const ph_queue_sample *sample, bool playing) {
    return playing && sample->jitter_ms < SHORT_QUEUE_MS ? 0.2 : 0.04;
}

/* A queue that grows by a tenth of a second each second is being fed a tenth more than the line takes. */
static void give_way(ph_yielding_rate *rate, const ph_queue_sample *last, bool playing, uint64_t now_ns) {
    double span_ms = (double)(last->sent_ns - rate->first_queued.sent_ns) / 1e6;
    double growth = clamp((last->queue_ms - rate->first_queued.queue_ms) / span_ms, -0.5, 3);
    double drain = clamp(last->queue_ms / (3 * fmax(last->rest_ms, 40)), margin_of(last, playing), 0.5);
    double sent = rate->bytes_per_second * (rate->spare_bytes_per_second > 0 ? 1 : fmax(rate->used_share, TRIED_SHARE));
    rate->spare_bytes_per_second = sent / (1 + growth);
    set(rate, fmin(rate->spare_bytes_per_second * (1 - drain), rate->bytes_per_second), playing);
    rate->changed_ns = now_ns;
    rate->queued_samples = 0;
    if (rate->used_share >= TRIED_SHARE) /* else the queue was not of our making, and tells nothing about the line */
        rate->calm_rounds = 0;
}

/* A player feels the last step, for the round trip that the news of its queue takes to come back. */
static double growth_of(const ph_yielding_rate *rate, bool playing) {
    double eagerness = rate->calm_rounds > CAUTIOUS_ROUNDS ? pow(1.3, rate->calm_rounds - CAUTIOUS_ROUNDS) : 1;
    return fmin(0.01 * eagerness + STEP_BYTES_PER_SECOND / rate->bytes_per_second, playing ? 0.15 : 1);
}

static void end_round(ph_yielding_rate *rate, const ph_queue_sample *sample, bool playing, uint64_t now_ns) {
    uint64_t spent_until_ns = PH_MAX(rate->free_ns + CATCH_UP_NS, rate->round_began_ns);
    uint64_t unused_ns = rate->unused_ns + (now_ns > spent_until_ns ? now_ns - spent_until_ns : 0);
    rate->used_share = clamp(1 - (double)unused_ns / (double)(now_ns - rate->round_began_ns), 0, 1);
    rate->round_began_ns = now_ns;
    rate->unused_ns = 0;
    if (rate->used_share < TRIED_SHARE || rate->queued_samples || rate->spare_bytes_per_second > 0)
        return;
    double growth = sample->queue_ms > SHORT_QUEUE_MS ? 0.01 : growth_of(rate, playing);
    if (sample->queue_ms <= SHORT_QUEUE_MS)
        rate->settled_bytes_per_second = rate->bytes_per_second * rate->used_share / (1 + growth);
    rate->calm_rounds += rate->calm_rounds < MANY_ROUNDS;
    set(rate, rate->bytes_per_second * (1 + growth), playing);
}

void ph_yielding_rate_on_sample(ph_yielding_rate *rate, const ph_queue_sample *sample, bool playing, uint64_t now_ns) {
    if (sample->sent_ns < rate->changed_ns)
        return;
    if (sample->queue_ms <= (playing ? SHORT_QUEUE_MS : IDLE_QUEUE_MS)) {
        double share = fmin(0.9, 1 - margin_of(sample, playing));
        set(rate, fmax(rate->bytes_per_second, share * rate->spare_bytes_per_second), playing);
        rate->spare_bytes_per_second = 0;
        rate->queued_samples = 0;
    } else if (!rate->queued_samples++) {
        rate->first_queued = *sample;
    } else if (rate->queued_samples >= QUEUED_SAMPLES &&
               sample->sent_ns >= rate->first_queued.sent_ns + QUEUED_MS * 1000000ULL) {
        give_way(rate, sample, playing, now_ns);
    }
    if (sample->sent_ns >= rate->round_began_ns + TRIAL_MS * 1000000ULL)
        end_round(rate, sample, playing, now_ns);
}
