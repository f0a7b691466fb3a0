#include "support/takeover_sim.h"
#include "support/test.h"

#define EACH_SEED(seed) for (uint64_t seed = 1; (seed) <= 40; (seed)++)

static sim_room room;

static void open_room(size_t count, uint64_t seed) {
    sim_init(&room, count, seed);
    sim_open(&room);
    room.elections = 0;
}

static sim_member *only_host(void) {
    assert_int_equal(sim_hosts(&room), 1);
    sim_member *host = room.members;
    while (!host->alive || host->core.self.seat == PH_SEAT_GUEST)
        host++;
    assert_int_equal(host->core.self.seat, PH_SEAT_HOST);
    return host;
}

TEST(a_killed_host_is_replaced_within_seconds_and_the_epoch_grows_by_one) {
    EACH_SEED(seed) {
        open_room(2 + seed % 5, seed);
        uint64_t epoch = room.members[0].core.self.epoch;
        sim_kill(&room, 0);
        sim_run(&room, 1000);
        assert_int_equal(room.elections, 0);
        sim_run(&room, 6000);
        assert_int_equal(only_host()->core.self.epoch, epoch + 1);
        assert_int_equal(room.elections, 1);
    }
}

TEST(the_next_host_starts_from_the_newest_version_that_anybody_holds) {
    EACH_SEED(seed) {
        open_room(4, seed);
        room.members[3].core.self.offer = PH_OFFER_NONE;
        room.members[3].newest.number += 5;
        ph_tip newest = room.members[3].newest;
        sim_kill(&room, 0);
        sim_run(&room, 9000);
        assert_int_equal(only_host()->base.number, newest.number + 1);
    }
}

TEST(a_hiccup_of_the_host_changes_nothing) {
    EACH_SEED(seed) {
        open_room(4, seed);
        room.server_up = seed % 2;
        room.members[0].network = 1;
        sim_run(&room, 18000);
        room.members[0].network = 0;
        sim_run(&room, 60000);
        assert_int_equal(room.elections, 0);
    }
}

TEST(a_silent_host_is_replaced_after_20_seconds_and_yields_on_its_return) {
    EACH_SEED(seed) {
        open_room(3, seed);
        room.members[0].network = 1;
        sim_run(&room, 25000);
        assert_int_equal(room.elections, 1);
        room.members[0].network = 0;
        sim_run(&room, 3000);
        assert_ptr_not_equal(only_host(), &room.members[0]);
    }
}

TEST(a_guest_whose_own_network_drops_never_deposes_the_host) {
    EACH_SEED(seed) {
        open_room(2 + seed % 3, seed);
        room.members[1].network = 1;
        sim_run(&room, seed * 5000);
        room.members[1].network = 0;
        sim_run(&room, 60000);
        assert_int_equal(room.elections, 0);
    }
}

TEST(a_server_outage_deposes_nobody) {
    EACH_SEED(seed) {
        open_room(4, seed);
        room.server_up = false;
        sim_run(&room, seed * 3000);
        room.server_up = true;
        sim_run(&room, 60000);
        assert_int_equal(room.elections, 0);
    }
}

TEST(with_no_server_it_takes_a_majority) {
    EACH_SEED(seed) {
        open_room(6, seed);
        room.server_up = false;
        sim_kill(&room, 0);
        room.members[1].network = room.members[2].network = 1;
        sim_run(&room, 120000);
        assert_true(only_host() >= &room.members[3]);
    }
}

TEST(a_member_that_reaches_nobody_elects_itself_only_if_the_host_handed_over) {
    open_room(2, 1);
    room.server_up = false;
    sim_kill(&room, 0);
    sim_run(&room, 300000);
    assert_int_equal(room.elections, 0);

    open_room(2, 1);
    room.server_up = false;
    sim_quit(&room, 0);
    sim_run(&room, 3000);
    assert_ptr_equal(only_host(), &room.members[1]);
}

TEST(the_next_in_line_tries_when_a_game_fails_to_start) {
    EACH_SEED(seed) {
        open_room(4, seed);
        room.members[1].game_fails = room.members[2].game_fails = true;
        sim_quit(&room, 0);
        sim_run(&room, 12000);
        assert_ptr_equal(only_host(), &room.members[3]);
    }
}

TEST(a_former_host_joins_the_current_one) {
    EACH_SEED(seed) {
        open_room(3, seed);
        sim_kill(&room, 0);
        sim_run(&room, 30000);
        sim_start(&room, 0);
        sim_run(&room, 60000);
        assert_ptr_not_equal(only_host(), &room.members[0]);
        assert_int_equal(room.elections, 1);
    }
}

TEST(claims_without_a_grant_or_with_an_absurd_epoch_are_ignored) {
    ph_takeover_peer peers[] = {
        {.id = {{2}}, .has_stance = true, .may_host = false, .stance = {.seat = PH_SEAT_HOST, .epoch = 9}},
        {.id = {{3}}, .has_stance = true, .may_host = true, .stance = {.seat = PH_SEAT_HOST, .epoch = UINT64_MAX}},
    };
    ph_takeover core = ph_takeover_start(&(ph_node_id){{1}}, 4);
    ph_takeover_serving(&core);
    ph_takeover_update(&core, &(ph_takeover_view){peers, PH_COUNT(peers), true, PH_COUNT(peers)}, 1000);
    assert_int_equal(core.self.seat, PH_SEAT_HOST);
    assert_int_equal(core.highest_epoch, 9);
}

TEST(after_any_storm_one_member_hosts_the_newest_line_and_all_follow_it) {
    unsigned elections = 0;
    for (uint64_t seed = 1; seed <= 1000; seed++) {
        open_room(2 + seed % 5, seed);
        sim_storm(&room);
        if (sim_hosts(&room) != 1)
            fail_msg("seed %llu: %zu hosts", (unsigned long long)seed, sim_hosts(&room));
        sim_member *host = only_host();
        for (sim_member *member = room.members; member < room.members + room.count; member++) {
            assert_true(member == host ||
                        (member->core.has_host && ph_node_id_equal(&member->core.host, &host->core.id)));
            assert_true(ph_tip_compare(&member->newest, &host->base) <= 0);
        }
        elections += room.elections;
    }
    assert_true(elections > 1000); /* the storms do unseat hosts */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_host_is_replaced_within_seconds_and_the_epoch_grows_by_one),
        cmocka_unit_test(the_next_host_starts_from_the_newest_version_that_anybody_holds),
        cmocka_unit_test(a_hiccup_of_the_host_changes_nothing),
        cmocka_unit_test(a_silent_host_is_replaced_after_20_seconds_and_yields_on_its_return),
        cmocka_unit_test(a_guest_whose_own_network_drops_never_deposes_the_host),
        cmocka_unit_test(a_server_outage_deposes_nobody),
        cmocka_unit_test(with_no_server_it_takes_a_majority),
        cmocka_unit_test(a_member_that_reaches_nobody_elects_itself_only_if_the_host_handed_over),
        cmocka_unit_test(the_next_in_line_tries_when_a_game_fails_to_start),
        cmocka_unit_test(a_former_host_joins_the_current_one),
        cmocka_unit_test(claims_without_a_grant_or_with_an_absurd_epoch_are_ignored),
        cmocka_unit_test(after_any_storm_one_member_hosts_the_newest_line_and_all_follow_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
