/* The hosting machine: stopping, handing over, and which line of play goes on. */
#include "support/hosting_sim.h"
#include "support/test.h"

#define EACH_SEED(seed) for (uint64_t seed = 1; (seed) <= 20; (seed)++)
#define MINUTE_MS 60000

static sim_group *group;
static sim_member *ana, *ben, *cy;

static void open_room(size_t count, uint64_t seed) {
    group = sim_open(count, seed);
    ana = &group->members[0];
    ben = &group->members[1];
    cy = &group->members[2];
}

static void leave(sim_member *member) {
    sim_stop(member, PH_STOP_GENTLY);
    for (int steps = 0; sim_phase(member) != PH_PHASE_DONE; steps++) {
        assert_true(steps < 200);
        sim_run(group, SIM_STEP_MS);
    }
}

static bool is_in_play(int mark) {
    return sim_has(&sim_host(group)->process.memory, mark);
}

static bool holds(const sim_member *member, int mark) {
    sim_save save = sim_save_of(&member->newest);
    return sim_has(&save, mark);
}

/* Ana plays alone, and Ben, who missed that, then hosts his older copy. Returns her mark. */
static int ben_hosts_a_stale_copy(uint64_t seed) {
    open_room(2, seed);
    leave(ben);
    int evening = sim_play(ana, 10 * MINUTE_MS);
    leave(ana);
    sim_start(ben);
    sim_run(group, 20000);
    assert_false(is_in_play(evening));
    return evening;
}

TEST(asking_twice_to_stop_kills_nothing_and_insisting_does) {
    open_room(2, 1);
    int mark = sim_play(ben, 1000);
    sim_stop(ana, PH_STOP_GENTLY);
    leave(ana);
    assert_int_equal(ana->games_killed, 0);
    assert_true(holds(ben, mark) && sim_was_told(ana, "handed_over") && !sim_was_told(ben, "play_missing"));

    open_room(2, 1);
    sim_play(ben, 1000);
    sim_stop(ana, PH_STOP_GENTLY);
    sim_stop(ana, PH_STOP_NOW);
    leave(ana);
    assert_int_equal(ana->games_killed, 1);
    assert_true(sim_was_told(ana, "play_missing") && sim_was_told(ben, "play_missing"));
}

TEST(a_last_snapshot_that_fails_is_told_to_both_and_its_play_counts_later) {
    EACH_SEED(seed) {
        open_room(2, seed);
        ana->disk_is_full = true;
        int evening = sim_play(ana, 5 * MINUTE_MS);
        leave(ana);
        assert_int_equal(ana->exit_code, PH_ERR_DISK_FULL);
        assert_true(sim_was_told(ana, "play_missing") && sim_was_told(ben, "play_missing"));
        assert_false(sim_was_told(ana, "handed_over"));
        sim_run(group, 10000);
        int minute = sim_play(ben, MINUTE_MS);
        sim_run(group, 2000);
        ana->disk_is_full = false;
        sim_start(ana);
        sim_run(group, 30000);
        assert_true(is_in_play(evening));
        assert_true(sim_has(&ben->told, minute) && sim_has(&ana->told, minute));
    }
}

TEST(play_since_the_last_version_counts_although_the_stop_is_cut_short) {
    for (int by_game = 0; by_game < 2; by_game++) {
        open_room(1, 1);
        sim_play(ana, 10000);
        assert_int_equal(ana->newest.rank.played_s, 0);
        if (by_game)
            sim_stop_game(ana);
        else
            sim_stop(ana, PH_STOP_GENTLY);
        while (sim_phase(ana) != PH_PHASE_SAVING)
            sim_run(group, SIM_STEP_MS);
        uint32_t played_s = ana->process.machine.clock.sitting.played_s;
        assert_in_range(played_s, 10, 12);
        sim_kill(ana);
        sim_start(ana);
        sim_run(group, 5000);
        assert_int_equal(ana->newest.rank.played_s, played_s);
    }
}

TEST(the_games_own_stop_ends_a_guest_that_took_over_as_it_ends_a_host) {
    open_room(3, 1);
    for (int turn = 0; turn < 2; turn++) {
        sim_member *host = sim_host(group);
        int mark = sim_play(host, 1000);
        sim_stop_game(host);
        sim_run(group, 15000);
        assert_int_equal(sim_phase(host), PH_PHASE_DONE);
        assert_true(host->exit_code == 0 && is_in_play(mark));
    }
}

