/* Two punch cores, each behind a simulated NAT, on a simulated clock. */
#include "path/punch.h"
#include "support/test.h"

enum { MAX_MAPPINGS = 40000, MAX_SIGNALS = 4096, PROBE_MS = 50, STEP_MS = 10, PROBER_PORT = 0 };

typedef enum { CONE, LEAKY, SEQUENTIAL, RANDOM, BLOCKED } nat_kind;

typedef struct {
    size_t socket; /* 0 for what a leaky NAT has recorded of a packet that came unasked */
    uint16_t outside, remote;
} mapping;

typedef struct side {
    ph_punch punch;
    struct side *other;
    nat_kind nat;
    uint8_t ip[4];
    uint16_t counter;
    size_t first_socket, lots, rounds, packets;
    mapping mappings[MAX_MAPPINGS];
    size_t mapping_count;
    uint64_t probed_ms, began_ms;
    struct {
        uint64_t due_ms;
        ph_signal signal;
    } inbox[MAX_SIGNALS];
    size_t received, sent_to;
} side;

static side sides[2];
static uint64_t now_ms, seed, signal_ms, through_ms;

static void add_mapping(side *s, mapping made) {
    assert_true(s->mapping_count < MAX_MAPPINGS);
    s->mappings[s->mapping_count++] = made;
}

static uint16_t outside_port(side *s, size_t socket, uint16_t remote) {
    uint16_t port = (uint16_t)(20000 + socket);
    for (const mapping *m = s->mappings; m < s->mappings + s->mapping_count; m++)
        if (m->socket == socket && m->remote == remote)
            return m->outside;
    for (const mapping *m = s->mappings; m < s->mappings + s->mapping_count; m++)
        port += !m->socket && m->outside == port && m->remote == remote;
    if (s->nat == SEQUENTIAL)
        port = s->counter = (uint16_t)(s->counter % PH_PORT_CYCLE + 1);
    else if (s->nat == RANDOM)
        port = (uint16_t)(1024 + test_random_below(&seed, 65536 - 1024));
    add_mapping(s, (mapping){socket, port, remote});
    return port;
}

static void ping(void *context, size_t socket, const ph_addr *to, bool opener) {
    side *s = context, *other = s->other;
    assert_memory_equal(ph_addr_ip(to).data, other->ip, 4);
    uint16_t from = outside_port(s, s->first_socket + socket, ph_addr_port(to));
    s->packets++;
    if (opener)
        return;
    for (const mapping *m = other->mappings; m < other->mappings + other->mapping_count; m++)
        if (m->socket && m->outside == ph_addr_port(to) && m->remote == from && !through_ms)
            through_ms = now_ms;
    if (other->nat == LEAKY)
        add_mapping(other, (mapping){0, ph_addr_port(to), from});
}

static void nat_probe(void *context) {
    side *s = context;
    s->first_socket += 500;
    s->rounds++;
    s->began_ms = now_ms;
    s->probed_ms = now_ms + PROBE_MS;
}

static void send_signal(void *context, const ph_signal *signal) {
    side *to = ((side *)context)->other;
    assert_true(to->sent_to < MAX_SIGNALS);
    to->inbox[to->sent_to].due_ms = now_ms + signal_ms;
    to->inbox[to->sent_to++].signal = *signal;
}

static bool take_lot(void *context) {
    side *s = context;
    return s->lots && s->lots--;
}

static void release(void *context) {
    side *s = context;
    s->probed_ms = 0;
    s->mapping_count = 0;
}

static void finish_probe(side *s) {
    static const ph_nat_kind kinds[] = {PH_NAT_CONE, PH_NAT_CONE, PH_NAT_SEQUENTIAL, PH_NAT_RANDOM, PH_NAT_BLOCKED};
    ph_addr mapped = ph_addr_of((ph_bytes){s->ip, 4}, outside_port(s, s->first_socket, PROBER_PORT));
    s->probed_ms = 0;
    ph_punch_on_nat_probe(&s->punch, &(ph_nat){kinds[s->nat], mapped, 1}, now_ms);
    s->counter = (uint16_t)(s->counter + test_random_below(&seed, 12)); /* other programs take ports meanwhile */
}

static void start(nat_kind a, nat_kind b, uint64_t delay_ms, uint64_t first_seed) {
    static const ph_punch_actions actions = {nat_probe, send_signal, ping, take_lot, release};
    seed = first_seed;
    now_ms = 1000;
    through_ms = 0;
    signal_ms = delay_ms;
    for (uint8_t i = 0; i < 2; i++) {
        side *s = &sides[i];
        memset(s, 0, sizeof *s);
        s->punch =
            (ph_punch){.actions = &actions, .context = s, .leads = i, .searches = true, .random = test_random(&seed)};
        s->other = &sides[!i];
        s->nat = i ? b : a;
        memcpy(s->ip, (const uint8_t[]){198, 51, 100, (uint8_t)(2 + i)}, 4);
        s->counter = (uint16_t)(test_random_below(&seed, 2) ? 30000 : PH_PORT_CYCLE - 20);
        s->lots = SIZE_MAX;
    }
}

