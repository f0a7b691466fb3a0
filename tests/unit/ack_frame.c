#include "link/ack_frame.h"
#include "support/test.h"

static void expect_erased(const uint8_t *frames, size_t len, size_t erased_bytes) {
    uint8_t copy[64], expected[64];
    memcpy(copy, frames, len);
    memcpy(expected, frames, len);
    memset(expected, 0, erased_bytes);
    ph_ack_frame_erase(copy, len);
    assert_memory_equal(copy, expected, len);
}

TEST(an_acknowledgement_goes_and_what_follows_it_stays) {
    /* The numbers of 8, 4 and 2 bytes are the examples of RFC 9000, appendix A.1. MAX_DATA follows. */
    static const uint8_t frames[] = {2,    0xc2, 0x19, 0x7c, 0x5e, 0xff, 0x14, 0xe8, 0x8c, 0x9d, 0x7f, 0x3e,
                                     0x7d, 0x40, 2,    5,    0x7b, 0xbd, 1,    3,    4,    0x10, 0x25};
    expect_erased(frames, sizeof frames, sizeof frames - 2);
}

TEST(its_ecn_counts_go_with_it) {
    static const uint8_t frames[] = {3, 9, 0, 0, 9, 0x40, 0x64, 1, 2, 1};
    expect_erased(frames, sizeof frames, sizeof frames - 1);
}

TEST(other_frames_and_one_that_is_cut_short_stay) {
    static const uint8_t datagram[] = {0x31, 4, 2, 9, 0, 0}, cut_short[] = {2, 9, 0, 2, 1, 1, 1};
    expect_erased(datagram, sizeof datagram, 0);
    expect_erased(cut_short, sizeof cut_short, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_acknowledgement_goes_and_what_follows_it_stays),
        cmocka_unit_test(its_ecn_counts_go_with_it),
        cmocka_unit_test(other_frames_and_one_that_is_cut_short_stay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
