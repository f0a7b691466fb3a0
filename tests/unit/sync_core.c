/* The core with the real review of a real store; the clock, the members and the fetching are the test's. */
#include "swarm/sync_core.h"

#include "support/saves.h"
#include "support/test.h"

static struct {
    ph_sync_core core;
    ph_world world;
    ph_sync_plan plan;
    uint64_t now_ms;
    bool reviewing, fetching, distrusts;
    unsigned fetches, offers, vouches, warnings, questions, prunes;
} rig;

static int ana, ben;

static void review(void *context PH_UNUSED, ph_sync_plan *plan) {
    assert_false(rig.reviewing);
    rig.reviewing = true;
    rig.plan = *plan;
}

static void ask(void *context PH_UNUSED, void *member PH_UNUSED, const ph_hash *from PH_UNUSED) {
    rig.questions++;
}

static void fetch(void *context PH_UNUSED, const ph_head *target PH_UNUSED, bool is_first PH_UNUSED) {
    assert_false(rig.fetching);
    rig.fetching = true;
    rig.fetches++;
}

static void stop_fetch(void *context PH_UNUSED) {
    rig.fetching = false;
}

static void offer(void *context PH_UNUSED, void *member PH_UNUSED) {
    rig.offers++;
}

static void vouch(void *context PH_UNUSED, const ph_hash *version PH_UNUSED, void *member PH_UNUSED) {
    rig.vouches++;
}

static void prune(void *context PH_UNUSED) {
    rig.prunes++;
}

static void fell_behind(void *context PH_UNUSED, const ph_error *why PH_UNUSED) {
    rig.warnings++;
}

static bool trusts(void *context PH_UNUSED, void *member PH_UNUSED, const ph_head *head PH_UNUSED) {
    return !rig.distrusts;
}

static void settle(void) {
    while (rig.reviewing) {
        ph_sync_plan plan = rig.plan;
        rig.reviewing = false;
        assert_int_equal(ph_sync_plan_run(saves_store, &plan, NULL, NULL), 0);
        ph_sync_core_reviewed(&rig.core, &plan, NULL, rig.now_ms);
        ph_sync_plan_free(&plan);
    }
}

static int set_up(void **state) {
    static const ph_sync_driver driver = {review, ask, fetch, stop_fetch, offer, vouch, prune, fell_behind, trusts};
    int status = saves_set_up(state);
    memset(&rig, 0, sizeof rig);
    ph_world_found(&rig.world, "Valley", &saves_key, 1);
    assert_int_equal(ph_store_add_world(saves_store, &rig.world, NULL), 0);
    ph_sync_core_init(&rig.core, &rig.world.id, true, 1000, &driver, NULL);
    settle();
    return status;
}

static int tear_down(void **state) {
    ph_sync_core_free(&rig.core);
    return saves_tear_down(state);
}

static ph_head after(const ph_head *parent, uint64_t bytes) {
    ph_head head = {.world = rig.world.id, .number = 1, .bytes = bytes, .pieces = 1};
    if (parent) {
        head.parent = parent->id;
        head.number += parent->number;
        head.rank.played_s = head.number;
    }
    ph_head_sign(&head, &saves_key);
    return head;
}

static void offered(int *member, const ph_head *head) {
    ph_sync_core_offered(&rig.core, member, head, head != NULL);
    settle();
}

static void fetch_ends(int code) {
    assert_true(rig.fetching);
    if (!code)
        assert_int_equal(ph_history_hold(saves_store, &rig.core.target.id, PH_HELD_WHOLE, 0, NULL), 0);
    ph_sync_core_fetched(&rig.core, code ? &(ph_error){.code = code} : NULL, rig.now_ms);
    settle();
}

/* Returns how long that took. */
static uint64_t run_to_deadline(void) {
    uint64_t waited_ms = rig.core.deadline_ms - rig.now_ms;
    rig.now_ms = rig.core.deadline_ms;
    ph_sync_core_tick(&rig.core, rig.now_ms);
    settle();
    return waited_ms;
}

static bool holds(const ph_head *head) {
    const ph_head *newest = ph_sync_core_newest(&rig.core);
    return newest && ph_hash_equal(&newest->id, &head->id);
}

TEST(a_version_is_vouched_for_and_offered_only_once_it_is_whole) {
    ph_head first = after(NULL, 10);
    offered(&ana, &first);
    unsigned offers = rig.offers;
    assert_true(rig.fetching && !rig.vouches && ph_sync_core_missing(&rig.core));
    fetch_ends(0);
    assert_true(holds(&first) && rig.vouches == 1 && rig.offers == offers + 1 && rig.prunes == 1);
    offered(&ana, &first);
    assert_true(rig.fetches == 1 && !ph_sync_core_missing(&rig.core));
}

