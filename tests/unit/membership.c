#include "support/mesh_net.h"
#include "support/test.h"

static mesh_net *net;

static void link_all(void) {
    for (size_t a = 0; a < net->count; a++) {
        for (size_t b = a + 1; b < net->count; b++) {
            net->nodes[a].to[b].cut = net->nodes[b].to[a].cut = false;
            if (!net->nodes[a].to[b].peer)
                mesh_net_connect(net, a, b, true);
        }
    }
}

static void open_room(size_t count, uint64_t seed) {
    net = mesh_net_new(seed);
    for (size_t i = 0; i < count; i++)
        mesh_net_add(net, (ph_mesh_config){0});
    link_all();
    mesh_net_run(net, 2000);
}

/* Checks that the nodes from `first` on have each other as members and one of them as gateway, and returns that one. */
static size_t agreed_gateway(size_t first) {
    size_t gateway = first;
    while (gateway < net->count && !ph_node_id_equal(&net->nodes[gateway].id, ph_mesh_gateway(net->nodes[first].mesh)))
        gateway++;
    assert_true(gateway < net->count);
    for (size_t i = first; i < net->count; i++) {
        assert_int_equal(ph_mesh_member_count(net->nodes[i].mesh), net->count - first);
        assert_true(ph_node_id_equal(ph_mesh_gateway(net->nodes[i].mesh), &net->nodes[gateway].id));
        assert_int_equal(ph_mesh_epoch(net->nodes[i].mesh), ph_mesh_epoch(net->nodes[first].mesh));
    }
    return gateway;
}

TEST(a_full_room_agrees) {
    open_room(32, 1);
    agreed_gateway(0);
    mesh_net_free(net);
}

TEST(a_daemon_is_the_gateway_and_its_goodbye_elects_another) {
    net = mesh_net_new(2);
    for (size_t i = 0; i < 5; i++)
        mesh_net_add(net, (ph_mesh_config){.always_on = i == 0});
    link_all();
    mesh_net_run(net, 2000);
    assert_int_equal(agreed_gateway(0), 0);
    ph_mesh_broadcast(net->nodes[0].mesh, &ph_kind_peer_goodbye, &(ph_peer_goodbye){.who = net->nodes[0].id}, NULL);
    mesh_net_run(net, net->delay_ms);
    for (size_t i = 1; i < net->count; i++)
        net->nodes[0].to[i].cut = true;
    mesh_net_run(net, 2000);
    agreed_gateway(1);
    assert_int_equal(ph_mesh_epoch(net->nodes[1].mesh), 1);
    mesh_net_free(net);
}

TEST(a_goodbye_about_another_does_not_remove_it) {
    open_room(3, 3);
    ph_mesh_broadcast(net->nodes[0].mesh, &ph_kind_peer_goodbye, &(ph_peer_goodbye){.who = net->nodes[1].id}, NULL);
    mesh_net_run(net, 60000);
    agreed_gateway(0);
    mesh_net_free(net);
}

TEST(an_absurd_epoch_does_not_stick) {
    open_room(2, 4);
    ph_mesh_broadcast(net->nodes[0].mesh, &ph_kind_gateway_claim,
                      &(ph_gateway_claim){.gateway = net->nodes[0].id, .epoch = INT64_MAX}, NULL);
    mesh_net_run(net, 1000);
    assert_int_equal(ph_mesh_epoch(net->nodes[1].mesh), 0);
    mesh_net_free(net);
}

TEST(an_idle_room_sends_next_to_nothing) {
    open_room(8, 5);
    mesh_net_wire *wire = &net->nodes[agreed_gateway(0)].to[agreed_gateway(0) ? 0 : 1];
    wire->sent_bytes = 0;
    mesh_net_run(net, 300000);
    assert_in_range(wire->sent_bytes / 300, 1, 10);
    mesh_net_free(net);
}

static void partition(void) {
    uint64_t side = test_random(&net->seed);
    bool links_end = test_random_below(&net->seed, 2);
    for (size_t a = 0; a < net->count; a++) {
        for (size_t b = 0; b < net->count; b++) {
            net->nodes[a].to[b].cut = (side >> a & 1) != (side >> b & 1);
            if (net->nodes[a].to[b].cut && links_end && test_random_below(&net->seed, 4))
                mesh_net_disconnect(net, a, b);
        }
    }
}

TEST(after_loss_and_partitions_everyone_agrees_again) {
    for (uint64_t seed = 1; seed <= 150; seed++) {
        open_room(2 + seed % 6, seed);
        net->loss_percent = (unsigned)(seed % 4 * 10);
        for (int round = 0; round < 4; round++) {
            partition();
            mesh_net_run(net, test_random_below(&net->seed, 25000));
            link_all();
            mesh_net_run(net, test_random_below(&net->seed, 300));
        }
        mesh_net_run(net, 5000);
        agreed_gateway(0);
        mesh_net_free(net);
    }
}

static size_t wanted[3][3];

static void introduce(void *context, const ph_node_id *id PH_UNUSED, const char *route) {
    ((size_t *)context)[route[0] - '0']++;
}

TEST(among_stock_peers_gossip_introduces_and_silence_evicts) {
    net = mesh_net_new(6);
    for (size_t i = 0; i < 3; i++)
        mesh_net_add(net, (ph_mesh_config){.style = &ph_mesh_with_nodera,
                                           .route = (const char *[]){"0:1", "1:1", "2:1"}[i],
                                           .introduce = introduce,
                                           .context = wanted[i]});
    mesh_net_connect(net, 1, 0, false);
    mesh_net_connect(net, 2, 0, false);
    mesh_net_run(net, 3000);
    assert_int_equal(wanted[1][2], 1);
    assert_int_equal(wanted[2][1], 1);
    mesh_net_connect(net, 1, 2, false);
    mesh_net_run(net, 60000);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(ph_mesh_member_count(net->nodes[i].mesh), 3);

    net->nodes[0].to[1].cut = net->nodes[0].to[2].cut = true;
    mesh_net_run(net, 15000);
    assert_non_null(net->nodes[1].to[0].peer);
    mesh_net_run(net, 10000);
    assert_null(net->nodes[1].to[0].peer);
    assert_int_equal(ph_mesh_member_count(net->nodes[1].mesh), 2);
    mesh_net_free(net);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_room_agrees),
        cmocka_unit_test(a_daemon_is_the_gateway_and_its_goodbye_elects_another),
        cmocka_unit_test(a_goodbye_about_another_does_not_remove_it),
        cmocka_unit_test(an_absurd_epoch_does_not_stick),
        cmocka_unit_test(an_idle_room_sends_next_to_nothing),
        cmocka_unit_test(after_loss_and_partitions_everyone_agrees_again),
        cmocka_unit_test(among_stock_peers_gossip_introduces_and_silence_evicts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
