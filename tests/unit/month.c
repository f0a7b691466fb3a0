/* A group's month with one world, from many seeds. SEED=N runs one alone. */
#include "base/log.h"
#include "support/hosting_sim.h"
#include "support/test.h"
#include "world/forks.h"

enum { EVENINGS = 12, DAY_MS = 24 * 3600000 };

static uint64_t seed;
static sim_group *group;
static sim_folder backups[SIM_MEMBERS];
static unsigned forks_seen, rollbacks;

#define REQUIRE(condition, what)                                                                                       \
    do {                                                                                                               \
        if (!(condition))                                                                                              \
            fail_msg("seed %llu: %s", (unsigned long long)seed, what);                                                 \
    } while (0)

static sim_member *anybody(void) {
    return &group->members[sim_below(group, group->count)];
}

static void start(sim_member *member) {
    member->offer = member->folder.base.number && sim_below(group, 2) ? PH_OFFER_EAGER : PH_OFFER_STANDBY;
    sim_start(member);
}

static void use_any_version(sim_member *member) {
    ph_version *versions;
    size_t count;
    assert_int_equal(ph_history_list(member->store, &group->world.id, &versions, &count, NULL), 0);
    if (count)
        rollbacks += sim_use(member, sim_below(group, 3) ? &versions[sim_below(group, count)].head.id : NULL) == 0;
    free(versions);
}

static void do_something_with_porthole_off(sim_member *member) {
    sim_folder *backup = &backups[member - group->members];
    uint64_t kind = member->folder.base.number ? sim_below(group, 12) : 12;
    ph_log("TEST %s, with Porthole off: %d", member->name, (int)kind);
    if (kind < 2)
        sim_play_offline(member);
    else if (kind < 5)
        *backup = member->folder;
    else if (kind == 5 && backup->base.number)
        sim_put_back(member, backup);
    else if (kind == 6)
        use_any_version(member);
    else if (kind == 7)
        member->wall_offset_ms += sim_below(group, 400ULL * DAY_MS);
}

static void do_something(sim_member *member) {
    uint64_t kind = sim_below(group, 24);
    ph_log("TEST %s: %d", member->name, member->process.state ? (int)kind : -1);
    if (!member->process.state)
        start(member);
    else if (kind < 12)
        sim_play(member, 1000 + sim_below(group, 25000));
    else if (kind < 15)
        sim_stop(member, PH_STOP_GENTLY);
    else if (kind < 17)
        sim_kill(member);
    else if (kind < 20)
        member->network = !member->network;
    else if (kind == 20)
        sim_hand_over(member, NULL);
    else if (kind == 21)
        use_any_version(member);
    else if (kind == 22)
        sim_stop_game(member);
    else
        sim_stop(member, PH_STOP_NOW);
}

static void run_until_all_have_left(void) {
    for (int seconds = 0, running = 1; running; seconds++) {
        REQUIRE(seconds < 60, "somebody cannot leave");
        sim_run(group, 1000);
        running = 0;
        SIM_EACH (member, group)
            running += member->process.state != SIM_OFF && member->process.machine.stop;
    }
}

static void end_evening(void) {
    SIM_EACH (member, group)
        if (member->process.state)
            sim_stop(member, PH_STOP_GENTLY);
    run_until_all_have_left();
    SIM_EACH (member, group)
        member->network = 0;
    group->now_ms += DAY_MS * (1 + sim_below(group, 4)) - group->now_ms % DAY_MS;
    sim_run(group, SIM_STEP_MS);
}

static void one_evening(void) {
    do_something_with_porthole_off(anybody());
    group->now_ms += 3600000;
    for (uint64_t steps = 4 + sim_below(group, 10); steps > 0; steps--) {
        do_something(anybody());
        sim_run(group, sim_below(group, 4) ? sim_below(group, 6000) : sim_below(group, 30000));
    }
    end_evening();
}

static void check_nothing_is_lost(void) {
    sim_save going_on = sim_save_of(&group->members[0].newest);
    SIM_EACH (member, group) {
        sim_save newest = sim_save_of(&member->newest);
        REQUIRE(!sim_has_more(&newest, &going_on, NULL) && !sim_has_more(&going_on, &newest, NULL),
                "two members take different lines for the newest");
        REQUIRE(!sim_has_more(&group->written, &going_on, &member->told),
                "play was set aside, and somebody was not told");
        ph_forks forks;
        assert_int_equal(ph_forks_list(member->store, &group->world.id, &forks, NULL), 0);
        for (const ph_fork *fork = forks.at; fork && fork < forks.at + forks.count; fork++)
            REQUIRE(fork->state != PH_FORK_OPEN || fork->kept.to_ms,
                    "a line was set aside for one that nobody entered");
        forks_seen += forks.has_open;
        free(forks.at);
    }
}

/* Everybody comes, in any order, and nobody plays. Whatever they are told then is how it stays, whoever hosts later. */
static void all_meet(void) {
    ph_log("TEST all meet");
    for (size_t started = 0; started < group->count;) {
        sim_member *member = anybody();
        if (member->process.state)
            continue;
        start(member);
        sim_run(group, sim_below(group, 5000));
        started++;
    }
    sim_run(group, 45000);
    check_nothing_is_lost();
    sim_save told = sim_save_of(&group->members[0].newest);
    for (size_t left = 1; left < group->count; left++) {
        SIM_EACH (member, group) {
            if (!member->process.game_runs)
                continue;
            REQUIRE(!sim_has_more(&member->process.memory, &told, NULL) &&
                        !sim_has_more(&told, &member->process.memory, NULL),
                    "the game runs on another line than the one that everybody was told of");
            sim_stop(member, PH_STOP_GENTLY);
        }
        run_until_all_have_left();
        sim_run(group, 6000);
    }
    end_evening();
}

static void one_month(void) {
    group = sim_open(2 + seed % 4, seed);
    memset(backups, 0, sizeof backups);
    end_evening();
    SIM_EACH (member, group) {
        member->clock_percent = 100 + sim_below(group, 5);
        member->wall_offset_ms = sim_below(group, 2) * sim_below(group, 1000ULL * DAY_MS);
    }
    for (int evening = 1; evening <= EVENINGS; evening++) {
        one_evening();
        if (evening % (EVENINGS / 2) == 0)
            all_meet();
    }
}

TEST(no_play_is_lost_or_set_aside_in_silence_and_nothing_takes_effect_late) {
    const char *only = getenv("SEED");
    if (only) {
        seed = strtoull(only, NULL, 10);
        one_month();
        return;
    }
    for (seed = 1; seed <= SIM_SEEDS; seed++)
        one_month();
    /* The months are eventful enough to mean something. */
    assert_true(forks_seen > SIM_SEEDS / 4 && rollbacks > SIM_SEEDS / 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_play_is_lost_or_set_aside_in_silence_and_nothing_takes_effect_late),
    };
    return cmocka_run_group_tests(tests, sim_setup, sim_teardown);
}
