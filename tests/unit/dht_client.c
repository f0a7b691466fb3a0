#include "support/dht_sim.h"
#include "support/test.h"

enum { SEEDS = 5, MOST = 5 }; /* of the nearest eight: a node or two are known to no one who is asked */

static ph_dht_status status_of(const dht_sim_client *client) {
    return ph_dht_client_status(client->client);
}

TEST(a_look_up_reaches_the_nearest_of_thousands_and_a_second_client_reads_there) {
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        dht_sim_start(seed);
        dht_sim_client *writer = dht_sim_add_client();
        dht_sim_run(4000);
        assert_true(status_of(writer).has_read && status_of(writer).has_written);
        assert_in_range(dht_sim_holders(1), MOST, 8);
        assert_in_range(writer->queries, 20, 100);
        dht_sim_client *reader = dht_sim_add_client();
        dht_sim_run(5000);
        assert_int_equal(reader->read_bits & 1, 1);
        assert_int_equal(writer->read_bits & 2, 2);
        dht_sim_end();
    }
}

TEST(eight_writers_at_once_lose_nothing_and_stay_under_the_rate_that_is_banned) {
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        dht_sim_start(seed);
        for (int i = 0; i < DHT_SIM_CLIENTS; i++)
            dht_sim_add_client();
        for (int i = 0; i < 250; i++) {
            ph_dht_client_hurry(dht_sim.clients[0].client);
            dht_sim_run(100);
        }
        assert_in_range(dht_sim_holders(0xff), MOST, 8);
        assert_in_range(dht_sim.most_in_10_s, 1, 11);
        dht_sim_end();
    }
}

TEST(near_nodes_that_forget_replay_or_lie_are_passed_over) {
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        dht_sim_start(seed);
        for (size_t i = 0; i < 10; i++)
            dht_sim.nodes[i].kind = i < 2 ? DHT_SIM_LIES : i % 2 ? DHT_SIM_FORGETS : DHT_SIM_REPLAYS;
        dht_sim_client *first = dht_sim_add_client();
        dht_sim_run(15000);
        dht_sim_add_client();
        dht_sim_run(15000);
        assert_int_equal(first->read_bits, 3);
        assert_true(dht_sim_holders(3) >= 1);
        ph_dht_outside outside = status_of(first).outside;
        assert_true(ph_addr_equal(&outside.address, &first->outside) && !outside.port_varies);
        dht_sim_end();
    }
}

TEST(an_idle_client_is_quiet_and_mends_what_nodes_lose) {
    dht_sim_start(1);
    dht_sim_client *client = dht_sim_add_client();
    dht_sim_run(10000);
    client->pace = PH_DHT_IDLE;
    client->received_bytes = 0;
    dht_sim_run(720000);
    assert_in_range(client->received_bytes / 720, 100, 350);
    for (size_t i = 0; i < DHT_SIM_NODES; i++) {
        dht_sim.nodes[i].seq = dht_sim.nodes[i].value = 0;
        dht_sim.nodes[i].kind = i < 4 ? DHT_SIM_DEAD : dht_sim.nodes[i].kind;
    }
    dht_sim_run(60000);
    assert_in_range(dht_sim_holders(1), MOST, 8);
    dht_sim_end();
}

TEST(no_network_at_the_start_or_for_twenty_minutes_costs_seconds_afterwards) {
    for (uint64_t outage_ms = 5000; outage_ms < 1300000; outage_ms *= 3) {
        dht_sim_start(outage_ms);
        dht_sim_client *client = dht_sim_add_client();
        for (int time = 0; time < 2; time++) {
            client->is_cut_off = true;
            dht_sim_run(outage_ms);
            for (size_t i = 0; i < DHT_SIM_NODES; i++)
                dht_sim.nodes[i].seq = dht_sim.nodes[i].value = 0;
            client->is_cut_off = false;
            dht_sim_run(12000);
            assert_in_range(dht_sim_holders(1), MOST, 8);
        }
        dht_sim_end();
    }
}

TEST(a_new_address_is_believed_within_seconds_and_a_strict_nat_is_told_from_an_ordinary_one) {
    dht_sim_start(1);
    dht_sim_client *client = dht_sim_add_client(), *strict = dht_sim_add_client();
    strict->port_varies = true;
    dht_sim_run(20000);
    ph_dht_outside outside = status_of(strict).outside;
    assert_true(outside.port_varies && ph_addr_same_ip(&outside.address, &strict->outside));
    client->pace = PH_DHT_IDLE;
    assert_true(ph_addr_parse(&client->outside, "198.51.100.77:5", 0));
    dht_sim_run(2500);
    outside = status_of(client).outside;
    assert_true(!outside.port_varies && ph_addr_equal(&outside.address, &client->outside));
    dht_sim_end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_look_up_reaches_the_nearest_of_thousands_and_a_second_client_reads_there),
        cmocka_unit_test(eight_writers_at_once_lose_nothing_and_stay_under_the_rate_that_is_banned),
        cmocka_unit_test(near_nodes_that_forget_replay_or_lie_are_passed_over),
        cmocka_unit_test(an_idle_client_is_quiet_and_mends_what_nodes_lose),
        cmocka_unit_test(no_network_at_the_start_or_for_twenty_minutes_costs_seconds_afterwards),
        cmocka_unit_test(a_new_address_is_believed_within_seconds_and_a_strict_nat_is_told_from_an_ordinary_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
