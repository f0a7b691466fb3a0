/* How long one link's packets wait in a queue on their way out, judged by the pings that go with them. No I/O. */
#pragma once

#include "path/path.h"

/* The least of a delay over the last two periods, which stands for an empty queue. */
typedef struct {
    bool known;
    uint32_t current_us, previous_us;
    uint64_t period_began_ns;
} ph_least_delay;

/* All zero knows nothing of the path. */
typedef struct {
    ph_least_delay round_trip, one_way;
    double last_ms, last_step_ms, jitter_ms;
    unsigned samples;
} ph_queue_gauge;

/* Returns the wait in milliseconds, less what the path's jitter explains. */
double ph_queue_gauge_take(ph_queue_gauge *gauge, const ph_path_delay *delay, uint64_t now_ns);
/* The round trip with empty queues; negative before the first ping. */
double ph_queue_gauge_rest_ms(const ph_queue_gauge *gauge);