TEST(a_full_disk_is_said_once_and_retried_ever_more_slowly_until_it_has_room) {
    static const uint64_t waits_ms[] = {1000, 2000, 4000, 8000, 16000, 30000, 30000};
    ph_head first = after(NULL, 10);
    offered(&ana, &first);
    for (size_t i = 0; i < PH_COUNT(waits_ms); i++) {
        fetch_ends(PH_ERR_DISK_FULL);
        assert_true(!rig.fetching && ph_sync_core_trouble(&rig.core));
        assert_int_equal(run_to_deadline(), waits_ms[i]);
    }
    fetch_ends(0);
    assert_true(holds(&first) && rig.warnings == 1 && !ph_sync_core_trouble(&rig.core));
    ph_head second = after(&first, 10);
    offered(&ana, &second);
    fetch_ends(PH_ERR_DISK_FULL);
    assert_true(run_to_deadline() == 1000 && rig.warnings == 2);
}

TEST(a_world_that_was_over_the_limit_is_copied_once_it_shrinks_or_the_limit_rises) {
    ph_head first = after(NULL, 5000), second = after(&first, 900), third = after(&second, 5000);
    assert_int_equal(ph_history_add(saves_store, &first, NULL), 0);
    offered(&ana, &first);
    assert_true(!rig.fetching && rig.warnings == 1 && ph_sync_core_trouble(&rig.core));
    offered(&ana, &second);
    fetch_ends(0);
    assert_true(holds(&second) && !ph_sync_core_trouble(&rig.core));
    offered(&ana, &third);
    assert_true(!rig.fetching && rig.warnings == 2);
    ph_sync_core_set_limit(&rig.core, true, 5000, rig.now_ms);
    settle();
    fetch_ends(0);
    assert_true(holds(&third) && !ph_sync_core_trouble(&rig.core));
}

TEST(a_lowered_limit_stops_a_fetch) {
    ph_head first = after(NULL, 900);
    offered(&ana, &first);
    ph_sync_core_set_limit(&rig.core, true, 100, rig.now_ms);
    settle();
    assert_true(!rig.fetching && ph_sync_core_trouble(&rig.core));
}

TEST(damage_is_found_within_a_minute_gets_no_word_of_ours_and_is_fetched_again) {
    ph_head first = after(NULL, 10);
    offered(&ana, &first);
    fetch_ends(0);
    assert_int_equal(ph_history_hold(saves_store, &first.id, PH_HELD_DAMAGED, 0, NULL), 0);
    assert_int_equal(run_to_deadline(), 60000);
    assert_true(rig.fetching && !holds(&first));
    fetch_ends(0);
    assert_int_equal(ph_history_hold(saves_store, &first.id, PH_HELD_DAMAGED, 0, NULL), 0);
    unsigned vouches = rig.vouches;
    offered(&ben, NULL);
    assert_true(rig.fetching && rig.vouches == vouches);
}

TEST(a_member_that_does_not_tell_the_heads_before_is_not_waited_for) {
    ph_head first = after(NULL, 10), second = after(&first, 10);
    offered(&ana, &second);
    assert_true(rig.questions == 1 && !rig.fetching && !ph_sync_core_answered(&rig.core, &ben));
    assert_int_equal(run_to_deadline(), 10000);
    assert_true(rig.fetching);
}

TEST(a_fetch_goes_on_while_any_holder_stays) {
    ph_head first = after(NULL, 10);
    offered(&ana, &first);
    offered(&ben, &first);
    ph_sync_core_left(&rig.core, &ana, rig.now_ms);
    assert_true(rig.fetching);
    ph_sync_core_left(&rig.core, &ben, rig.now_ms);
    settle();
    assert_true(!rig.fetching && rig.core.phase == PH_SYNC_IDLE);
}

TEST(our_own_version_does_not_wait_for_a_fetch) {
    ph_head theirs = after(NULL, 10), ours = after(NULL, 20);
    offered(&ana, &theirs);
    assert_int_equal(ph_history_add(saves_store, &ours, NULL), 0);
    assert_int_equal(ph_history_hold(saves_store, &ours.id, PH_HELD_WHOLE, 0, NULL), 0);
    ph_sync_core_published(&rig.core, rig.now_ms);
    settle();
    assert_true(holds(&ours) && rig.fetching && rig.fetches == 2);
}

TEST(nothing_is_taken_from_those_who_may_not_host) {
    ph_head first = after(NULL, 10);
    rig.distrusts = true;
    offered(&ana, &first);
    assert_false(rig.fetching || ph_sync_core_missing(&rig.core));
    rig.distrusts = false;
    ph_sync_core_refresh(&rig.core);
    settle();
    assert_true(rig.fetching);
}

#define SYNC_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        SYNC_TEST(a_version_is_vouched_for_and_offered_only_once_it_is_whole),
        SYNC_TEST(a_full_disk_is_said_once_and_retried_ever_more_slowly_until_it_has_room),
        SYNC_TEST(a_world_that_was_over_the_limit_is_copied_once_it_shrinks_or_the_limit_rises),
        SYNC_TEST(a_lowered_limit_stops_a_fetch),
        SYNC_TEST(damage_is_found_within_a_minute_gets_no_word_of_ours_and_is_fetched_again),
        SYNC_TEST(a_member_that_does_not_tell_the_heads_before_is_not_waited_for),
        SYNC_TEST(a_fetch_goes_on_while_any_holder_stays),
        SYNC_TEST(our_own_version_does_not_wait_for_a_fetch),
        SYNC_TEST(nothing_is_taken_from_those_who_may_not_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
