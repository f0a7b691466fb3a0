#include "support/mesh_net.h"
#include "support/test.h"

#define TEST_KINDS(ROW) ROW(0x5107, PROBE, probe, ph_gateway_claim, INFRASTRUCTURE, SELF)
PH_KINDS(test_kinds, TEST_KINDS);
PH_KIND_TABLE(test_kinds, TEST_KINDS);

static mesh_net *net;
static struct {
    unsigned ups, downs, handled, nacks;
    uint16_t nack_code, nack_flags, ack_code;
    uint64_t nack_correlation;
} seen;

static void on_message(void *context PH_UNUSED, ph_peer *from PH_UNUSED, const ph_message *message PH_UNUSED) {
    assert_true(seen.ups > seen.downs);
    seen.handled++;
}

static void on_up(void *context PH_UNUSED, ph_peer *peer PH_UNUSED) {
    seen.ups++;
}

static void on_down(void *context PH_UNUSED, ph_peer *peer PH_UNUSED) {
    seen.downs++;
}

static const ph_handler handlers[] = {{&ph_kind_probe, on_message}, {&ph_kind_world_manifest_query, on_message}, {0}};
static const ph_mesh_observer observer = {handlers, on_up, on_down, NULL};

static void overhear(ph_buf *frame) {
    ph_message message;
    if (!ph_message_read(&message, ph_nodera_kinds, ph_buf_bytes(frame)))
        return;
    if (ph_as_nack(&message)) {
        seen.nacks++;
        seen.nack_code = ph_as_nack(&message)->code;
        seen.nack_flags = message.frame.flags;
        seen.nack_correlation = message.frame.correlation;
    } else if (ph_as_hello_ack(&message)) {
        seen.ack_code = ph_as_hello_ack(&message)->code;
    }
    ph_message_free(&message);
}

/* Node 0 is observed, and what it says to node 1 is overheard. */
static void start(ph_mesh_config receiver, ph_mesh_config sender) {
    memset(&seen, 0, sizeof seen);
    net = mesh_net_new(1);
    ph_mesh_observe(mesh_net_add(net, receiver)->mesh, &observer, &seen);
    mesh_net_add(net, sender);
    net->nodes[0].to[1].tamper = overhear;
    mesh_net_connect(net, 1, 0, !receiver.style);
}

static void start_room(void) {
    start((ph_mesh_config){0}, (ph_mesh_config){0});
    mesh_net_run(net, 200);
}

/* Hands node 0 a frame as if from node 1, and frees it. */
static void inject(ph_buf *frame) {
    ph_mesh_receive(net->nodes[0].to[1].peer, ph_buf_bytes(frame), net->now_ms);
    ph_buf_free(frame);
    mesh_net_run(net, 100);
}

static ph_buf probe_from(size_t node) {
    ph_buf frame = {0};
    ph_put_probe(&frame, &(ph_gateway_claim){.gateway = net->nodes[node].id});
    return frame;
}

TEST(policy_is_checked_before_the_handler) {
    start_room();
    ph_buf honest = probe_from(1), forged = probe_from(0);
    inject(&honest);
    assert_int_equal(seen.handled, 1);
    inject(&forged);
    assert_int_equal(seen.handled, 1);
    assert_int_equal(seen.nack_code, PH_REJECT_NOT_AUTHORISED);
    mesh_net_free(net);
}

TEST(an_unknown_kind_gets_a_nack_unless_it_is_a_response) {
    start_room();
    for (int flags = PH_FLAG_REQUEST; flags <= PH_FLAG_RESPONSE; flags++) {
        ph_buf frame = probe_from(1);
        ph_store_be(frame.data + 6, 2, 77);
        ph_frame_stamp(frame.data, flags, 1234);
        inject(&frame);
    }
    assert_int_equal(seen.nacks, 1);
    assert_int_equal(seen.nack_code, PH_REJECT_UNSUPPORTED_KIND);
    assert_int_equal(seen.nack_flags, PH_FLAG_RESPONSE);
    assert_int_equal(seen.nack_correlation, 1234);
    mesh_net_free(net);
}

TEST(faults_are_named_and_the_link_stays_up) {
    start_room();
    ph_buf frame = probe_from(1);
    frame.data[5] = 3;
    inject(&frame);
    assert_int_equal(seen.nack_code, PH_REJECT_UNSUPPORTED_EPOCH);
    frame = probe_from(1);
    frame.data[PH_FRAME_HEADER_BYTES + 2] = 99;
    inject(&frame);
    assert_int_equal(seen.nack_code, PH_REJECT_MALFORMED_BODY);
    ph_put_hello_ack(&frame, &(ph_hello_ack){.epoch = 2, .role = PH_SESSION_REFUSED});
    inject(&frame);
    assert_int_equal(seen.nack_code, PH_REJECT_UNSOLICITED_RESPONSE);
    assert_int_equal(seen.downs + seen.handled, 0);
    mesh_net_free(net);
}

TEST(answers_to_a_flood_are_limited) {
    start_room();
    ph_buf forged = probe_from(0);
    for (int i = 0; i < 10000; i++)
        ph_mesh_receive(net->nodes[0].to[1].peer, ph_buf_bytes(&forged), net->now_ms);
    inject(&forged);
    assert_in_range(seen.nacks, 1, 50);
    mesh_net_free(net);
}

