/* The budget on a simulated uplink with an endless buffer, beside a game of 60 packets a second. */
#include "link/piece_budget.h"

#include "support/test.h"

enum { STEP_NS = 100000, MAX_LINKS = 40, MAX_PINGS = 1024, PACKET_BYTES = 1514, PING_BYTES = 75, GAME_BYTES = 180 };
#define MS 1000000ULL

typedef struct {
    double mbit;
    uint64_t free_ns;
} line;

typedef struct {
    ph_piece_share share;
    ph_piece_budget *budget;
    line downlink;
    uint64_t rest_ns, sent_bytes;
    struct {
        uint64_t answered_ns;
        ph_path_delay delay;
    } pings[MAX_PINGS];
    size_t pinged, answered;
} friend;

static struct {
    line uplink;
    ph_piece_budget budgets[2];
    friend friends[MAX_LINKS];
    size_t count;
    uint64_t now_ns, seed;
    uint64_t jitter_ms, foreign_queue_ms, return_queue_ms;
    bool idle;
} home;

typedef struct {
    double p95_ms, worst_ms; /* what the game's packets waited */
    double share;            /* of the uplink, for the pieces */
} outcome;

static void on_granted(ph_piece_share *share) {
    assert_true(share->granted_packets > 0);
}

static void build(double mbit, size_t friends, size_t processes) {
    memset(&home, 0, sizeof home);
    home.uplink.mbit = mbit;
    home.count = friends;
    home.now_ns = 1000 * MS;
    home.seed = 1;
    ph_piece_budget_init(&home.budgets[0], on_granted);
    ph_piece_budget_init(&home.budgets[1], on_granted);
    for (size_t i = 0; i < friends; i++) {
        friend *each = &home.friends[i];
        each->share = ph_piece_share_make();
        each->budget = &home.budgets[i % processes];
        each->downlink.mbit = 1000;
        each->rest_ns = (40 + i % 3 * 10) * MS;
        ph_piece_share_on_delay(&each->share, each->budget, &(ph_path_delay){.round_trip_us = each->rest_ns / 1000},
                                false, home.now_ns);
    }
}

/* Returns when the packet leaves it. */
static uint64_t pass(line *l, size_t bytes, uint64_t at_ns) {
    return l->free_ns = PH_MAX(l->free_ns, at_ns) + (uint64_t)((double)bytes * 8e3 / l->mbit);
}

static uint64_t wait_ns(friend *to, size_t bytes) {
    return pass(&to->downlink, bytes, pass(&home.uplink, bytes, home.now_ns)) - home.now_ns;
}

static uint64_t jitter_ns(void) {
    return test_random_below(&home.seed, home.jitter_ms * MS + 1);
}

static void ping(friend *to) {
    uint64_t out_ns = to->rest_ns / 2 + wait_ns(to, PING_BYTES) + home.foreign_queue_ms * MS + jitter_ns();
    uint64_t both_ns = out_ns + to->rest_ns / 2 + home.return_queue_ms * MS + jitter_ns();
    size_t slot = to->pinged++ % MAX_PINGS;
    to->pings[slot].answered_ns = home.now_ns + both_ns;
    /* The other clock is just short of wrapping. */
    to->pings[slot].delay = (ph_path_delay){(uint32_t)(both_ns / 1000), (uint32_t)(out_ns / 1000) - 22000, true, true};
}

