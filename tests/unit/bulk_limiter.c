#include "link/bulk_limiter.h"
#include "support/test.h"

enum { BYTES_A_MS = 12500 };

typedef struct {
    ph_bulk_limiter limiter;
    uint64_t now_ms, least_ms, swing_ms;
} line;

/* Runs a download at 100 Mbit/s, and returns the last limit. */
static uint64_t download(line *l, uint64_t duration_ms, uint64_t rtt_ms) {
    ngtcp2_conn_info info = {.min_rtt = l->least_ms * NGTCP2_MILLISECONDS,
                             .smoothed_rtt = rtt_ms * NGTCP2_MILLISECONDS,
                             .rttvar = l->swing_ms * NGTCP2_MILLISECONDS,
                             .bytes_in_flight = BYTES_A_MS * rtt_ms};
    uint64_t limit = 0;
    for (uint64_t end_ms = l->now_ms + duration_ms; l->now_ms < end_ms;) {
        l->limiter.delivered_bytes += BYTES_A_MS;
        limit = ph_bulk_limiter_limit(&l->limiter, &info, ++l->now_ms * NGTCP2_MILLISECONDS);
    }
    return limit;
}

TEST(a_growing_queue_is_held_to_a_sixth_of_the_round_trip) {
    line l = {.least_ms = 60};
    assert_int_equal(download(&l, 2000, 60), UINT64_MAX);
    l.limiter.delivered_bytes += 2000000; /* held up behind a lost packet */
    assert_in_range(download(&l, 3000, 75), 69 * BYTES_A_MS, 71 * BYTES_A_MS);
}

TEST(it_lets_go_in_two_steps_once_the_queue_has_drained) {
    line l = {.least_ms = 60};
    download(&l, 2000, 60);
    download(&l, 1000, 75);
    assert_in_range(download(&l, 1900, 69), 92 * BYTES_A_MS, 94 * BYTES_A_MS);
    assert_int_equal(download(&l, 200, 69), UINT64_MAX);
}

TEST(a_round_trip_that_always_swings_is_no_queue) {
    line l = {.least_ms = 60, .swing_ms = 5};
    download(&l, 2000, 60);
    assert_int_equal(download(&l, 1000, 75), UINT64_MAX);
}

TEST(the_swing_that_a_download_causes_is_no_excuse_for_its_queue) {
    line l = {.least_ms = 60};
    download(&l, 2000, 60);
    l.swing_ms = 5;
    assert_in_range(download(&l, 6000, 75), 69 * BYTES_A_MS, 71 * BYTES_A_MS);
}

TEST(a_line_that_is_empty_for_a_moment_starts_no_new_run_up) {
    line l = {.least_ms = 60};
    download(&l, 2000, 60);
    ngtcp2_conn_info emptied = {.min_rtt = 60 * NGTCP2_MILLISECONDS, .smoothed_rtt = 60 * NGTCP2_MILLISECONDS};
    ph_bulk_limiter_limit(&l.limiter, &emptied, l.now_ms * NGTCP2_MILLISECONDS);
    assert_int_not_equal(download(&l, 100, 75), UINT64_MAX);
}

TEST(a_download_may_first_find_the_rate) {
    line l = {.least_ms = 60};
    download(&l, 1, 60);
    assert_int_equal(download(&l, 900, 80), UINT64_MAX);
    assert_int_not_equal(download(&l, 200, 80), UINT64_MAX);
}

TEST(it_gives_way_to_no_queue_of_others) {
    line l = {.least_ms = 60};
    download(&l, 2000, 60);
    assert_int_not_equal(download(&l, 500, 150), UINT64_MAX);
    assert_int_equal(download(&l, 500, 150), UINT64_MAX);
    download(&l, 10, 60);
    assert_int_not_equal(download(&l, 10, 150), UINT64_MAX);
}

TEST(a_longer_path_is_no_queue) {
    line l = {.least_ms = 2};
    download(&l, 2000, 2);
    l.least_ms = 80;
    assert_int_equal(download(&l, 10, 82), UINT64_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_growing_queue_is_held_to_a_sixth_of_the_round_trip),
        cmocka_unit_test(it_lets_go_in_two_steps_once_the_queue_has_drained),
        cmocka_unit_test(a_round_trip_that_always_swings_is_no_queue),
        cmocka_unit_test(the_swing_that_a_download_causes_is_no_excuse_for_its_queue),
        cmocka_unit_test(a_line_that_is_empty_for_a_moment_starts_no_new_run_up),
        cmocka_unit_test(a_download_may_first_find_the_rate),
        cmocka_unit_test(it_gives_way_to_no_queue_of_others),
        cmocka_unit_test(a_longer_path_is_no_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
