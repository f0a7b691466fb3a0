#include "server/rendezvous/rendezvous.h"
#include "support/services.h"

enum { CONNECTIONS = 16 };

typedef struct {
    ph_rendezvous_client client;
    ph_buf heard; /* the last frame */
    bool closed, bridged;
} connection;

static ph_service_settings settings;
static ph_rendezvous *rendezvous;
static connection connections[CONNECTIONS];
static ph_buf request;
static uint64_t now_ms;

static void on_send(void *context PH_UNUSED, ph_rendezvous_client *to, ph_bytes frame) {
    connection *c = to->handle;
    c->heard.len = 0;
    ph_buf_put(&c->heard, frame.data, frame.len);
}

static void on_hang_up(void *context PH_UNUSED, ph_rendezvous_client *client) {
    ((connection *)client->handle)->closed = true;
    ph_rendezvous_gone(rendezvous, client);
}

static void on_bridge(void *context PH_UNUSED, ph_rendezvous_client *source, ph_rendezvous_client *target) {
    ((connection *)source->handle)->bridged = ((connection *)target->handle)->bridged = true;
}

/* Connections from 8 on come from another address. */
static void start(void) {
    static const ph_journal none;
    static const ph_rendezvous_actions actions = {on_send, on_hang_up, on_bridge};
    for (connection *c = connections; c < connections + CONNECTIONS; c++) {
        ph_rendezvous_gone(rendezvous, &c->client);
        ph_buf_free(&c->heard);
        *c = (connection){.client = {c, test_addr(c < connections + 8 ? "203.0.113.1" : "198.51.100.9"),
                                     test_addr("127.0.0.1:26601"), NULL}};
    }
    if (rendezvous)
        ph_rendezvous_free(rendezvous);
    ph_service_settings_free(&settings);
    ph_service_settings_init(&settings, PH_SERVICE_RENDEZVOUS);
    ph_service_settings_set(&settings, "reservation_hmac_key_hex",
                            "5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e", NULL);
    rendezvous = ph_rendezvous_new(&settings, &none, &actions, NULL);
    now_ms = RECORDED_MS;
}

static bool say(size_t number, ph_bytes frame) {
    connection *c = &connections[number];
    c->heard.len = request.len = 0;
    return ph_rendezvous_request(rendezvous, &c->client, frame, now_ms, &c->heard);
}

static const ph_message *heard(size_t number) {
    return decoded(ph_buf_bytes(&connections[number].heard));
}

static void replay(const char *name) {
    const json_t *lines = vector_lines(name), *line;
    size_t i, compared = 0;
    start();
    json_array_foreach (lines, i, line) {
        size_t number = (size_t)vector_number(line, "conn");
        ph_bytes frame = recorded_frame(line);
        if (memcmp(frame.data, "NDR2", 4) != 0) {
            assert_true(connections[number].bridged);
        } else if (strcmp(vector_text(line, "dir"), "s2c") == 0) {
            assert_bytes_equal(ph_buf_bytes(&connections[number].heard), frame);
            compared++;
        } else {
            /* The recorded reply shows what the service's clock and this connection's source were. */
            size_t at = i + 1;
            while (at < json_array_size(lines) - 1 &&
                   vector_number(json_array_get(lines, at), "conn") != (int64_t)number)
                at++;
            ph_bytes next = recorded_frame(json_array_get(lines, at));
            const ph_message *reply = memcmp(next.data, "NDR2", 4) == 0 ? decoded(next) : &(ph_message){0};
            char route[PH_ADDR_TEXT_BYTES] = "127.0.0.1";
            if (ph_as_observed_address(reply))
                memcpy(route, ph_as_observed_address(reply)->route.data, ph_as_observed_address(reply)->route.len);
            if (ph_as_relay_reservation(reply))
                now_ms = ph_as_relay_reservation(reply)->expires_at - 300000;
            connections[number].client.addr = test_addr(route);
            assert_true(say(number, frame));
        }
    }
    assert_in_range(compared, 8, 11);
}

TEST(the_recorded_clients_get_the_recorded_replies) {
    replay("captures/rendezvous.jsonl");
    replay("captures/rendezvous-relay.jsonl");
}

static bool enrol(size_t number, uint32_t peer, uint32_t key, uint64_t issued_ms) {
    ph_keypair pair = numbered_key(key);
    ph_put_signed_registration(&request,
                               (ph_peer_record){.world = numbered_world(1),
                                                .peer = numbered_id(peer),
                                                .event = PH_RECORD_REGISTER,
                                                .issued_at = issued_ms,
                                                .expires_at = now_ms + 600000},
                               &pair);
    return say(number, ph_buf_bytes(&request));
}