TEST(an_idle_copy_gives_way_to_two_evenings_and_is_no_fork) {
    EACH_SEED(seed) {
        int evening = ben_hosts_a_stale_copy(seed);
        sim_run(group, 30 * MINUTE_MS);
        sim_start(ana);
        sim_run(group, 15000);
        assert_true(is_in_play(evening));
        assert_int_equal(ana->forks_told + ben->forks_told, 0);
    }
}

TEST(a_visit_between_two_looks_is_never_stored_as_idle) {
    open_room(2, 1);
    while (!ana->process.saved_ms)
        sim_run(group, SIM_STEP_MS);
    ana->folder.save.noise++;
    ana->process.saved_ms = group->now_ms;
    ana->process.looked_ms = group->now_ms;
    sim_run(group, SIM_STEP_MS);
    assert_int_equal(ana->newest.play.origin, PH_ORIGIN_IDLE);
    ph_machine_players(&ana->process.machine, &(ph_play_sample){.local = PH_LOCAL_SOMEBODY},
                       ana->process.machine.saved_ms);
    while (!ana->process.saved_ms)
        sim_run(group, SIM_STEP_MS);
    assert_true(ana->process.order.even_if_unchanged && ana->process.order.play.origin == PH_ORIGIN_PLAYED);
}

TEST(a_host_whose_network_was_out_keeps_her_play) {
    EACH_SEED(seed) {
        open_room(2, seed);
        ana->network = 1;
        int mark = sim_play(ana, 28000);
        assert_int_equal(sim_claimants(group), 2);
        ana->network = 0;
        sim_run(group, 15000);
        assert_true(sim_host(group) == ana && is_in_play(mark));
        assert_int_equal(ana->forks_told + ben->forks_told, 0);
    }
}

TEST(of_two_played_lines_the_one_with_more_play_goes_on) {
    EACH_SEED(seed) {
        int evening = ben_hosts_a_stale_copy(seed);
        int minute = sim_play(ben, MINUTE_MS);
        sim_run(group, 2000);
        sim_start(ana);
        sim_run(group, 20000);
        assert_true(is_in_play(evening));
        assert_true(sim_has(&ana->told, minute) && sim_has(&ben->told, minute));
        assert_false(sim_has(&ana->told, evening) || sim_has(&ben->told, evening));
    }
}

TEST(players_are_not_interrupted_and_her_folder_waits_for_a_decision) {
    EACH_SEED(seed) {
        int evening = ben_hosts_a_stale_copy(seed);
        sim_start(ana);
        uint64_t sitting = ben->process.machine.status.sitting;
        int minute = sim_play(ben, MINUTE_MS);
        assert_true(sim_host(group) == ben && ben->process.machine.status.sitting == sitting);
        assert_true(sim_has(&ana->told, evening) && sim_has(&ben->told, evening));
        assert_false(sim_has(&ana->told, minute) || sim_has(&ben->told, minute));

        leave(ben);
        sim_run(group, MINUTE_MS);
        assert_true(sim_was_told(ana, "folder_undecided") && sim_has(&ana->folder.save, evening));
        assert_false(ana->process.game_runs);
        bool switches = seed % 2;
        assert_int_equal(sim_use(ana, switches ? &ana->folder.base.id : NULL), 0);
        sim_run(group, 15000);
        assert_true(is_in_play(switches ? evening : minute) && !ana->has_open_fork);
    }
}

TEST(keeping_the_running_line_settles_a_fork_without_stopping_the_game) {
    EACH_SEED(seed) {
        ben_hosts_a_stale_copy(seed);
        sim_start(ana);
        sim_play(ben, 20000);
        uint64_t sitting = ben->process.machine.status.sitting;
        assert_true(ana->has_open_fork);
        assert_int_equal(sim_use(ana, NULL), 0);
        sim_run(group, 15000);
        assert_true(ana->replies == 1 && !ana->reply_code && !ana->has_open_fork && !ben->has_open_fork);
        assert_int_equal(ben->process.machine.status.sitting, sitting);
    }
}

