#include "path/relay_budget.h"
#include "support/test.h"

typedef struct {
    double download_bytes_per_second, queue_ms;
    unsigned game_packets_lost;
} outcome;

/* A download that never backs off and a game, relayed over an uplink of that rate. Of the last half of a minute. */
static outcome relay_over(ph_relay_budget *budget, double uplink_bytes_per_second, uint64_t start_ms) {
    outcome result = {0};
    double queued_bytes = 0;
    for (uint64_t ms = 0; ms < 60000; ms++) {
        uint64_t now_ms = start_ms + ms;
        double queue_ms = 1000 * queued_bytes / uplink_bytes_per_second;
        if (now_ms - budget->reviewed_ms >= PH_RELAY_REVIEW_MS)
            ph_relay_budget_review(budget, queue_ms, now_ms);
        size_t download = ph_relay_budget_take(budget, 1400, false, now_ms) ? 1400 : 0;
        size_t game = ms % 16 == 0 ? 200 : 0;
        result.game_packets_lost += game && !ph_relay_budget_take(budget, game, true, now_ms);
        queued_bytes = PH_MAX(0, queued_bytes + (double)(download + game) - uplink_bytes_per_second / 1000);
        result.download_bytes_per_second += ms >= 30000 ? (double)download / 30 : 0;
        result.queue_ms += ms >= 30000 ? queue_ms / 30000 : 0;
    }
    return result;
}

TEST(it_stops_at_its_limit_yields_to_a_queue_and_recovers_and_games_always_pass) {
    ph_relay_budget budget = {0};
    outcome wide = relay_over(&budget, 10e6, 1000), thin = relay_over(&budget, 125000, 61000),
            again = relay_over(&budget, 10e6, 121000);
    assert_in_range((uint64_t)wide.download_bytes_per_second, 230000, PH_RELAY_MOST_BYTES_PER_SECOND);
    assert_in_range((uint64_t)thin.download_bytes_per_second, 60000, 125000);
    assert_in_range((uint64_t)thin.queue_ms, 0, 20);
    assert_in_range((uint64_t)again.download_bytes_per_second, 230000, PH_RELAY_MOST_BYTES_PER_SECOND);
    assert_in_range(wide.game_packets_lost + thin.game_packets_lost + again.game_packets_lost, 0, 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_stops_at_its_limit_yields_to_a_queue_and_recovers_and_games_always_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
