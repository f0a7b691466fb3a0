/* Whether this member's own leg to the relay works by UDP, found by binding to it now and then. No I/O. */
#pragma once

#include "base/util.h"

typedef struct {
    bool works;
    bool doubted;
    unsigned misses;
    uint64_t bind_ms, waiting_since_ms, answered_ms, rtt_ms;
} ph_relay_leg;

void ph_relay_leg_start(ph_relay_leg *leg, uint64_t now_ms);
/* Something else has gone quiet, and this may be why. */
void ph_relay_leg_doubt(ph_relay_leg *leg, uint64_t now_ms);
/* An answer to any BIND that is awaited. */
void ph_relay_leg_on_bound(ph_relay_leg *leg, size_t bytes, uint64_t now_ms);
/* The size of a BIND to send now, or 0. The next deadline is `bind_ms`. */
size_t ph_relay_leg_poll(ph_relay_leg *leg, uint64_t now_ms);