static bool reserve(size_t number, uint32_t peer) {
    ph_put_relay_reserve(&request, &(ph_relay_reserve){.world = numbered_world(1), .peer = numbered_id(peer)});
    return say(number, ph_buf_bytes(&request)) && ph_as_relay_reservation(heard(number))->accepted;
}

static bool dial(size_t number, uint32_t target) {
    ph_put_relay_connect(&request, &(ph_relay_connect){.world = numbered_world(1), .target = numbered_id(target)});
    return say(number, ph_buf_bytes(&request));
}

static void sync_punch(size_t number, uint32_t source, uint32_t target) {
    ph_put_punch_sync(
        &request,
        &(ph_punch_sync){.world = numbered_world(1), .source = numbered_id(source), .target = numbered_id(target)});
    assert_true(say(number, ph_buf_bytes(&request)));
}

TEST(a_stranger_cannot_take_a_slot) {
    start();
    assert_true(reserve(0, 1));
    assert_false(dial(1, 1));
    assert_true(enrol(1, 1, 1, now_ms));
    for (size_t number = 8; number < 14; number++)
        assert_true(reserve(number, 1));
    assert_true(connections[8].closed && !connections[0].closed);
    assert_false(enrol(14, 1, 2, now_ms + 1));
    assert_false(enrol(14, 1, 1, now_ms - 1));
    assert_true(enrol(14, 1, 1, now_ms)); /* a replay, which moves nothing */
    assert_true(dial(15, 1));
    assert_true(connections[0].bridged);
    assert_false(dial(14, 1));
}

TEST(a_reservation_lasts_as_long_as_its_connection_until_a_drain) {
    start();
    assert_true(reserve(0, 1) && reserve(1, 1) && reserve(2, 1));
    now_ms += 3600000;
    settings.max_circuits = 1;
    assert_true(enrol(3, 1, 1, now_ms) && dial(8, 1));
    assert_false(dial(9, 1));
    ph_rendezvous_circuit_ended(rendezvous);
    ph_rendezvous_drain(rendezvous, ph_text_bytes("notice"));
    assert_text_equal(ph_buf_bytes(&connections[0].heard), "notice");
    assert_false(dial(9, 1) || reserve(4, 1));
    assert_text_equal(ph_as_relay_reservation(heard(4))->reason, "draining");
}

TEST(discovery_pages_through_live_records) {
    start();
    for (uint32_t peer = 5; peer > 0; peer--, now_ms += 70000)
        assert_true(enrol(0, peer, peer, now_ms));
    uint32_t cursor = 0, next_peer = 1;
    do {
        ph_put_rendezvous_discover(&request, &(ph_discover){.world = numbered_world(1), .cursor = cursor, .limit = 3});
        assert_true(say(0, ph_buf_bytes(&request)));
        const ph_discovered *page = ph_as_rendezvous_peers(heard(0));
        for (size_t i = 0; i < page->records.count; i++)
            assert_int_equal(ph_load_be(page->records.items[i].record.peer.bytes, 4), next_peer++);
        cursor = page->next_cursor;
    } while (cursor);
    assert_int_equal(next_peer, 5);
}

TEST(a_punch_goes_only_from_its_source_and_to_one_who_punches) {
    start();
    assert_true(enrol(0, 1, 1, now_ms) && reserve(0, 1) && enrol(8, 2, 2, now_ms) && reserve(8, 2) && reserve(9, 1));
    sync_punch(0, 1, 2);
    assert_non_null(ph_as_relay_reservation(heard(8)));
    now_ms += 100;
    sync_punch(8, 2, 1);
    assert_int_equal(ph_as_punch_sync(heard(0))->go_at, now_ms + 400);
    sync_punch(9, 1, 2);
    assert_int_equal(connections[8].heard.len, 0);
    now_ms += 10000;
    sync_punch(0, 1, 2);
    assert_int_equal(ph_as_punch_sync(heard(8))->go_at, now_ms + 500);
}

TEST(an_address_has_a_quota_and_all_records_a_size) {
    start();
    for (uint32_t peer = 1; peer <= 1000; peer++)
        assert_int_equal(enrol(0, peer, peer, now_ms), peer <= 120);
    assert_true(enrol(8, 2000, 2000, now_ms));
    settings.max_record_bytes = 1000;
    assert_false(enrol(8, 2001, 2001, now_ms));
    assert_true(enrol(8, 2000, 2000, ++now_ms));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_recorded_clients_get_the_recorded_replies),
        cmocka_unit_test(a_stranger_cannot_take_a_slot),
        cmocka_unit_test(a_reservation_lasts_as_long_as_its_connection_until_a_drain),
        cmocka_unit_test(discovery_pages_through_live_records),
        cmocka_unit_test(a_punch_goes_only_from_its_source_and_to_one_who_punches),
        cmocka_unit_test(an_address_has_a_quota_and_all_records_a_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
