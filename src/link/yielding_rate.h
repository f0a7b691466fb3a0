/* A rate that stays just under what a line has to spare. It grows until a queue begins to form, works out from the
 * queue's growth what the line takes, and falls below that until the queue is gone. No I/O. */
#pragma once

#include "base/util.h"

typedef struct {
    uint64_t sent_ns;
    double queue_ms, rest_ms; /* the second is the round trip with no queue */
    double jitter_ms;
} ph_queue_sample;

typedef struct {
    double bytes_per_second;
    uint64_t free_ns; /* when more may be spent */

    uint64_t round_began_ns, unused_ns;
    double used_share; /* of the last round */
    unsigned calm_rounds;
    double settled_bytes_per_second; /* what the line has carried with no queue */

    uint64_t changed_ns; /* earlier samples say nothing about the present rate */
    ph_queue_sample first_queued;
    unsigned queued_samples;       /* in a row */
    double spare_bytes_per_second; /* while a queue is being drained, and otherwise 0 */
} ph_yielding_rate;

ph_yielding_rate ph_yielding_rate_make(void);
void ph_yielding_rate_spend(ph_yielding_rate *rate, size_t bytes, uint64_t now_ns);
/* With `playing` it allows a queue of a few milliseconds, and otherwise one of some tens. */
void ph_yielding_rate_on_sample(ph_yielding_rate *rate, const ph_queue_sample *sample, bool playing, uint64_t now_ns);
