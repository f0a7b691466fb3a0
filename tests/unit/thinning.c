#include "world/thinning.h"

#include "support/test.h"

enum { MOST = 128 };
#define MINUTE_MS 60000ULL
#define DAY_MS (24 * 60 * MINUTE_MS)

/* One line, thinned after each version as a store would, with no budget. */
typedef struct {
    ph_version versions[MOST];
    ph_kept_times times[MOST];
    ph_keep keep[MOST];
    size_t count;
    uint64_t number, now_ms, clock_error_ms;
} line;

static void add(line *l, uint64_t sitting, uint32_t files) {
    assert_true(l->count < MOST);
    memmove(l->versions + 1, l->versions, l->count * sizeof *l->versions);
    memmove(l->times + 1, l->times, l->count++ * sizeof *l->times);
    l->now_ms += MINUTE_MS;
    l->versions[1].tip = false;
    l->times[0] = (ph_kept_times){0};
    l->versions[0] = (ph_version){.held = PH_HELD_WHOLE, .tip = true};
    l->versions[0].head = (ph_head){.number = ++l->number,
                                    .files = files,
                                    .bytes = 12 + 100000ULL * files,
                                    .created_ms = l->now_ms - l->clock_error_ms,
                                    .play.sitting.began_ms = sitting};
    ph_store_be(l->versions[0].head.id.bytes, 8, l->number);
    ph_store_be(l->versions[0].head.parent.bytes, 8, l->number - 1);
    ph_thinning_choose(l->versions, l->times, l->count, l->now_ms, l->keep);
    size_t kept = 0;
    for (size_t i = 0; i < l->count; i++) {
        l->versions[kept] = l->versions[i];
        l->times[kept] = l->times[i];
        l->keep[kept] = l->keep[i];
        kept += l->keep[i] != PH_KEEP_NOT;
    }
    l->count = kept;
}

static ph_keep keep_of(const line *l, uint64_t number) {
    for (size_t i = 0; i < l->count; i++)
        if (l->versions[i].head.number == number)
            return l->keep[i];
    return PH_KEEP_NOT;
}

TEST(a_sittings_first_and_last_stay_for_30_days_whatever_its_hosts_clock_says) {
    line *l = ph_alloc(sizeof *l);
    l->now_ms = 1000 * DAY_MS;
    l->clock_error_ms = 900 * DAY_MS;
    for (int i = 0; i < 60; i++)
        add(l, 1 + i / 20, 10);
    l->clock_error_ms = 0;
    l->now_ms += 29 * DAY_MS;
    add(l, 9, 10);
    for (uint64_t number = 1; number <= 40; number++)
        assert_int_equal(keep_of(l, number) == PH_KEEP_AS_SITTING, number % 20 <= 1);
    l->now_ms += 2 * DAY_MS;
    add(l, 9, 10);
    assert_int_equal(keep_of(l, 1) + keep_of(l, 20) + keep_of(l, 21), PH_KEEP_NOT);
    free(l);
}

TEST(the_version_before_a_loss_is_pinned_for_30_days) {
    line *l = ph_alloc(sizeof *l);
    add(l, 0, 100);
    add(l, 0, 100);
    for (int i = 0; i < 100; i++)
        add(l, 0, i ? 3 : 0);
    l->now_ms += 29 * DAY_MS;
    add(l, 0, 3);
    assert_true(keep_of(l, 2) == PH_KEEP_ALWAYS && keep_of(l, 1) == PH_KEEP_NOT);
    l->now_ms += 2 * DAY_MS;
    add(l, 0, 3);
    assert_int_equal(keep_of(l, 2), PH_KEEP_NOT);
    free(l);
}

TEST(a_folder_that_is_emptied_again_and_again_keeps_the_real_world_and_a_bounded_rest) {
    line *l = ph_alloc(sizeof *l);
    add(l, 0, 100);
    for (int i = 0; i < 200; i++)
        add(l, 0, i % 2 ? 8 : 0);
    size_t always = 0;
    for (size_t i = 1; i < l->count; i++)
        always += l->keep[i] == PH_KEEP_ALWAYS;
    assert_true(keep_of(l, 1) == PH_KEEP_ALWAYS && always == PH_MAX_PINS);
    free(l);
}

TEST(a_journal_that_comes_and_goes_is_no_loss) {
    assert_false(ph_head_lost_most(&(ph_head){.files = 3, .bytes = 90000}, &(ph_head){.files = 1, .bytes = 60000}));
    assert_true(ph_head_lost_most(&(ph_head){.files = 1, .bytes = 90000}, &(ph_head){.files = 1, .bytes = 30}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sittings_first_and_last_stay_for_30_days_whatever_its_hosts_clock_says),
        cmocka_unit_test(the_version_before_a_loss_is_pinned_for_30_days),
        cmocka_unit_test(a_folder_that_is_emptied_again_and_again_keeps_the_real_world_and_a_bounded_rest),
        cmocka_unit_test(a_journal_that_comes_and_goes_is_no_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