TEST(a_guest_takes_a_running_game_back_to_a_version_that_only_it_holds) {
    EACH_SEED(seed) {
        open_room(3, seed);
        ph_version *versions;
        size_t count;
        assert_int_equal(ph_history_list(cy->store, &group->world.id, &versions, &count, NULL), 0);
        ph_hash early = versions[count - 1].head.id;
        free(versions);
        int fire = sim_play(ben, 3 * MINUTE_MS);
        assert_int_equal(ph_history_hold(ana->store, &early, PH_HELD_HEAD, 0, NULL), 0);
        assert_int_equal(sim_use(cy, &early), 0);
        ben->is_playing = true;
        sim_run(group, 25000);
        assert_true(sim_host(group) == ana && !is_in_play(fire));
        assert_true(cy->replies == 1 && !cy->reply_code);
        SIM_EACH (member, group)
            assert_true(sim_has(&member->told, fire) && !member->has_open_fork);
    }
}

TEST(a_guest_with_no_copy_hears_of_a_fork_and_of_the_switch) {
    open_room(3, 1);
    cy->disk_is_full = true;
    cy->offer = PH_OFFER_NONE;
    sim_kill(ana);
    sim_run(group, 2 * MINUTE_MS);
    sim_play_offline(ana);
    sim_play(ben, 5000);
    sim_start(ana);
    sim_run(group, 15000);
    assert_true(sim_was_told(cy, "fork_elsewhere") && !sim_was_told(ana, "fork_elsewhere"));
    assert_int_equal(sim_use(ana, &ana->folder.base.id), 0);
    sim_run(group, 15000);
    assert_true(sim_was_told(cy, "restarting"));
    assert_false(ph_conditions_hold(&cy->process.conditions, "fork_elsewhere"));
}

TEST(choosing_a_version_needs_the_right_to_host) {
    open_room(2, 1);
    ben->is_banned_from_hosting = true;
    assert_int_equal(sim_use(ben, &ben->newest.id), PH_ERR_REFUSED);
}

TEST(a_backup_put_back_counts_at_once_or_never) {
    EACH_SEED(seed) {
        open_room(2, seed);
        sim_folder backup = ana->folder;
        int fire = sim_play(ana, MINUTE_MS);
        leave(ana);
        sim_run(group, 10000);
        bool ben_plays_on = seed % 2;
        if (ben_plays_on)
            sim_play(ben, 5000);
        sim_put_back(ana, &backup);
        sim_start(ana);
        sim_run(group, 20000);
        assert_int_equal(is_in_play(fire), ben_plays_on);
        assert_int_equal(ana->has_open_fork, ben_plays_on);
        leave(ben);
        sim_run(group, 20000);
        assert_int_equal(is_in_play(fire), ben_plays_on);
    }
}

TEST(a_guest_who_leaves_between_two_snapshots_takes_his_house_along) {
    EACH_SEED(seed) {
        open_room(2, seed);
        int house = sim_play(ben, 500);
        ana->folder.save = ana->process.memory;
        leave(ben);
        assert_true(holds(ben, house) && !sim_was_told(ben, "left_behind"));
    }
}

TEST(a_leaving_guest_waits_only_briefly_for_a_host_that_cannot_save) {
    open_room(2, 1);
    ana->network = 1;
    sim_stop(ben, PH_STOP_GENTLY);
    sim_run(group, 6000);
    assert_true(sim_phase(ben) == PH_PHASE_DONE && sim_was_told(ben, "left_behind"));
}

TEST(hosting_is_passed_to_the_person_named_and_can_come_back) {
    EACH_SEED(seed) {
        open_room(3, seed);
        int mark = sim_play(ana, 1000);
        assert_int_equal(sim_hand_over(ana, "Di"), PH_ERR_NOT_FOUND);
        assert_int_equal(sim_hand_over(ben, NULL), PH_ERR_REFUSED);
        assert_int_equal(sim_hand_over(ana, "CY"), 0);
        sim_run(group, 20000);
        assert_true(sim_host(group) == cy && is_in_play(mark) && sim_phase(ana) == PH_PHASE_GUEST);
        assert_int_equal(group->elections, 1);
        leave(ben);
        leave(cy);
        sim_run(group, 10000);
        assert_ptr_equal(sim_host(group), ana);
        assert_int_equal(sim_hand_over(ana, NULL), PH_ERR_REFUSED);
    }
}

TEST(after_the_end_of_an_evening_all_hold_it_and_nobody_takes_over) {
    EACH_SEED(seed) {
        open_room(3, seed);
        int mark = sim_play(ben, 1000);
        assert_int_equal(sim_close_world(ana), 0);
        sim_run(group, 5 * MINUTE_MS);
        assert_true(sim_phase(ana) == PH_PHASE_DONE && group->elections == 0);
        assert_true(holds(ben, mark) && holds(cy, mark) && sim_was_told(cy, "world_closed"));
        sim_start(ana);
        sim_run(group, 15000);
        leave(ana);
        sim_run(group, 15000);
        assert_true(is_in_play(mark));
    }
}

