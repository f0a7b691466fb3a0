#include "wire/fragment.h"
#include "support/test.h"
#include "support/vectors.h"

static uint8_t large[PH_FRAGMENTED_MAX_BYTES + PH_FRAGMENT_CONTENT_BYTES];

static ph_bytes packet_of(size_t len) {
    for (size_t i = 0; i < len; i++)
        large[i] = (uint8_t)(i * 7 + len);
    return (ph_bytes){large, len};
}

/* Feeds the fragments that `order` names, as hexadecimal digits. Only the last may complete anything. */
static ph_bytes feed(ph_fragment_assembly *assembly, ph_bytes packet, const char *order) {
    uint8_t fragment[1 + PH_FRAGMENT_CONTENT_BYTES];
    ph_bytes whole = {0};
    for (; *order; order++) {
        assert_int_equal(whole.len, 0);
        size_t len = ph_fragment_put(fragment, packet, strtoul((char[]){*order, '\0'}, NULL, 16));
        assert_int_not_equal(len, 0);
        whole = ph_fragment_assemble(assembly, (ph_bytes){fragment, len});
    }
    return whole;
}

TEST(packets_of_any_length_come_back_whole) {
    ph_fragment_assembly assembly = {0};
    assert_bytes_equal(feed(&assembly, packet_of(1461), "01"), packet_of(1461));
    assert_bytes_equal(feed(&assembly, packet_of(2920), "01"), packet_of(2920));
    assert_int_equal(ph_fragment_put((uint8_t[1]){0}, packet_of(2920), 2), 0);
    ph_bytes largest = packet_of(PH_FRAGMENTED_MAX_BYTES);
    assert_bytes_equal(feed(&assembly, largest, "0123456789a"), largest);
    ph_fragment_assembly_free(&assembly);
}

TEST(a_players_packet_passes_between_fragments) {
    ph_fragment_assembly assembly = {0};
    ph_bytes packet = packet_of(4000), small = {(const uint8_t[]){0x41, 1, 2}, 3};
    feed(&assembly, packet, "01");
    assert_bytes_equal(ph_fragment_assemble(&assembly, small), small);
    assert_bytes_equal(feed(&assembly, packet, "2"), packet);
    ph_fragment_assembly_free(&assembly);
}

TEST(a_fragment_out_of_turn_drops_its_packet_and_not_the_next) {
    static const char *const orders[] = {"12", "02", "01", "102", "021", "0112"};
    ph_fragment_assembly assembly = {0};
    ph_bytes packet = packet_of(4000);
    for (size_t i = 0; i < PH_COUNT(orders); i++) {
        assert_int_equal(feed(&assembly, packet, orders[i]).len, 0);
        assert_bytes_equal(feed(&assembly, packet, "012"), packet);
    }
    ph_fragment_assembly_free(&assembly);
}

TEST(a_packet_past_the_limit_is_dropped) {
    ph_fragment_assembly assembly = {0};
    assert_int_equal(feed(&assembly, packet_of(PH_FRAGMENTED_MAX_BYTES + 1), "0123456789ab").len, 0);
    ph_fragment_assembly_free(&assembly);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packets_of_any_length_come_back_whole),
        cmocka_unit_test(a_players_packet_passes_between_fragments),
        cmocka_unit_test(a_fragment_out_of_turn_drops_its_packet_and_not_the_next),
        cmocka_unit_test(a_packet_past_the_limit_is_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
