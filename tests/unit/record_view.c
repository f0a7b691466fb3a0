#include "directory/record_view.h"
#include "support/test.h"

static const uint8_t key[32] = {1};
static ph_record_view views[30];
static uint8_t node_holds[PH_DHT_RECORD_BYTES];
static ph_dht_record held, fresh;

static int forget_all(void **state PH_UNUSED) {
    memset(node_holds, 0, sizeof node_holds);
    memset(views, 0, sizeof views);
    for (size_t i = 0; i < PH_COUNT(views); i++)
        views[i].own.node.bytes[0] = (uint8_t)(i + 1);
    return 0;
}

static void read_node(void) {
    ph_dht_record_open(&held, (ph_bytes){node_holds, sizeof node_holds}, key);
}

/* True if the member wrote. */
static bool visit(size_t member, uint64_t now_ms) {
    read_node();
    ph_record_view_read(&views[member], &held, now_ms);
    if (!ph_record_view_rewrite(&views[member], &held, &fresh, now_ms))
        return false;
    ph_dht_record_seal(node_holds, &fresh, key);
    read_node();
    return true;
}

static bool is_in_record(size_t member) {
    for (size_t i = 0; i < held.count; i++)
        if (ph_node_id_equal(&held.entries[i].node, &views[member].own.node))
            return true;
    return false;
}

static ph_dht_entry entry_at(const char *outside) {
    ph_dht_entry entry = {.address_count = 2};
    assert_true(ph_addr_parse(&entry.outside, outside, 0) && ph_addr_parse(entry.addresses, "192.168.1.2:5", 0) &&
                ph_addr_parse(entry.addresses + 1, "[2001:db8::2]:5", 0));
    return entry;
}

TEST(an_entry_comes_back_as_it_was_and_only_with_the_key) {
    ph_dht_entry entry = entry_at("198.51.100.2:5");
    entry.hosts = entry.port_varies = true;
    entry.knocks[entry.knock_count++] = (ph_knock){.to = 7, .opened_for = 9};
    entry.knocks[entry.knock_count++] = (ph_knock){8, 11, 3, {PH_NAT_SEQUENTIAL, entry.outside, 256}, true, true};
    assert_true(ph_record_view_set_own(&views[0], &entry, 1));
    assert_true(visit(0, 1));
    assert_false(visit(0, 2));
    const ph_dht_entry *read = held.entries;
    assert_true(held.count == 1 && read->hosts && read->port_varies &&
                ph_addr_equal(read->addresses + 1, entry.addresses + 1));
    assert_true(read->knock_count == 2 && read->knocks[0].opened_for == 9 && !read->knocks[0].round);
    assert_true(read->knocks[1].to == 8 && read->knocks[1].nat.step == 256 && read->knocks[1].opened);
    assert_false(ph_dht_record_open(&held, (ph_bytes){node_holds, sizeof node_holds}, (const uint8_t[32]){2}));
    assert_int_equal(held.count, 0);
}

TEST(a_crowd_pushes_out_the_oldest_guests_and_never_the_host) {
    for (size_t i = 0; i < PH_COUNT(views); i++) {
        ph_dht_entry entry = entry_at("198.51.100.2:5");
        entry.hosts = i == 0;
        ph_record_view_set_own(&views[i], &entry, 1);
        assert_true(visit(i, 1) && is_in_record(0) && is_in_record(i));
    }
    assert_in_range(held.count, 10, PH_DHT_MAX_ENTRIES);
    assert_true(!is_in_record(1) && is_in_record(PH_COUNT(views) - 9));
    assert_true(visit(1, 2) && is_in_record(1));
}

TEST(a_replay_changes_no_view_and_a_clock_set_back_hides_no_entry) {
    uint8_t old[PH_DHT_RECORD_BYTES];
    ph_dht_entry before = entry_at("198.51.100.2:5"), after = entry_at("198.51.100.3:5");
    views[0].own.stamp = 1000000;
    ph_record_view_set_own(&views[0], &before, 1);
    visit(0, 1);
    visit(1, 1);
    memcpy(old, node_holds, sizeof old);
    views[0] = (ph_record_view){.own = {.node = views[0].own.node, .stamp = 5}};
    ph_record_view_set_own(&views[0], &after, 2);
    visit(0, 2);
    visit(1, 2);
    memcpy(node_holds, old, sizeof old);
    visit(1, 3);
    assert_true(ph_addr_equal(&ph_record_view_find(&views[1], &views[0].own.node)->entry.outside, &after.outside));
    assert_true(visit(0, 3));
}

TEST(one_who_leaves_takes_its_entry_along_and_a_crashed_one_is_dropped_in_time) {
    ph_dht_entry entry = entry_at("198.51.100.2:5");
    for (size_t i = 3; i-- > 0;) {
        ph_record_view_set_own(&views[i], &entry, 1);
        visit(i, 1);
    }
    ph_record_view_set_own(&views[1], NULL, 2);
    assert_true(visit(1, 2) && !is_in_record(1));
    for (uint64_t renewal = 1; renewal <= 3; renewal++) {
        assert_true(is_in_record(2));
        assert_false(ph_record_view_set_own(&views[0], &entry, 1 + renewal * PH_RECORD_RENEW_MS));
        assert_true(visit(0, 1 + renewal * PH_RECORD_RENEW_MS));
    }
    assert_true(held.count == 1 && is_in_record(0));
}

TEST(the_note_of_the_highest_rank_stays) {
    views[0].own_note = (ph_version_note){.number = 3, .rank = 900, .unix_ms = 1, .author = "Ben\033"};
    views[1].own_note = (ph_version_note){.number = 9, .rank = 100, .unix_ms = 2, .author = "Ana"};
    assert_true(visit(1, 1) && visit(0, 1));
    assert_false(visit(1, 2));
    assert_true(views[1].read_note.rank == 900 && views[1].read_note.number == 3);
    assert_string_equal(views[1].read_note.author, "Ben?");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(an_entry_comes_back_as_it_was_and_only_with_the_key, forget_all),
        cmocka_unit_test_setup(a_crowd_pushes_out_the_oldest_guests_and_never_the_host, forget_all),
        cmocka_unit_test_setup(a_replay_changes_no_view_and_a_clock_set_back_hides_no_entry, forget_all),
        cmocka_unit_test_setup(one_who_leaves_takes_its_entry_along_and_a_crashed_one_is_dropped_in_time, forget_all),
        cmocka_unit_test_setup(the_note_of_the_highest_rank_stays, forget_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
