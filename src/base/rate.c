#include "base/rate.h"

#include <math.h>

static void refill(ph_rate *rate, double per_second, uint64_t now_ms) {
    if (now_ms > rate->updated_ms)
        rate->spent = fmax(0, rate->spent - (double)(now_ms - rate->updated_ms) * per_second / 1000);
    rate->updated_ms = now_ms;
}

bool ph_rate_take(ph_rate *rate, double amount, double per_second, double burst, uint64_t now_ms) {
    refill(rate, per_second, now_ms);
    if (rate->spent + amount > burst)
        return false;
    rate->spent += amount;
    return true;
}

uint64_t ph_rate_wait_ms(ph_rate *rate, double amount, double per_second, double burst, uint64_t now_ms) {
    refill(rate, per_second, now_ms);
    return (uint64_t)ceil(fmax(0, rate->spent + amount - burst) * 1000 / per_second);
}