static void step(friend *each) {
    for (; each->answered < each->pinged && each->pings[each->answered % MAX_PINGS].answered_ns <= home.now_ns;
         each->answered++)
        ph_piece_share_on_delay(&each->share, each->budget, &each->pings[each->answered % MAX_PINGS].delay, !home.idle,
                                home.now_ns);
    ph_piece_budget_poll(each->budget, home.now_ns);
    while (ph_piece_share_ask(&each->share, each->budget, home.now_ns) <= home.now_ns) {
        if (ph_piece_share_spend(&each->share, home.now_ns))
            ping(each);
        wait_ns(each, PACKET_BYTES);
        each->sent_bytes += PACKET_BYTES;
    }
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The first friend plays. */
static outcome run(size_t seconds) {
    static double waits_ms[60 * 60];
    size_t count = 0;
    for (size_t i = 0; i < home.count; i++)
        home.friends[i].sent_bytes = 0;
    for (uint64_t began_ns = home.now_ns; count < 60 * seconds; home.now_ns += STEP_NS) {
        if (home.now_ns >= began_ns + count * 1000 * MS / 60)
            waits_ms[count++] = (double)wait_ns(home.friends, GAME_BYTES) / MS;
        for (size_t i = 0; i < home.count; i++)
            step(&home.friends[i]);
    }
    qsort(waits_ms, count, sizeof *waits_ms, ascending);
    outcome result = {waits_ms[count * 95 / 100], waits_ms[count - 1], 0};
    for (size_t i = 0; i < home.count; i++)
        result.share += (double)home.friends[i].sent_bytes * 8e-6 / home.uplink.mbit / (double)seconds;
    print_message("%g Mbit/s, %d friends: 95 %% waited %.1f ms, the worst %.1f; pieces got %.2f\n", home.uplink.mbit,
                  (int)home.count, result.p95_ms, result.worst_ms, result.share);
    return result;
}

static void expect(outcome result, double most_p95_ms, double least_share) {
    assert_true(result.p95_ms <= most_p95_ms);
    assert_true(result.share >= least_share);
}

TEST(from_the_first_byte_the_game_hardly_waits_and_pieces_get_the_rest) {
    build(1, 3, 1);
    expect(run(10), 30, 0.75);
    build(5, 3, 1);
    expect(run(20), 7, 0.8);
    build(20, 3, 1);
    expect(run(20), 5, 0.8);
    build(100, 1, 1);
    expect(run(30), 5, 0.8);
}

TEST(forty_friends_take_turns) {
    build(1, 40, 1);
    expect(run(20), 100, 0.7);
    build(20, 40, 1);
    expect(run(20), 15, 0.75);
}

TEST(two_processes_yield_together_and_both_get_a_part) {
    build(1, 2, 2);
    expect(run(20), 50, 0.7);
    build(5, 2, 2);
    expect(run(30), 15, 0.8);
    assert_true(home.friends[0].sent_bytes < 6 * home.friends[1].sent_bytes);
    assert_true(home.friends[1].sent_bytes < 6 * home.friends[0].sent_bytes);
}

TEST(a_friend_with_a_slow_line_neither_lags_nor_holds_the_others_up) {
    build(20, 3, 1);
    home.friends[0].downlink.mbit = 2;
    expect(run(30), 25, 0.8);
}

TEST(jitter_is_no_queue) {
    build(20, 3, 1);
    home.jitter_ms = 20;
    expect(run(30), 30, 0.6);
}

TEST(a_queue_on_the_way_back_is_not_ours) {
    build(5, 1, 1);
    run(5);
    home.return_queue_ms = 100;
    expect(run(10), 15, 0.85);
}

TEST(it_follows_a_line_that_changes) {
    build(20, 3, 1);
    run(5);
    home.uplink.mbit = 5;
    run(4);
    expect(run(10), 12, 0.8);
    home.uplink.mbit = 20;
    expect(run(20), 12, 0.8);
}

TEST(with_nobody_playing_it_starts_quickly_and_is_not_starved_by_another_upload) {
    build(100, 1, 1);
    home.idle = true;
    expect(run(5), 200, 0.85);
    home.foreign_queue_ms = 500;
    run(2);
    expect(run(5), 200, 0.25);
    home.idle = false;
    run(5);
    assert_true(run(3).share < 0.01);
}

TEST(a_friend_in_the_same_home_is_not_held_back) {
    build(1, 1, 1);
    ph_piece_share *share = &home.friends[0].share;
    ph_piece_share_on_delay(share, home.budgets, &(ph_path_delay){.round_trip_us = 900}, true, home.now_ns);
    for (int i = 0; i < 1000; i++) {
        assert_true(ph_piece_share_ask(share, home.budgets, home.now_ns) <= home.now_ns);
        assert_false(ph_piece_share_spend(share, home.now_ns));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(from_the_first_byte_the_game_hardly_waits_and_pieces_get_the_rest),
        cmocka_unit_test(forty_friends_take_turns),
        cmocka_unit_test(two_processes_yield_together_and_both_get_a_part),
        cmocka_unit_test(a_friend_with_a_slow_line_neither_lags_nor_holds_the_others_up),
        cmocka_unit_test(jitter_is_no_queue),
        cmocka_unit_test(a_queue_on_the_way_back_is_not_ours),
        cmocka_unit_test(it_follows_a_line_that_changes),
        cmocka_unit_test(with_nobody_playing_it_starts_quickly_and_is_not_starved_by_another_upload),
        cmocka_unit_test(a_friend_in_the_same_home_is_not_held_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
