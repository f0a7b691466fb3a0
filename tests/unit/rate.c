#include "base/rate.h"
#include "support/test.h"

TEST(a_burst_then_the_rate) {
    ph_rate rate = {0};
    assert_true(ph_rate_take(&rate, 5, 10, 5, 1000));
    assert_int_equal(ph_rate_wait_ms(&rate, 1, 10, 5, 1000), 100);
    assert_false(ph_rate_take(&rate, 1, 10, 5, 1099));
    assert_true(ph_rate_take(&rate, 1, 10, 5, 1101));
}

TEST(idle_time_saves_up_no_more_than_the_burst) {
    ph_rate rate = {0};
    assert_true(ph_rate_take(&rate, 5, 10, 5, 0));
    assert_false(ph_rate_take(&rate, 6, 10, 5, 3600000));
    assert_int_equal(ph_rate_wait_ms(&rate, 5, 10, 5, 3600000), 0);
}

TEST(a_greedy_taker_gets_the_rate) {
    ph_rate rate = {0};
    uint64_t seed = 1, now_ms = 0, taken = 0;
    for (; now_ms < 100000; now_ms += test_random_below(&seed, 50))
        while (ph_rate_take(&rate, 1, 100, 20, now_ms))
            taken++;
    assert_in_range(taken, 10000 + 20 - 6, 10000 + 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_then_the_rate),
        cmocka_unit_test(idle_time_saves_up_no_more_than_the_burst),
        cmocka_unit_test(a_greedy_taker_gets_the_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
