/* A token bucket. */
#pragma once

#include "base/util.h"

/* All zero is a full bucket. Rate and burst are arguments, so that many buckets share one setting. */
typedef struct {
    double spent;
    uint64_t updated_ms;
} ph_rate;

/* Takes `amount` if that much is there. */
bool ph_rate_take(ph_rate *rate, double amount, double per_second, double burst, uint64_t now_ms);
/* How long until `amount` can be taken; 0 if now. */
uint64_t ph_rate_wait_ms(ph_rate *rate, double amount, double per_second, double burst, uint64_t now_ms);