/* Returns how long it took to get through, or 0. */
static uint64_t run_for(uint64_t ms) {
    uint64_t began_ms = now_ms;
    for (; now_ms < began_ms + ms && !through_ms; now_ms += STEP_MS) {
        for (side *s = sides; s < sides + 2; s++) {
            if (s->probed_ms && now_ms >= s->probed_ms)
                finish_probe(s);
            while (s->received < s->sent_to && s->inbox[s->received].due_ms <= now_ms)
                ph_punch_on_signal(&s->punch, &s->inbox[s->received++].signal, now_ms);
            ph_punch_poll(&s->punch, true, now_ms);
        }
    }
    return through_ms ? through_ms - began_ms : 0;
}

static bool can_meet(nat_kind a, nat_kind b) {
    return PH_MIN(a, b) < SEQUENTIAL || PH_MAX(a, b) < RANDOM;
}

TEST(every_pair_that_can_meet_does_so_in_its_first_round) {
    for (uint64_t n = 0; n < 320; n++) {
        nat_kind a = n % 4, b = n / 4 % 4;
        start(a, b, 25, n + 1);
        if (!can_meet(a, b))
            continue;
        assert_in_range(run_for(10000), 1, a == RANDOM || b == RANDOM ? 3500 : 300);
        assert_int_equal(sides[0].rounds + sides[1].rounds, 2);
    }
}

TEST(signals_that_take_seconds_are_waited_for_where_that_is_expected) {
    for (uint64_t n = 0; n < 64; n++) {
        nat_kind a = n % 4, b = n / 4 % 4;
        start(a, b, 3500, n + 1);
        sides[0].punch.signal_delay_ms = sides[1].punch.signal_delay_ms = 3000;
        if (can_meet(a, b))
            assert_in_range(run_for(20000), 7000, 11000);
    }
    start(CONE, CONE, 3500, 1);
    assert_int_equal(run_for(20000), 0);
}

TEST(pairs_that_cannot_meet_send_nothing_and_back_off) {
    const nat_kind pairs[][2] = {{RANDOM, RANDOM}, {SEQUENTIAL, RANDOM}, {RANDOM, SEQUENTIAL}};
    for (size_t i = 0; i < PH_COUNT(pairs); i++) {
        start(pairs[i][0], pairs[i][1], 25, 1);
        assert_int_equal(run_for(1200000), 0);
        size_t rounds = sides[0].rounds;
        assert_int_equal(run_for(900000), 0);
        assert_int_equal(sides[0].rounds - rounds, 3);
        assert_int_equal(sides[0].packets + sides[1].packets, 0);
    }
}

TEST(blocked_udp_is_tried_again_every_few_seconds_and_a_change_of_network_at_once) {
    start(CONE, BLOCKED, 25, 1);
    assert_int_equal(run_for(60000), 0);
    assert_int_equal(sides[0].packets, 0);
    sides[1].nat = CONE;
    assert_in_range(run_for(60000), 1, 8500);

    start(RANDOM, RANDOM, 25, 1);
    run_for(600000);
    sides[1].nat = CONE;
    ph_punch_retry(&sides[1].punch, now_ms);
    assert_in_range(run_for(60000), 1, 3500);
}

TEST(the_budget_of_router_entries_holds) {
    start(CONE, RANDOM, 25, 1);
    sides[0].lots = 3;
    sides[1].lots = 0;
    assert_int_equal(run_for(60000), 0);
    assert_int_equal(sides[0].packets, 3 * PH_PUNCH_LOT);
    assert_true(sides[1].packets <= 6 * sides[1].rounds);
}

TEST(either_side_can_forbid_the_search) {
    for (size_t shy = 0; shy < 2; shy++) {
        start(CONE, RANDOM, 25, 1);
        sides[shy].punch.searches = false;
        assert_int_equal(run_for(30000), 0);
        assert_int_equal(sides[0].packets, 0);
    }
}

TEST(a_flood_of_offers_starts_few_rounds_and_aims_at_no_loopback) {
    start(CONE, CONE, 25, 1);
    for (uint32_t round = 1; round <= 1000; round++, now_ms += STEP_MS) {
        ph_signal offer = {PH_SIGNAL_OFFER, round, .nat = {PH_NAT_CONE, ph_addr_loopback(AF_INET, 22), 0}};
        ph_punch_on_signal(&sides[0].punch, &offer, now_ms);
        if (sides[0].probed_ms)
            finish_probe(&sides[0]);
        ph_punch_poll(&sides[0].punch, false, now_ms);
    }
    assert_in_range(sides[0].rounds, 10, 16);
    assert_int_equal(sides[0].packets, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_that_can_meet_does_so_in_its_first_round),
        cmocka_unit_test(signals_that_take_seconds_are_waited_for_where_that_is_expected),
        cmocka_unit_test(pairs_that_cannot_meet_send_nothing_and_back_off),
        cmocka_unit_test(blocked_udp_is_tried_again_every_few_seconds_and_a_change_of_network_at_once),
        cmocka_unit_test(the_budget_of_router_entries_holds),
        cmocka_unit_test(either_side_can_forbid_the_search),
        cmocka_unit_test(a_flood_of_offers_starts_few_rounds_and_aims_at_no_loopback),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
