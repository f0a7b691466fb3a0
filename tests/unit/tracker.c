#include "server/tracker/tracker.h"
#include "support/services.h"
#include "wire/objects.h"

static ph_service_settings settings;
static ph_tracker *tracker;
static ph_buf request, reply;
static ph_addr from;
static uint64_t now_ms;
static bool by_udp;

static void start(void) {
    static const ph_journal none;
    if (tracker)
        ph_tracker_free(tracker);
    ph_service_settings_free(&settings);
    ph_service_settings_init(&settings, PH_SERVICE_TRACKER);
    tracker = ph_tracker_new(&settings, &none);
    from = test_addr("203.0.113.1");
    now_ms = RECORDED_MS;
    by_udp = false;
}

static void come_from(uint32_t subnet) {
    from = ph_addr_of((ph_bytes){(uint8_t[]){11, (uint8_t)(subnet >> 8), (uint8_t)subnet, 1}, 4}, 4000);
}

/* Sends `request`. NULL if the tracker hangs up. */
static const ph_message *ask(void) {
    reply.len = 0;
    bool answered = ph_tracker_request(tracker, ph_buf_bytes(&request), &from, by_udp, now_ms, &reply);
    request.len = 0;
    return answered ? decoded(ph_buf_bytes(&reply)) : NULL;
}

/* A name makes it claim the whole world. */
static ph_announce announce_of(uint32_t peer, uint32_t world, const char *name) {
    return (ph_announce){.world = numbered_world(world),
                         .peer = numbered_id(peer),
                         .event = PH_ANNOUNCE_STARTED,
                         .caps.roles = name ? PH_ROLE_FULL_ARCHIVE : 0,
                         .name = ph_text_bytes(name ? name : ""),
                         .time = now_ms};
}

static ph_bytes send_as(uint32_t key, ph_announce announce) {
    ph_keypair pair = numbered_key(key);
    ph_put_signed_announce(&request, (ph_tracker_announce){.announce = announce}, &pair);
    const ph_announce_ack *ack = ph_as_tracker_announce_ack(ask());
    return ack ? ack->reason : ph_text_bytes("deleted");
}

static void join(uint32_t peer, uint32_t world, const char *name) {
    assert_text_equal(send_as(peer, announce_of(peer, world, name)), "");
}

static const ph_tracker_response *query(uint32_t world) {
    ph_put_tracker_query(&request, &(ph_world_query){.world = numbered_world(world)});
    return ph_as_tracker_response(ask());
}

static bool send_record(ph_deletion_kind which, uint32_t owner, uint32_t world, uint64_t issued_ms) {
    ph_keypair owner_pair = numbered_key(owner), world_pair = numbered_key(owner + 9000);
    ph_buf statement = {0}, object = {0};
    ph_deletion_record made = {.world = numbered_world(world).data, .issued_at = (int64_t)issued_ms};
    assert_true(ph_ownership_open(
        &made.ownership, ph_ownership_sign(&statement, (ph_ownership){.world = made.world, .owner = numbered_id(owner)},
                                           &world_pair, &owner_pair)));
    const ph_kind *kind = which == PH_TOMBSTONE ? &ph_kind_world_deletion_gossip : &ph_kind_world_revival_gossip;
    ph_put_gossip(&request, kind, made.world, ph_deletion_record_sign(&object, which, made, &world_pair, &owner_pair));
    ph_buf_free(&statement);
    ph_buf_free(&object);
    return ask()->kind == kind;
}

/* What the recording cannot fix: the source ports of announces, and the tracker's clock in a score. */
static void blank_out(ph_buf *frame) {
    const ph_message *message = decoded(ph_buf_bytes(frame));
    const ph_routes_response *routes = ph_as_tracker_routes_response(message);
    const ph_directory_response *page = ph_as_service_directory_response(message);
    for (size_t i = 0; frame->data && routes && i < routes->peers.count; i++) {
        const ph_route_list *list = &routes->peers.items[i].routes;
        ph_bytes last = list->items[list->count - 1].route;
        memset(frame->data + (last.data - message->frame.whole.data) + last.len - 5, '0', 5);
    }
    for (size_t i = 0; page && i < page->entries.count; i++) {
        ph_score *score = (ph_score *)&page->entries.items[i].score;
        assert_int_equal(score->composite, ph_score_composite(score));
        assert_in_range(score->freshness, 800, 1000);
        score->freshness = score->composite = 0;
        frame->len = 0;
        ph_message_encode(frame, message->kind, page);
    }
}

