/* Holds bulk back while it is queueing in front of a player's packets. BBR alone lets two or three round trips' worth
 * into a router's buffer wherever jitter makes the line look faster than it is. No I/O. */
#pragma once

#include "base/util.h"

#include <ngtcp2/ngtcp2.h>

typedef struct {
    uint64_t quickest_ns; /* the lowest smoothed round trip */
    uint64_t calmest_ns;  /* its least variation */
    double fastest;       /* the most bytes delivered in a nanosecond */
} ph_bulk_limiter_period;

/* All zero knows nothing of the path, and holds nothing back. */
typedef struct {
    ph_bulk_limiter_period current, previous;
    uint64_t period_began_ns, counting_since_ns;
    uint64_t delivered_bytes;         /* the user adds what is acknowledged */
    uint64_t idle_ns, short_queue_ns; /* when each was last seen */
    uint64_t easing_until_ns;
    double last_rate;
    bool in_vain;
} ph_bulk_limiter;

/* How many bytes may be in flight for bulk to be sent. Call it at each turn. */
uint64_t ph_bulk_limiter_limit(ph_bulk_limiter *limiter, const ngtcp2_conn_info *info, uint64_t now_ns);