TEST(in_a_room_nothing_is_handled_before_hello) {
    start((ph_mesh_config){0}, (ph_mesh_config){0});
    net->nodes[1].to[0].cut = true;
    ph_buf frame = {0};
    ph_put_world_manifest_query(&frame, &(ph_world_query){0});
    inject(&frame);
    assert_int_equal(seen.ups + seen.handled, 0);
    assert_int_equal(seen.nack_code, PH_REJECT_NOT_AUTHORISED);
    mesh_net_free(net);
}

TEST(own_kinds_need_their_feature) {
    start((ph_mesh_config){0}, (ph_mesh_config){.features = {(uint32_t[]){6, PH_FEATURE_SWARM}, 2}});
    mesh_net_run(net, 200);
    ph_peer *peer = net->nodes[0].to[1].peer;
    assert_true(ph_peer_has_feature(peer, PH_FEATURE_SWARM));
    assert_false(ph_peer_has_feature(peer, PH_FEATURE_MEMBER_STATUS) || ph_peer_has_feature(peer, 6));
    uint64_t sent_bytes = net->nodes[0].to[1].sent_bytes;
    ph_peer_send(peer, &ph_kind_probe, &(ph_gateway_claim){0});
    assert_int_equal(net->nodes[0].to[1].sent_bytes, sent_bytes);
    ph_buf frame = probe_from(1);
    inject(&frame);
    assert_int_equal(seen.handled, 0);
    assert_int_equal(seen.nack_code, PH_REJECT_UNSUPPORTED_KIND);
    mesh_net_free(net);
}

static bool admits_nobody(void *context PH_UNUSED, const uint8_t key[PH_KEY_BYTES] PH_UNUSED) {
    return false;
}

static void expect_refusal(uint16_t code) {
    mesh_net_run(net, 300);
    assert_int_equal(seen.ack_code, code);
    assert_null(net->nodes[0].to[1].peer);
    assert_int_equal(seen.ups, 0);
    assert_int_equal(ph_mesh_member_count(net->nodes[0].mesh), 1);
    mesh_net_free(net);
}

TEST(a_refused_peer_is_told_why_and_disconnected) {
    start((ph_mesh_config){.network = {{1}}}, (ph_mesh_config){0});
    expect_refusal(PH_REJECT_WRONG_NETWORK);
    start((ph_mesh_config){.admits = admits_nobody}, (ph_mesh_config){0});
    expect_refusal(PH_REJECT_NOT_AUTHORISED);
    start((ph_mesh_config){.style = &(ph_mesh_style){.max_members = 1}}, (ph_mesh_config){0});
    expect_refusal(PH_REJECT_UNAVAILABLE);
}

static void send_bulk_on_up(void *context PH_UNUSED, ph_peer *peer) {
    ph_peer_send_bulk(peer, &ph_kind_probe, &(ph_gateway_claim){.gateway = net->nodes[1].id});
}

TEST(bulk_that_overtakes_the_negotiation_is_not_lost) {
    static const ph_mesh_observer eager = {.up = send_bulk_on_up};
    for (uint64_t seed = 0; seed < 100; seed++) {
        memset(&seen, 0, sizeof seen);
        net = mesh_net_new(seed);
        net->loss_percent = 40;
        ph_mesh_observe(mesh_net_add(net, (ph_mesh_config){0})->mesh, &observer, &seen);
        ph_mesh_observe(mesh_net_add(net, (ph_mesh_config){0})->mesh, &eager, NULL);
        mesh_net_connect(net, 0, 1, true);
        mesh_net_run(net, 5000);
        assert_int_equal(seen.ups, 1);
        assert_int_equal(seen.handled, 1);
        mesh_net_free(net);
    }
}

static void drop(ph_buf *frame) {
    frame->len = 0;
}

TEST(a_stock_stranger_may_ask_for_content_but_not_change_membership) {
    ph_mesh_config stock = {.style = &ph_mesh_with_nodera};
    start(stock, stock);
    net->nodes[1].to[0].tamper = drop;
    ph_buf frame = {0};
    ph_put_world_manifest_query(&frame, &(ph_world_query){0});
    inject(&frame);
    assert_int_equal(seen.handled, 1);
    ph_peer_entry entry = {.peer = net->nodes[1].id};
    ph_put_membership_update(&frame,
                             &(ph_membership_update){.epoch = 5, .gateway = entry.peer, .members = {&entry, 1}});
    inject(&frame);
    assert_int_equal(ph_mesh_member_count(net->nodes[0].mesh), 1);
    assert_int_equal(ph_mesh_epoch(net->nodes[0].mesh), 0);
    assert_int_equal(seen.nacks, 0);
    mesh_net_free(net);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(policy_is_checked_before_the_handler),
        cmocka_unit_test(an_unknown_kind_gets_a_nack_unless_it_is_a_response),
        cmocka_unit_test(faults_are_named_and_the_link_stays_up),
        cmocka_unit_test(answers_to_a_flood_are_limited),
        cmocka_unit_test(in_a_room_nothing_is_handled_before_hello),
        cmocka_unit_test(own_kinds_need_their_feature),
        cmocka_unit_test(a_refused_peer_is_told_why_and_disconnected),
        cmocka_unit_test(bulk_that_overtakes_the_negotiation_is_not_lost),
        cmocka_unit_test(a_stock_stranger_may_ask_for_content_but_not_change_membership),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
