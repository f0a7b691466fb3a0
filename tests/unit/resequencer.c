#include "path/resequencer.h"

#include "support/test.h"

enum { PACKETS = 70000, A_MS = 2, THIN_EVERY = 33 };

typedef struct {
    ph_resequencer order;
    uint64_t now_ms;
    uint32_t newest_bulk;
    size_t delivered, out_of_order;
    uint64_t delivered_ms[PACKETS];
} receiver;

static receiver r;

static void deliver(void *context PH_UNUSED, uint8_t generation, ph_bytes packet) {
    uint32_t index = (uint32_t)ph_load_be(packet.data, packet.len);
    assert_int_equal(generation, 3);
    assert_int_equal(r.delivered_ms[index], 0);
    r.delivered_ms[index] = r.now_ms;
    r.delivered++;
    if (index % THIN_EVERY) {
        r.out_of_order += index < r.newest_bulk;
        r.newest_bulk = PH_MAX(r.newest_bulk, index);
    }
}

static int start(void **state PH_UNUSED) {
    ph_resequencer_free(&r.order);
    memset(&r, 0, sizeof r);
    r.order.deliver = deliver;
    r.now_ms = 1000;
    return 0;
}

static void arrive(uint32_t index) {
    uint8_t content[4];
    ph_store_be(content, sizeof content, index);
    ph_packet_header header = {.number = (uint16_t)index, .generation = 3, .may_wait = index % THIN_EVERY != 0};
    ph_resequencer_take(&r.order, &header, (ph_bytes){content, sizeof content}, r.now_ms);
    ph_resequencer_poll(&r.order, r.now_ms);
}

TEST(a_download_comes_out_in_order_and_a_players_packets_never_wait) {
    static uint64_t arrival_ms[PACKETS];
    uint64_t seed = 1;
    for (uint32_t i = 0; i < PACKETS; i++)
        arrival_ms[i] = r.now_ms + i / A_MS + test_random_below(&seed, 21);
    for (uint32_t first = 0; first < PACKETS; r.now_ms++) {
        for (uint32_t i = first; i < PH_MIN(first + 22 * A_MS, PACKETS); i++)
            if (arrival_ms[i] == r.now_ms)
                arrive(i);
        while (first < PACKETS && arrival_ms[first] <= r.now_ms)
            first++;
    }
    assert_int_equal(r.delivered, PACKETS);
    assert_in_range(r.out_of_order, 1, 30); /* only until it has learnt how late they come */
    for (uint32_t i = 0; i < PACKETS; i++)
        assert_in_range(r.delivered_ms[i] - arrival_ms[i], 0, i % THIN_EVERY ? 20 : 0);
}

TEST(on_a_path_that_keeps_its_order_nothing_waits_for_a_lost_packet) {
    for (uint32_t i = 0; i < 1000; i++, r.now_ms++)
        if (i % 10 != 5)
            arrive(i);
    assert_int_equal(r.delivered, 900);
    assert_null(r.order.held);
}

TEST(a_gap_is_given_up_a_little_after_gaps_have_filled_and_the_habit_is_forgotten) {
    arrive(1);
    arrive(3);
    r.now_ms += 8;
    arrive(2);
    arrive(5);
    assert_int_equal(ph_resequencer_poll(&r.order, r.now_ms), r.now_ms + 12);
    ph_resequencer_poll(&r.order, r.now_ms += 11);
    assert_int_equal(r.delivered_ms[5], 0);
    assert_int_equal(ph_resequencer_poll(&r.order, ++r.now_ms), UINT64_MAX);
    assert_int_equal(r.delivered_ms[5], r.now_ms);
    r.now_ms += 10000;
    arrive(7);
    assert_int_equal(r.delivered_ms[7], r.now_ms);
    assert_null(r.order.held);
}

TEST(no_more_than_the_limit_are_held) {
    arrive(1);
    arrive(3);
    arrive(2);
    for (uint32_t i = 5; i < 5 + PH_RESEQUENCER_PACKETS; i++)
        arrive(i);
    assert_int_equal(r.delivered, 3 + PH_RESEQUENCER_PACKETS);
    arrive(20000);
    assert_int_equal(r.delivered_ms[20000], r.now_ms);
}

TEST(acknowledgements_are_put_off_only_while_an_overtaken_packet_may_come) {
    arrive(THIN_EVERY - 3);
    arrive(THIN_EVERY - 2);
    arrive(THIN_EVERY);
    assert_int_equal(ph_resequencer_withhold_ack(&r.order, r.now_ms), 0);
    r.now_ms += 8;
    for (uint32_t i = THIN_EVERY - 1; i <= 2 * THIN_EVERY; i++)
        if (i != THIN_EVERY && i != 2 * THIN_EVERY - 1)
            arrive(i);
    assert_int_equal(ph_resequencer_early_packets(&r.order), 1);
    assert_int_equal(ph_resequencer_withhold_ack(&r.order, r.now_ms), r.now_ms + 12);
    r.now_ms++;
    arrive(2 * THIN_EVERY - 1);
    assert_int_equal(ph_resequencer_early_packets(&r.order), 0);
    assert_int_equal(ph_resequencer_withhold_ack(&r.order, r.now_ms), 0);
}

/* Teaches a patience of 12 ms, and lets two packets of a player's and one of a download overtake number 4. */
static void open_a_gap(void) {
    arrive(1);
    arrive(3);
    r.now_ms += 8;
    arrive(2);
    arrive(THIN_EVERY);
    arrive(THIN_EVERY + 1);
    arrive(2 * THIN_EVERY);
    assert_int_equal(ph_resequencer_early_packets(&r.order), 2);
}

TEST(an_acknowledgement_waits_for_at_most_ten_packets) {
    open_a_gap();
    for (uint32_t i = 4; i < 14; i++) {
        assert_int_not_equal(ph_resequencer_withhold_ack(&r.order, r.now_ms), 0);
        arrive(i);
    }
    assert_int_equal(ph_resequencer_withhold_ack(&r.order, r.now_ms), 0);
    assert_int_equal(ph_resequencer_early_packets(&r.order), 2);
    assert_int_not_equal(ph_resequencer_withhold_ack(&r.order, r.now_ms), 0);
}

TEST(an_acknowledgement_waits_for_at_most_twice_the_patience) {
    open_a_gap();
    assert_int_not_equal(ph_resequencer_withhold_ack(&r.order, r.now_ms), 0);
    assert_int_not_equal(ph_resequencer_withhold_ack(&r.order, r.now_ms + 23), 0);
    assert_int_equal(ph_resequencer_withhold_ack(&r.order, r.now_ms + 24), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_download_comes_out_in_order_and_a_players_packets_never_wait, start),
        cmocka_unit_test_setup(on_a_path_that_keeps_its_order_nothing_waits_for_a_lost_packet, start),
        cmocka_unit_test_setup(a_gap_is_given_up_a_little_after_gaps_have_filled_and_the_habit_is_forgotten, start),
        cmocka_unit_test_setup(no_more_than_the_limit_are_held, start),
        cmocka_unit_test_setup(acknowledgements_are_put_off_only_while_an_overtaken_packet_may_come, start),
        cmocka_unit_test_setup(an_acknowledgement_waits_for_at_most_ten_packets, start),
        cmocka_unit_test_setup(an_acknowledgement_waits_for_at_most_twice_the_patience, start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
