/* Who hosts: the election, through the hosting machine on a simulated network. */
#include "support/hosting_sim.h"
#include "support/test.h"

#define EACH_SEED(seed) for (uint64_t seed = 1; (seed) <= 40; (seed)++)

TEST(a_killed_host_is_replaced_within_seconds_and_the_term_grows_by_one) {
    EACH_SEED(seed) {
        sim_group *group = sim_open(2 + seed % 5, seed);
        uint64_t term = group->members[0].process.machine.status.term;
        sim_kill(&group->members[0]);
        sim_run(group, 1000);
        assert_int_equal(group->elections, 0);
        sim_run(group, 6000);
        assert_int_equal(sim_host(group)->process.machine.status.term, term + 1);
        assert_int_equal(group->elections, 1);
    }
}

TEST(the_next_host_starts_from_the_newest_version_that_anybody_holds) {
    EACH_SEED(seed) {
        sim_group *group = sim_open(4, seed);
        sim_member *m = group->members;
        m[3].offer = PH_OFFER_NONE;
        m[1].disk_is_full = m[2].disk_is_full = true;
        int mark = sim_play(&m[0], 5000);
        sim_stop(&m[0], PH_STOP_GENTLY);
        while (sim_phase(&m[0]) != PH_PHASE_DONE)
            sim_run(group, SIM_STEP_MS);
        sim_run(group, 3000);
        m[1].disk_is_full = m[2].disk_is_full = false;
        sim_run(group, 15000);
        assert_true(sim_has(&sim_host(group)->process.memory, mark));
    }
}

TEST(a_hiccup_of_the_host_changes_nothing) {
    EACH_SEED(seed) {
        sim_group *group = sim_open(4, seed);
        group->server_up = seed % 2;
        group->members[0].network = 1;
        sim_run(group, 18000);
        group->members[0].network = 0;
        sim_run(group, 60000);
        assert_int_equal(group->elections, 0);
    }
}

TEST(a_silent_host_is_replaced_after_20_seconds_and_yields_on_its_return) {
    EACH_SEED(seed) {
        sim_group *group = sim_open(3, seed);
        group->members[0].network = 1;
        sim_run(group, 25000);
        assert_int_equal(group->elections, 1);
        group->members[0].network = 0;
        sim_run(group, 5000);
        assert_ptr_not_equal(sim_host(group), &group->members[0]);
    }
}

TEST(a_guest_whose_own_network_drops_never_deposes_the_host) {
    EACH_SEED(seed) {
        sim_group *group = sim_open(2 + seed % 3, seed);
        group->members[1].network = 1;
        sim_run(group, seed * 5000);
        group->members[1].network = 0;
        sim_run(group, 60000);
        assert_int_equal(group->elections, 0);
    }
}

TEST(a_server_outage_deposes_nobody) {
    EACH_SEED(seed) {
        sim_group *group = sim_open(4, seed);
        group->server_up = false;
        sim_run(group, seed * 3000);
        group->server_up = true;
        sim_run(group, 60000);
        assert_int_equal(group->elections, 0);
    }
}

TEST(with_no_server_it_takes_a_majority) {
    EACH_SEED(seed) {
        sim_group *group = sim_open(6, seed);
        group->server_up = false;
        sim_kill(&group->members[0]);
        group->members[1].network = group->members[2].network = 1;
        sim_run(group, 120000);
        assert_true(sim_host(group) >= &group->members[3]);
    }
}

TEST(a_member_that_reaches_nobody_elects_itself_only_if_the_host_handed_over) {
    sim_group *group = sim_open(2, 1);
    group->server_up = false;
    sim_kill(&group->members[0]);
    sim_run(group, 300000);
    assert_int_equal(group->elections, 0);

    group = sim_open(2, 1);
    group->server_up = false;
    sim_stop(&group->members[0], PH_STOP_GENTLY);
    sim_run(group, 12000);
    assert_ptr_equal(sim_host(group), &group->members[1]);
}

TEST(the_next_in_line_tries_when_a_game_fails_to_start) {
    EACH_SEED(seed) {
        sim_group *group = sim_open(4, seed);
        group->members[1].game_fails = group->members[2].game_fails = true;
        sim_stop(&group->members[0], PH_STOP_GENTLY);
        sim_run(group, 20000);
        assert_ptr_equal(sim_host(group), &group->members[3]);
    }
}

TEST(a_former_host_joins_the_current_one) {
    EACH_SEED(seed) {
        sim_group *group = sim_open(3, seed);
        sim_kill(&group->members[0]);
        sim_run(group, 30000);
        sim_start(&group->members[0]);
        sim_run(group, 60000);
        assert_ptr_not_equal(sim_host(group), &group->members[0]);
        assert_int_equal(group->elections, 1);
    }
}

