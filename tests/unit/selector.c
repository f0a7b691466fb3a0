#include "path/selector.h"
#include "path/loss.h"
#include "support/test.h"
#include "wire/packet.h"

static ph_selector selector;
static uint64_t now_ms, pings;
/* The largest ping that each kind of route carries. */
static size_t carries[3];

static void run_for(uint64_t ms) {
    for (uint64_t end_ms = now_ms + ms; now_ms < end_ms; now_ms += 10) {
        size_t bytes;
        for (const ph_route *route; (route = ph_selector_poll(&selector, now_ms, &bytes)); pings++)
            if (bytes <= carries[route->kind])
                ph_selector_on_answer(&selector, &selector.routes[route - selector.routes], bytes, 10, now_ms);
    }
}

static void start(size_t relayed, size_t punched, size_t direct) {
    static char sockets[3];
    now_ms = 100000;
    memcpy(carries, (size_t[]){relayed, punched, direct}, sizeof carries);
    ph_selector_init(&selector, now_ms);
    for (ph_path_kind kind = PH_PATH_PUNCHED; kind <= PH_PATH_DIRECT; kind++) {
        ph_addr remote = ph_addr_loopback(AF_INET, (uint16_t)kind);
        ph_selector_route(&selector, &sockets[kind], &remote, kind, now_ms)->listed = true;
    }
    run_for(100);
}

static void assert_working(ph_path_kind kind) {
    assert_true(selector.working);
    assert_int_equal(ph_selector_active(&selector)->kind, kind);
}

TEST(each_failure_demotes_and_each_return_promotes) {
    start(1500, 1500, 1500);
    for (ph_path_kind kind = PH_PATH_DIRECT; kind > PH_PATH_RELAYED; kind--) {
        assert_working(kind);
        carries[kind] = 0;
        run_for(2000);
    }
    assert_working(PH_PATH_RELAYED);
    run_for(60000);
    carries[PH_PATH_DIRECT] = 1500;
    run_for(8100);
    assert_working(PH_PATH_DIRECT);
}

TEST(a_route_that_carries_only_small_packets_is_not_taken) {
    start(1500, 0, PH_PACKET_FULL_BYTES - 1);
    run_for(30000);
    assert_working(PH_PATH_RELAYED);
    assert_int_equal(selector.switches, 0);
}

TEST(when_all_have_failed_all_are_tried_again_often) {
    start(1500, 1500, 1500);
    memset(carries, 0, sizeof carries);
    run_for(50000);
    assert_false(selector.working);
    uint8_t switches = selector.switches;
    carries[PH_PATH_PUNCHED] = 1500;
    run_for(800);
    assert_working(PH_PATH_PUNCHED);
    assert_int_equal(selector.switches, switches + 1);
}

TEST(a_hiccup_changes_nothing) {
    start(1500, 0, 1500);
    uint8_t switches = selector.switches;
    for (int i = 0; i < 20; i++) {
        carries[PH_PATH_DIRECT] = 0;
        run_for(450);
        carries[PH_PATH_DIRECT] = 1500;
        run_for(770);
    }
    assert_int_equal(selector.switches, switches);
}

TEST(copies_start_with_a_gap_and_stay_within_their_budget) {
    ph_loss loss = {0};
    for (uint16_t number = 65530; number != 5; number++)
        ph_loss_on_packet(&loss, &(ph_packet_header){.number = number}, 1000);
    assert_false(ph_loss_take_copy(&loss, 100, 1000));
    ph_loss_on_packet(&loss, &(ph_packet_header){.number = 6}, 1000);
    int copies = 0;
    while (ph_loss_take_copy(&loss, 100, 1000))
        copies++;
    assert_int_equal(copies, 160);
    assert_true(ph_loss_take_copy(&loss, 100, 60999));
    assert_false(ph_loss_take_copy(&loss, 100, 61000));
}

static uint64_t pings_in_a_stall(bool relaxed) {
    start(1500, 1500, 1500);
    selector.relaxed = relaxed;
    run_for(3000);
    memset(carries, 0, sizeof carries);
    pings = 0;
    run_for(4000);
    return pings;
}

TEST(a_relaxed_path_sits_out_a_stall_with_few_pings_and_still_notices_a_failure) {
    uint64_t usual = pings_in_a_stall(false);
    assert_false(selector.working);
    assert_in_range(pings_in_a_stall(true), 1, usual / 4);
    assert_working(PH_PATH_DIRECT);
    carries[PH_PATH_RELAYED] = 1500;
    run_for(5000);
    assert_working(PH_PATH_RELAYED);
}

TEST(a_relaxed_path_that_works_tries_no_relaying_member) {
    for (int relaxed = 0; relaxed <= 1; relaxed++) {
        size_t bytes;
        start(1500, 1500, 1500);
        run_for(3000);
        selector.relaxed = relaxed;
        const ph_route *added = ph_selector_member_route(&selector, 7, now_ms);
        bool was_pinged = false;
        for (const ph_route *route; (route = ph_selector_poll(&selector, now_ms, &bytes));)
            was_pinged |= route == added;
        assert_int_equal(was_pinged, !relaxed);
    }
}

TEST(members_that_once_could_relay_keep_no_new_route_out) {
    start(1500, 1500, 1500);
    run_for(3000);
    for (uint32_t member = 1; member <= 2 * PH_MAX_ROUTES; member++)
        assert_non_null(ph_selector_member_route(&selector, member, now_ms));
    ph_addr remote = ph_addr_loopback(AF_INET, 9999);
    assert_non_null(ph_selector_route(&selector, &selector, &remote, PH_PATH_PUNCHED, now_ms));
    assert_working(PH_PATH_DIRECT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_relaxed_path_sits_out_a_stall_with_few_pings_and_still_notices_a_failure),
        cmocka_unit_test(a_relaxed_path_that_works_tries_no_relaying_member),
        cmocka_unit_test(members_that_once_could_relay_keep_no_new_route_out),
        cmocka_unit_test(each_failure_demotes_and_each_return_promotes),
        cmocka_unit_test(a_route_that_carries_only_small_packets_is_not_taken),
        cmocka_unit_test(when_all_have_failed_all_are_tried_again_often),
        cmocka_unit_test(a_hiccup_changes_nothing),
        cmocka_unit_test(copies_start_with_a_gap_and_stay_within_their_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
