#include "path/parity.h"
#include "path/loss.h"
#include "support/test.h"

enum { GROUP_SIZE = 12, LONGEST = 1400 };

static uint8_t contents[GROUP_SIZE][LONGEST];
static size_t lengths[GROUP_SIZE];

/* Sends a group and its rows, of which those in the mask `lost` do not arrive; the rows' bits follow the packets'.
 * Checks what the mender makes of them, and returns the mask of the packets that it brought back. */
static unsigned send_group(ph_mender *mender, uint16_t first, uint8_t rows, unsigned lost, uint64_t *seed) {
    static ph_parity_maker maker;
    for (size_t i = 0; i < GROUP_SIZE; i++) {
        lengths[i] = i % 2 ? LONGEST : 1 + test_random_below(seed, LONGEST - 2);
        test_random_bytes(seed, contents[i], lengths[i]);
        contents[i][lengths[i] - 1 - i % 2] |= 1; /* a full packet may end in a zero */
        contents[i][lengths[i] - 1] *= i != 1;
        ph_packet_header header = {.number = (uint16_t)(first + i), .generation = 7};
        ph_bytes content = {contents[i], lengths[i]};
        assert_int_equal(ph_parity_add(&maker, &header, content, (ph_parity_plan){GROUP_SIZE, rows}),
                         i == GROUP_SIZE - 1 ? rows : 0);
        if (!(lost >> i & 1))
            ph_mender_keep(mender, &header, content);
    }
    assert_int_equal(maker.len, LONGEST);
    unsigned back = 0;
    for (ph_parity_header group = maker.group; group.row < rows; group.row++) {
        ph_mended mended[PH_PARITY_MAX_ROWS];
        ph_bytes row = {maker.rows[group.row], maker.len};
        for (size_t n = lost >> (GROUP_SIZE + group.row) & 1 ? 0 : ph_mender_mend(mender, &group, row, mended); n--;) {
            uint16_t place = mended[n].header.number - first;
            assert_int_equal(mended[n].header.generation, 7);
            assert_int_equal(mended[n].content.len, lengths[place]);
            assert_memory_equal(mended[n].content.data, contents[place], lengths[place]);
            back |= 1U << place;
        }
    }
    return back;
}

TEST(as_many_packets_are_rebuilt_as_rows_arrive_and_no_more) {
    ph_mender mender = {0};
    uint64_t seed = 1;
    uint16_t first = 64000;
    send_group(&mender, first, 1, 0, &seed);
    for (int round = 0; round < 2000; round++) {
        uint8_t rows = (uint8_t)(1 + round % PH_PARITY_MAX_ROWS);
        unsigned lost = 0;
        for (uint64_t n = test_random_below(&seed, rows + 3U); n--;)
            lost |= 1U << test_random_below(&seed, GROUP_SIZE + rows);
        assert_int_equal(send_group(&mender, first += GROUP_SIZE, rows, lost, &seed),
                         __builtin_popcount(lost) <= rows ? lost % (1U << GROUP_SIZE) : 0);
    }
    ph_mender_free(&mender);
}

TEST(the_first_row_is_the_xor_that_the_first_release_knows) {
    ph_parity_maker maker = {0};
    for (uint16_t number = 0; number < 3; number++) {
        memset(contents[0], 0x13 << number, LONGEST);
        ph_parity_add(&maker, &(ph_packet_header){.number = number}, (ph_bytes){contents[0], LONGEST},
                      (ph_parity_plan){3, 4});
    }
    assert_int_equal(maker.rows[0][LONGEST - 1], 0x13 ^ 0x26 ^ 0x4c);
}

TEST(thin_traffic_gets_no_parity) {
    ph_parity_maker maker = {0};
    for (uint16_t number = 0; number < 100; number++)
        assert_int_equal(ph_parity_add(&maker, &(ph_packet_header){.number = number}, (ph_bytes){contents[0], 200},
                                       (ph_parity_plan){GROUP_SIZE, 2}),
                         0);
}

TEST(a_mender_that_gets_no_more_parity_frees_its_memory) {
    ph_mender mender = {0};
    uint64_t seed = 1;
    send_group(&mender, 0, 1, 0, &seed);
    assert_non_null(mender.memory);
    for (uint16_t number = GROUP_SIZE; number < 2000; number++)
        ph_mender_keep(&mender, &(ph_packet_header){.number = number}, (ph_bytes){contents[0], 200});
    assert_null(mender.memory);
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
    assert_int_equal(ph_loss_parity_plan(&(ph_loss){.told = PH_LOSS_MEDIUM}, 100, false).packets, 12);
    assert_int_equal(ph_loss_parity_plan(&(ph_loss){.told = PH_LOSS_MEDIUM}, 99, false).packets, 5);
    assert_int_equal(ph_loss_parity_plan(&(ph_loss){.told = PH_LOSS_RARE}, 10, true).rows, 0);
}

TEST(only_a_member_that_knows_several_rows_gets_them) {
    for (size_t window = 0; window < 300; window++)
        assert_int_equal(ph_loss_parity_plan(&(ph_loss){.told = PH_LOSS_HEAVY}, window, false).rows, 1);
    assert_int_equal(ph_loss_parity_plan(&(ph_loss){.told = PH_LOSS_HEAVY}, 100, true).rows, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(as_many_packets_are_rebuilt_as_rows_arrive_and_no_more),
        cmocka_unit_test(the_first_row_is_the_xor_that_the_first_release_knows),
        cmocka_unit_test(only_a_member_that_knows_several_rows_gets_them),
        cmocka_unit_test(thin_traffic_gets_no_parity),
        cmocka_unit_test(a_mender_that_gets_no_more_parity_frees_its_memory),
        cmocka_unit_test(scattered_loss_asks_for_parity_and_a_full_queue_does_not),
        cmocka_unit_test(a_narrow_window_gets_more_parity_and_a_clean_path_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