TEST(a_former_host_who_starts_before_finding_the_current_one_gives_way) {
    EACH_SEED(seed) {
        sim_group *group = sim_open(2, seed);
        sim_member *ana = group->members, *ben = ana + 1;
        sim_play(ana, 5000);
        sim_stop(ana, PH_STOP_GENTLY);
        sim_run(group, 15000);
        ana->network = 1;
        sim_start(ana);
        ana->process.state = SIM_RUNNING; /* as a host with no server does not wait for the DHT */
        sim_run(group, 30000);
        assert_int_equal(sim_claimants(group), 2);
        ana->network = 0;
        sim_run(group, 10000);
        assert_ptr_equal(sim_host(group), ben);
    }
}

TEST(claims_without_a_grant_or_with_an_absurd_term_are_ignored) {
    ph_member_view members[] = {
        {.id = {{2}}, .has_status = true, .may_host = false, .status = {.claim = PH_CLAIM_HOST, .term = 9}},
        {.id = {{3}}, .has_status = true, .may_host = true, .status = {.claim = PH_CLAIM_HOST, .term = UINT64_MAX}},
    };
    ph_takeover core = {.id = {{1}}, .highest_term = 4};
    ph_room_view room = {members, PH_COUNT(members), true, PH_COUNT(members)};
    assert_int_equal(ph_takeover_update(&core, &room, &(ph_status){.claim = PH_CLAIM_HOST, .term = 4}, 1000),
                     PH_TAKEOVER_NO_CHANGE);
    assert_int_equal(core.highest_term, 9);
}

static void one_fault(sim_group *group) {
    sim_member *member = &group->members[sim_below(group, group->count)];
    uint64_t kind = sim_below(group, 8);
    if (kind < 3 && !member->process.state) {
        sim_start(member);
    } else if (kind < 2) {
        sim_kill(member);
    } else if (kind == 2) {
        sim_stop(member, PH_STOP_GENTLY);
    } else if (kind == 3) {
        sim_kill(member);
        sim_start(member);
    } else if (kind == 4) {
        group->server_up = sim_below(group, 3) != 0;
    } else if (kind == 5) {
        SIM_EACH (each, group)
            each->network = (int)sim_below(group, 2);
    } else {
        member->network = member->network ? 0 : 1 + (int)sim_below(group, 2);
    }
}

/* Some minutes of crashes, restarts, partitions and server outages; then everything is mended and given time. */
static void storm(sim_group *group) {
    SIM_EACH (member, group) {
        member->clock_percent = 100 + sim_below(group, 41);
        member->game_fails = member > group->members + 1 && sim_below(group, 5) == 0;
    }
    for (int faults = 0; faults < 16; faults++) {
        one_fault(group);
        sim_run(group, sim_below(group, 2) ? sim_below(group, 3000) : sim_below(group, 45000));
    }
    group->server_up = true;
    SIM_EACH (member, group)
        member->network = 0;
    sim_run(group, 40000);
    SIM_EACH (member, group)
        if (!member->process.state)
            sim_start(member);
    sim_run(group, 75000);
}

TEST(after_any_storm_one_member_hosts_the_newest_line_and_all_follow_it) {
    unsigned elections = 0;
    for (uint64_t seed = 1; seed <= SIM_SEEDS; seed++) {
        sim_group *group = sim_open(2 + seed % 5, seed);
        storm(group);
        if (sim_claimants(group) != 1)
            fail_msg("seed %llu: %zu hosts", (unsigned long long)seed, sim_claimants(group));
        sim_member *host = sim_host(group);
        SIM_EACH (member, group) {
            assert_true(member == host || ph_node_id_equal(&member->process.trusted, &host->id));
            assert_true(ph_head_compare(&member->newest, &host->folder.base) <= 0);
            assert_int_equal(member->forks_told, 0); /* since nobody played */
        }
        elections += group->elections;
    }
    assert_true(elections > SIM_SEEDS); /* the storms do unseat hosts */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_host_is_replaced_within_seconds_and_the_term_grows_by_one),
        cmocka_unit_test(the_next_host_starts_from_the_newest_version_that_anybody_holds),
        cmocka_unit_test(a_hiccup_of_the_host_changes_nothing),
        cmocka_unit_test(a_silent_host_is_replaced_after_20_seconds_and_yields_on_its_return),
        cmocka_unit_test(a_guest_whose_own_network_drops_never_deposes_the_host),
        cmocka_unit_test(a_server_outage_deposes_nobody),
        cmocka_unit_test(with_no_server_it_takes_a_majority),
        cmocka_unit_test(a_member_that_reaches_nobody_elects_itself_only_if_the_host_handed_over),
        cmocka_unit_test(the_next_in_line_tries_when_a_game_fails_to_start),
        cmocka_unit_test(a_former_host_joins_the_current_one),
        cmocka_unit_test(a_former_host_who_starts_before_finding_the_current_one_gives_way),
        cmocka_unit_test(claims_without_a_grant_or_with_an_absurd_term_are_ignored),
        cmocka_unit_test(after_any_storm_one_member_hosts_the_newest_line_and_all_follow_it),
    };
    return cmocka_run_group_tests(tests, sim_setup, sim_teardown);
}
