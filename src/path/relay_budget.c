#include "path/relay_budget.h"

enum {
    QUEUE_LIMIT_MS = 20, /* above the jitter of Wi-Fi, and below what a player notices */
    GROWTH_BYTES_PER_SECOND = 8000,
    BURST_MS = 100,
    LEAST_BURST_BYTES = 12000, /* a download's half of it holds a few whole packets */
};

void ph_relay_budget_review(ph_relay_budget *budget, double queue_ms, uint64_t now_ms) {
    double seconds = (double)(now_ms - budget->reviewed_ms) / 1000;
    double rate = PH_RELAY_MOST_BYTES_PER_SECOND - budget->cut_bytes_per_second;
    double carried = (double)budget->carried_bytes / seconds;
    rate = queue_ms > QUEUE_LIMIT_MS ? 0.75 * PH_MIN(rate, carried) : rate + GROWTH_BYTES_PER_SECOND * seconds;
    rate = PH_MAX(PH_MIN(rate, PH_RELAY_MOST_BYTES_PER_SECOND), PH_RELAY_LEAST_BYTES_PER_SECOND);
    budget->cut_bytes_per_second = PH_RELAY_MOST_BYTES_PER_SECOND - rate;
    budget->reviewed_ms = now_ms;
    budget->carried_bytes = 0;
}

bool ph_relay_budget_take(ph_relay_budget *budget, size_t bytes, bool urgent, uint64_t now_ms) {
    double rate = PH_RELAY_MOST_BYTES_PER_SECOND - budget->cut_bytes_per_second;
    double burst = PH_MAX(rate * BURST_MS / 1000, LEAST_BURST_BYTES);
    if (!ph_rate_take(&budget->bucket, (double)bytes, rate, urgent ? burst : burst / 2, now_ms))
        return false;
    budget->carried_bytes += bytes;
    return true;
}
