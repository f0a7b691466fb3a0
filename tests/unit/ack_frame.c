#include "link/ack_frame.h"
#include "support/test.h"

#define BYTES(...) ((ph_bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})

/* `rest` is what follows the padding. */
static void expect_trimmed(ph_bytes frames, uint64_t count, ph_bytes rest) {
    uint8_t copy[64], expected[64] = {0};
    memcpy(copy, frames.data, frames.len);
    memcpy(expected + frames.len - rest.len, rest.data, rest.len);
    ph_ack_frame_trim(copy, frames.len, count);
    assert_memory_equal(copy, expected, frames.len);
}

TEST(the_highest_packets_go_from_range_after_range) {
    /* 100 and 99, 90, and 80 to 10, after a delay of 7. A PING follows. */
    ph_bytes frames = BYTES(2, 0x40, 100, 7, 2, 1, 7, 0, 8, 0x40, 70, 1);
    expect_trimmed(frames, 0, frames);
    expect_trimmed(frames, 1, BYTES(2, 0x40, 99, 0, 2, 0, 7, 0, 8, 0x40, 70, 1));
    expect_trimmed(frames, 2, BYTES(2, 0x40, 90, 0, 1, 0, 8, 0x40, 70, 1));
    expect_trimmed(frames, 3, BYTES(2, 0x40, 80, 0, 0, 0x40, 70, 1));
    expect_trimmed(frames, 73, BYTES(2, 10, 0, 0, 0, 1));
    expect_trimmed(frames, 74, BYTES(1));
}

TEST(long_numbers_are_read_and_written) {
    /* The numbers of 8 and 4 bytes are examples of RFC 9000, appendix A.1. */
    expect_trimmed(BYTES(2, 0xc2, 0x19, 0x7c, 0x5e, 0xff, 0x14, 0xe8, 0x8c, 0x7b, 0xbd, 0, 0x9d, 0x7f, 0x3e, 0x7d), 1,
                   BYTES(2, 0xc2, 0x19, 0x7c, 0x5e, 0xff, 0x14, 0xe8, 0x8b, 0, 0, 0x9d, 0x7f, 0x3e, 0x7c));
}

TEST(its_ecn_counts_stay_or_go_with_it) {
    ph_bytes frames = BYTES(3, 9, 0, 0, 1, 0x40, 0x64, 1, 2, 1);
    expect_trimmed(frames, 1, BYTES(3, 8, 0, 0, 0, 0x40, 0x64, 1, 2, 1));
    expect_trimmed(frames, 2, BYTES(1));
}

TEST(other_frames_and_one_that_is_cut_short_stay) {
    ph_bytes datagram = BYTES(0x31, 4, 2, 9, 0, 0), cut_short = BYTES(2, 9, 0, 2, 1, 1, 1);
    expect_trimmed(datagram, 1, datagram);
    expect_trimmed(cut_short, 5, cut_short);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_highest_packets_go_from_range_after_range),
        cmocka_unit_test(long_numbers_are_read_and_written),
        cmocka_unit_test(its_ecn_counts_stay_or_go_with_it),
        cmocka_unit_test(other_frames_and_one_that_is_cut_short_stay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