static void replay(const char *name) {
    const json_t *lines = vector_lines(name), *line;
    ph_buf answers[64] = {0}, recorded = {0};
    size_t i;
    from = test_addr("127.0.0.1:50000");
    json_array_foreach (lines, i, line) {
        ph_buf *answer = &answers[vector_number(line, "conn")];
        ph_bytes frame = recorded_frame(line);
        if (strcmp(vector_text(line, "dir"), "c2s") == 0) {
            assert_true(ph_tracker_request(tracker, frame, &from, false, now_ms += 500, answer));
            continue;
        }
        recorded.len = 0;
        ph_buf_put(&recorded, frame.data, frame.len);
        blank_out(&recorded);
        blank_out(answer);
        assert_bytes_equal(ph_buf_bytes(answer), ph_buf_bytes(&recorded));
        ph_buf_free(answer);
    }
    ph_buf_free(&recorded);
}

TEST(the_recorded_clients_get_the_recorded_replies) {
    start();
    ph_announce_ack recorded =
        *ph_as_tracker_announce_ack(decoded(recorded_frame(json_array_get(vector_lines("captures/tracker.jsonl"), 1))));
    settings.interval_seconds = recorded.next_seconds;
    replay("captures/tracker-service.jsonl");
    replay("captures/tracker.jsonl");
}

TEST(refusals_name_their_reason) {
    start();
    join(1, 1, "one");
    assert_text_equal(send_as(2, announce_of(1, 2, NULL)), "identity-mismatch");
    ph_announce odd = announce_of(1, 1, NULL);
    odd.time = now_ms - 1;
    assert_text_equal(send_as(1, odd), "stale-announce");
    odd.time = now_ms + 300001;
    assert_text_equal(send_as(1, odd), "stale-announce");
    odd.time = now_ms;
    odd.retention_deadline = UINT64_MAX;
    assert_text_equal(send_as(1, odd), "undecodable-announce");
    ph_keypair pair = numbered_key(1);
    ph_put_signed_announce(&request, (ph_tracker_announce){.announce = announce_of(1, 1, NULL)}, &pair);
    request.data[request.len - 1] ^= 1;
    assert_text_equal(ph_as_tracker_announce_ack(ask())->reason, "bad-signature");
    settings.max_groups = settings.max_group_peers = 1;
    assert_text_equal(send_as(2, announce_of(2, 1, NULL)), "world-full");
    assert_text_equal(send_as(2, announce_of(2, 2, "two")), "world-limit");
    settings.per_ip_quota = 8;
    assert_text_equal(send_as(1, announce_of(1, 1, NULL)), "quota");
    by_udp = true;
    join(1, 1, NULL);
    ph_put_relay_reserve(&request, &(ph_relay_reserve){0});
    assert_null(ask());
}

TEST(records_expire_and_a_named_world_counts_down) {
    start();
    ph_announce host = announce_of(1, 1, "one");
    host.retention_deadline = now_ms + 400000;
    assert_text_equal(send_as(1, host), "");
    now_ms += 300000;
    assert_int_equal(query(1)->peers.count, 1);
    now_ms++;
    assert_int_equal(query(1)->peers.count, 0);
    assert_int_equal(query(1)->health, PH_HEALTH_DEGRADED);
    now_ms += 100000;
    assert_int_equal(query(1)->health, PH_HEALTH_DEAD);
    ph_tracker_prune(tracker, now_ms += 1000 * settings.listing_ttl_seconds);
    assert_int_equal(ph_tracker_count(tracker).worlds, 0);
    assert_text_equal(query(1)->name, "");
}

TEST(a_stranger_can_neither_rename_nor_delete_nor_revive) {
    start();
    assert_true(send_record(PH_TOMBSTONE, 2, 1, now_ms)); /* ahead of the owner */
    join(1, 1, "ours");
    join(2, 1, "theirs");
    assert_false(send_record(PH_TOMBSTONE, 2, 1, now_ms));
    assert_false(send_record(PH_TOMBSTONE, 1, 1, now_ms + 400000));
    assert_text_equal(query(1)->name, "ours");
    assert_true(send_record(PH_TOMBSTONE, 1, 1, now_ms));
    assert_text_equal(send_as(2, announce_of(2, 1, NULL)), "deleted");
    assert_false(send_record(PH_REVIVAL, 2, 1, now_ms + 1));
    assert_true(send_record(PH_REVIVAL, 1, 1, now_ms));
    assert_int_equal(ph_tracker_count(tracker).deleted_worlds, 1);
    assert_true(send_record(PH_REVIVAL, 1, 1, now_ms + 1));
    assert_true(send_record(PH_TOMBSTONE, 1, 1, now_ms)); /* played again */
    join(2, 1, "theirs");
    assert_text_equal(query(1)->name, "");
    join(1, 1, "back");
    assert_text_equal(query(1)->name, "back");
}