TEST(whoever_opens_the_save_hosts_and_stays_on_after_closing_it) {
    EACH_SEED(seed) {
        open_room(3, seed);
        ben->offer = cy->offer = PH_OFFER_NONE;
        int mark = sim_play(ben, 1000);
        ana->offer = PH_OFFER_NONE;
        sim_run(group, MINUTE_MS);
        assert_true(!sim_claimants(group) && sim_phase(ana) == PH_PHASE_GUEST && holds(ben, mark));
        ben->offer = PH_OFFER_EAGER;
        sim_run(group, 5000);
        assert_true(sim_host(group) == ben && is_in_play(mark));
        assert_int_equal(sim_close_world(ben), 0);
        sim_run(group, MINUTE_MS);
        cy->offer = PH_OFFER_EAGER;
        sim_run(group, 5000);
        assert_true(sim_host(group) == cy && is_in_play(mark));
    }
}

TEST(an_heir_that_cannot_get_the_newest_version_says_so_before_it_hosts) {
    open_room(2, 1);
    ben->disk_is_full = true;
    sim_play(ana, MINUTE_MS);
    sim_kill(ana);
    sim_run(group, 10000);
    assert_true(sim_was_told(ben, "behind"));
}

TEST(play_that_cannot_be_seen_counts_from_two_minutes_on) {
    ph_play_clock clock = ph_play_clock_start(1, 0);
    for (uint64_t now_ms = 1000; now_ms <= 150000; now_ms += 1000) {
        ph_play_clock_look(&clock, &(ph_play_sample){.local = PH_LOCAL_PERHAPS}, "Ana", now_ms);
        assert_int_equal(clock.origin, now_ms > 120000 ? PH_ORIGIN_PLAYED : PH_ORIGIN_IDLE);
    }
    assert_int_equal(clock.sitting.played_s, 30);
    ph_play_clock_look(&clock, &(ph_play_sample){.local = PH_LOCAL_SOMEBODY}, "Ana", 8 * 3600000);
    assert_int_equal(clock.sitting.played_s, 35); /* a night's sleep is no play */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(asking_twice_to_stop_kills_nothing_and_insisting_does),
        cmocka_unit_test(a_last_snapshot_that_fails_is_told_to_both_and_its_play_counts_later),
        cmocka_unit_test(play_since_the_last_version_counts_although_the_stop_is_cut_short),
        cmocka_unit_test(the_games_own_stop_ends_a_guest_that_took_over_as_it_ends_a_host),
        cmocka_unit_test(an_idle_copy_gives_way_to_two_evenings_and_is_no_fork),
        cmocka_unit_test(a_visit_between_two_looks_is_never_stored_as_idle),
        cmocka_unit_test(a_host_whose_network_was_out_keeps_her_play),
        cmocka_unit_test(of_two_played_lines_the_one_with_more_play_goes_on),
        cmocka_unit_test(players_are_not_interrupted_and_her_folder_waits_for_a_decision),
        cmocka_unit_test(keeping_the_running_line_settles_a_fork_without_stopping_the_game),
        cmocka_unit_test(a_guest_takes_a_running_game_back_to_a_version_that_only_it_holds),
        cmocka_unit_test(a_guest_with_no_copy_hears_of_a_fork_and_of_the_switch),
        cmocka_unit_test(choosing_a_version_needs_the_right_to_host),
        cmocka_unit_test(a_backup_put_back_counts_at_once_or_never),
        cmocka_unit_test(a_guest_who_leaves_between_two_snapshots_takes_his_house_along),
        cmocka_unit_test(a_leaving_guest_waits_only_briefly_for_a_host_that_cannot_save),
        cmocka_unit_test(hosting_is_passed_to_the_person_named_and_can_come_back),
        cmocka_unit_test(after_the_end_of_an_evening_all_hold_it_and_nobody_takes_over),
        cmocka_unit_test(whoever_opens_the_save_hosts_and_stays_on_after_closing_it),
        cmocka_unit_test(an_heir_that_cannot_get_the_newest_version_says_so_before_it_hosts),
        cmocka_unit_test(play_that_cannot_be_seen_counts_from_two_minutes_on),
    };
    return cmocka_run_group_tests(tests, sim_setup, sim_teardown);
}
