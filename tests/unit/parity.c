#include "path/parity.h"
#include "path/loss.h"
#include "support/test.h"

enum { GROUP = 12, LONGEST = 1400 };

static uint8_t contents[GROUP][LONGEST];
static size_t lengths[GROUP];

/* Sends a group, of which those in the mask `lost` do not arrive. Returns what the mender makes of its parity. */
static ph_bytes send_group(ph_mender *mender, uint16_t first, unsigned lost, uint64_t *seed) {
    ph_parity_maker maker = {0};
    ph_bytes parity = {0};
    for (size_t i = 0; i < GROUP; i++) {
        lengths[i] = i % 2 ? LONGEST : 1 + test_random_below(seed, LONGEST);
        test_random_bytes(seed, contents[i], lengths[i]);
        contents[i][lengths[i] - 1] |= 1;
        ph_packet_header header = {.number = (uint16_t)(first + i), .generation = 7};
        assert_int_equal(parity.len, 0);
        parity = ph_parity_add(&maker, &header, (ph_bytes){contents[i], lengths[i]}, GROUP);
        if (!(lost >> i & 1))
            ph_mender_keep(mender, &header, (ph_bytes){contents[i], lengths[i]}, 1000);
    }
    assert_int_equal(parity.len, LONGEST);
    uint8_t generation = 0;
    ph_bytes mended = ph_mender_mend(mender, &maker.group, parity, &generation);
    assert_int_equal(generation, mended.len ? 7 : 0);
    return mended;
}

TEST(any_one_packet_of_a_group_is_rebuilt_and_two_are_not) {
    ph_mender mender = {0};
    uint64_t seed = 1;
    uint16_t first = 64000;
    send_group(&mender, first, 0, &seed);
    for (int round = 0; round < 500; round++) {
        size_t one = test_random_below(&seed, GROUP);
        ph_bytes mended = send_group(&mender, first += GROUP, 1U << one, &seed);
        assert_int_equal(mended.len, lengths[one]);
        assert_memory_equal(mended.data, contents[one], mended.len);
        assert_int_equal(mender.awaited_until_ms, 0);
        assert_int_equal(send_group(&mender, first += GROUP, 0, &seed).len, 0);
        assert_int_equal(send_group(&mender, first += GROUP, 1U << one | 1U << (one + 1) % GROUP, &seed).len, 0);
    }
    ph_mender_free(&mender);
}

TEST(thin_traffic_gets_no_parity) {
    ph_parity_maker maker = {0};
    for (uint16_t number = 0; number < 100; number++)
        assert_int_equal(
            ph_parity_add(&maker, &(ph_packet_header){.number = number}, (ph_bytes){contents[0], 200}, GROUP).len, 0);
}

TEST(a_mender_that_gets_no_more_parity_frees_its_memory) {
    ph_mender mender = {0};
    uint64_t seed = 1;
    send_group(&mender, 0, 0, &seed);
    assert_non_null(mender.recent);
    for (uint16_t number = GROUP; number < 2000; number++)
        ph_mender_keep(&mender, &(ph_packet_header){.number = number}, (ph_bytes){contents[0], 200}, 1000);
    assert_null(mender.recent);
}

/* In every `period` packets, `burst` in a row are lost. */
static ph_loss_level level_at(unsigned period, unsigned burst) {
    ph_loss loss = {0};
    for (unsigned number = 0; number < 100000; number++)
        if (number % period >= burst)
            ph_loss_on_packet(&loss, &(ph_packet_header){.number = (uint16_t)number}, 1000);
    return ph_loss_seen(&loss, 1000);
}

TEST(scattered_loss_asks_for_parity_and_a_full_queue_does_not) {
    assert_int_equal(level_at(100, 0), PH_LOSS_NONE);
    assert_int_equal(level_at(1000, 1), PH_LOSS_RARE);
    assert_int_equal(level_at(100, 1), PH_LOSS_LIGHT);
    assert_int_equal(level_at(50, 1), PH_LOSS_MEDIUM);
    assert_int_equal(level_at(20, 1), PH_LOSS_HEAVY);
    assert_int_equal(level_at(200, 20), PH_LOSS_RARE);
}

TEST(a_narrow_window_gets_more_parity_and_a_clean_path_none) {
    assert_int_equal(ph_loss_parity_group(&(ph_loss){.told = PH_LOSS_MEDIUM}, 100), 12);
    assert_int_equal(ph_loss_parity_group(&(ph_loss){.told = PH_LOSS_MEDIUM}, 99), 5);
    assert_int_equal(ph_loss_parity_group(&(ph_loss){.told = PH_LOSS_RARE}, 10), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_one_packet_of_a_group_is_rebuilt_and_two_are_not),
        cmocka_unit_test(thin_traffic_gets_no_parity),
        cmocka_unit_test(a_mender_that_gets_no_more_parity_frees_its_memory),
        cmocka_unit_test(scattered_loss_asks_for_parity_and_a_full_queue_does_not),
        cmocka_unit_test(a_narrow_window_gets_more_parity_and_a_clean_path_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