TEST(junk_names_do_not_hide_the_catalog) {
    start();
    settings.per_ip_quota = 0;
    for (uint32_t world = 100; world < 400; world++)
        join(1, world, "!!!");
    come_from(1);
    now_ms++;
    join(2, 1, "zzz");
    ph_put_tracker_catalog_query(&request, &(ph_catalog_query){0});
    const ph_catalog *catalog = ph_as_tracker_catalog_response(ask());
    assert_int_equal(catalog->worlds.count, 64);
    assert_text_equal(catalog->worlds.items[63].name, "zzz");
}

TEST(a_sample_has_the_seeders_and_is_spread_over_subnets) {
    start();
    settings.per_ip_quota = 0;
    for (uint32_t peer = 1; peer <= 140; peer++) {
        come_from(peer > 100 ? peer : 0);
        join(peer, 1, peer > 137 ? "seeded" : NULL);
    }
    bool seen[141] = {0};
    for (int round = 0; round < 200; round++) {
        const ph_peer_entry_list *peers = &query(1)->peers;
        bool here[141] = {0};
        size_t honest = 0;
        assert_int_equal(peers->count, 50);
        for (size_t i = 0; i < peers->count; i++) {
            size_t number = ph_load_be(peers->items[i].peer.bytes, 4);
            assert_false(here[number]);
            assert_int_equal(number > 137, i < 3);
            here[number] = seen[number] = true;
            honest += number > 100;
        }
        assert_in_range(honest, 36, 40);
    }
    assert_null(memchr(seen + 1, false, 140));
}

TEST(a_replay_or_a_datagram_plants_no_route) {
    start();
    join(1, 1, NULL);
    come_from(5);
    join(1, 1, NULL);
    assert_text_equal(query(1)->peers.items[0].route, "203.0.113.1:4000");
    ph_announce leave = announce_of(1, 1, NULL), old = leave;
    leave.event = PH_ANNOUNCE_STOPPED;
    leave.time++;
    assert_text_equal(send_as(1, leave), "");
    assert_text_equal(send_as(1, old), "stale-announce");
    by_udp = true;
    join(2, 1, NULL);
    assert_text_equal(query(1)->peers.items[0].route, "");
}

TEST(the_directory_scores_and_limits_services) {
    start();
    for (uint32_t n = 1; n <= 9; n++) {
        ph_keypair pair = numbered_key(n);
        ph_put_signed_service(&request,
                              (ph_service_record){.service = numbered_id(n),
                                                  .kind = PH_SERVICE_RENDEZVOUS,
                                                  .lifecycle = PH_LIFECYCLE_SERVING,
                                                  .active_circuits = 1,
                                                  .max_circuits = 4,
                                                  .issued_at = now_ms},
                              &pair);
        assert_text_equal(ph_as_service_announce_ack(ask())->reason, n == 9 ? "directory-full" : "");
    }
    for (uint32_t n = 1; n <= 10; n++) {
        ph_keypair pair = numbered_key(100 + n);
        ph_observation seen = {.service = numbered_id(5),
                               .kind = PH_SERVICE_RENDEZVOUS,
                               .probes = 10,
                               .successes = 99,
                               .rtt_p95_ms = 150,
                               .observed_at = INT64_MAX};
        ph_put_signed_report(&request, (ph_score_report){.observations = {&seen, 1}, .time = now_ms}, &pair);
        assert_true(ph_as_service_announce_ack(ask())->accepted);
    }
    for (int late = 0; late < 2; late++, now_ms += 3600001) {
        ph_put_service_directory_query(&request, &(ph_directory_query){.kind = PH_SERVICE_RENDEZVOUS});
        const ph_directory_entry_list *entries = &ph_as_service_directory_response(ask())->entries;
        assert_int_equal(entries->count, late ? 0 : 8);
        if (!late) {
            assert_int_equal(entries->items[0].score.reporters, 4);
            assert_int_equal(entries->items[0].score.composite, 400 + 270 + 150 + 100);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_recorded_clients_get_the_recorded_replies),
        cmocka_unit_test(refusals_name_their_reason),
        cmocka_unit_test(records_expire_and_a_named_world_counts_down),
        cmocka_unit_test(a_stranger_can_neither_rename_nor_delete_nor_revive),
        cmocka_unit_test(junk_names_do_not_hide_the_catalog),
        cmocka_unit_test(a_sample_has_the_seeders_and_is_spread_over_subnets),
        cmocka_unit_test(a_replay_or_a_datagram_plants_no_route),
        cmocka_unit_test(the_directory_scores_and_limits_services),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
