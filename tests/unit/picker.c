#include "swarm/picker.h"

#include "support/vectors.h"
#include "swarm/promises.h"

enum { PIECES = 1000, PATIENCE_MS = 5000 };

static ph_piece_list pieces_of(size_t count) {
    ph_piece_list list = {0};
    while (list.count < count)
        ph_piece_list_add(&list, &(ph_piece){.len = 16384});
    return list;
}

/* The source answers all that it is asked. Returns how many pieces that was. */
static size_t drain(ph_picker *picker, ph_source *source, uint64_t now_ms) {
    uint32_t indexes[64];
    size_t total = 0;
    for (size_t count; (count = ph_picker_next(picker, source, SIZE_MAX, indexes, now_ms)); total += count) {
        for (size_t i = 0; i < count; i++) {
            assert_true(source->has[indexes[i] / 64] >> indexes[i] % 64 & 1);
            assert_true(ph_picker_arrived(picker, source, indexes[i], now_ms));
            ph_picker_hold(picker, indexes[i]);
        }
    }
    return total;
}

static ph_source *add_holder(ph_picker *picker, void *peer, unsigned tier, const ph_bytes *bitmap) {
    ph_source *source = ph_picker_add(picker, peer, 1);
    source->tier = tier;
    ph_source_has(picker, source, bitmap, 1);
    return source;
}

/* Nodera's order is its own choice, which no peer can depend on. What must agree is which pieces can be had. */
TEST(noderas_holders_give_each_piece_that_they_have_once) {
    json_t *all = vector_json("peer/selection.json"), *holders = json_object_get(all, "holders"), *each;
    ph_piece_list pieces = pieces_of((size_t)vector_number(all, "piece_count"));
    ph_picker picker;
    ph_picker_init(&picker, &pieces, 1);
    size_t n, fetched = 0;
    json_array_foreach (holders, n, each) {
        ph_bytes bitmap = vector_hex(each, "bitmap");
        add_holder(&picker, each, 0, &bitmap);
    }
    while (n--)
        fetched += drain(&picker, &picker.sources[n], 1);
    assert_int_equal(fetched, pieces.count - 1);
    for (n = 0; n < pieces.count; n++)
        assert_int_equal(picker.held[0] >> n & 1,
                         json_is_string(json_array_get(json_object_get(all, "holder_of_piece"), n)));
    ph_picker_free(&picker);
    ph_piece_list_free(&pieces);
}

TEST(the_relay_is_asked_only_for_what_no_direct_holder_has) {
    ph_piece_list pieces = pieces_of(PIECES);
    ph_picker picker;
    ph_picker_init(&picker, &pieces, 2);
    ph_source *direct = add_holder(&picker, &pieces, 0, &(ph_bytes){(const uint8_t *)"\xff\xff\x0f", 3});
    ph_source *relayed = add_holder(&picker, &picker, PH_TIER_RELAYED, NULL);
    assert_int_equal(drain(&picker, relayed, 1), PIECES - 20);
    assert_int_equal(drain(&picker, direct, 1), 20);
    ph_picker_free(&picker);
    ph_piece_list_free(&pieces);
}

TEST(what_a_silent_holder_was_asked_goes_to_a_worse_one) {
    ph_piece_list pieces = pieces_of(PIECES);
    ph_picker picker;
    uint32_t indexes[64];
    ph_picker_init(&picker, &pieces, 3);
    ph_source *silent = add_holder(&picker, &pieces, 0, NULL);
    ph_source *relayed = add_holder(&picker, &picker, PH_TIER_RELAYED, NULL);
    assert_true(ph_picker_next(&picker, silent, SIZE_MAX, indexes, 1));
    ph_picker_tick(&picker, PATIENCE_MS, PATIENCE_MS);
    assert_int_equal(drain(&picker, relayed, PATIENCE_MS), 0);
    ph_picker_tick(&picker, PATIENCE_MS, PATIENCE_MS + 1);
    assert_int_equal(drain(&picker, relayed, PATIENCE_MS + 1), PIECES);
    assert_false(ph_picker_arrived(&picker, silent, indexes[0], PATIENCE_MS + 2));
    ph_picker_free(&picker);
    ph_piece_list_free(&pieces);
}

TEST(holders_past_the_limit_are_taken_only_when_one_has_gone) {
    ph_piece_list pieces = pieces_of(PIECES);
    ph_picker picker;
    char peers[1000];
    ph_picker_init(&picker, &pieces, 1);
    for (size_t i = 0; i < sizeof peers; i++)
        assert_int_equal(ph_picker_add(&picker, &peers[i], 1) != NULL, i < 32);
    ph_picker_remove(&picker, ph_picker_find(&picker, &peers[0]));
    assert_int_equal(drain(&picker, add_holder(&picker, &peers[999], 0, NULL), 1), PIECES);
    ph_picker_free(&picker);
    ph_piece_list_free(&pieces);
}

TEST(a_referred_piece_is_awaited_from_the_guest_and_then_insisted_on) {
    ph_piece_list pieces = pieces_of(2);
    ph_picker picker;
    uint32_t indexes[64];
    ph_picker_init(&picker, &pieces, 1);
    ph_source *host = add_holder(&picker, &pieces, PH_TIER_BUSY, NULL);
    ph_source *guest = add_holder(&picker, &picker, 0, &(ph_bytes){0});
    assert_int_equal(ph_picker_next(&picker, host, SIZE_MAX, indexes, 1), 2);
    assert_true(ph_source_may_refer(&picker, host, indexes, 2));
    assert_false(ph_source_may_refer(&picker, guest, indexes, 2));
    ph_source_refers(&picker, host, guest, 0, 1000);
    ph_source_refers(&picker, host, guest, 1, 1000);
    ph_source_got(&picker, guest, 0, 1000);
    ph_picker_tick(&picker, PATIENCE_MS, 3000);
    assert_int_equal(drain(&picker, host, 3000), 0);
    assert_int_equal(drain(&picker, guest, 3000), 1);
    ph_picker_tick(&picker, PATIENCE_MS, 4000);
    assert_int_equal(ph_picker_next(&picker, host, SIZE_MAX, indexes, 4000), 1);
    assert_false(ph_source_may_refer(&picker, host, indexes, 1));
    ph_source_refers(&picker, host, guest, 1, 4000);
    assert_int_not_equal(host->asked_bytes, 0);
    ph_picker_free(&picker);
    ph_piece_list_free(&pieces);
}

TEST(a_promise_names_the_first_to_ask_until_it_is_old_or_that_one_has_gone) {
    ph_promises promises = {0};
    ph_hash version = {{1}}, other = {{2}};
    char first, second;
    ph_promises_add(&promises, &version, 70, &first, 1);
    ph_promises_add(&promises, &version, 71, &second, 1);
    assert_ptr_equal(ph_promises_find(&promises, &version, 70, 2), &first);
    assert_null(ph_promises_find(&promises, &version, 6, 2));
    assert_null(ph_promises_find(&promises, &other, 70, 2));
    assert_null(ph_promises_find(&promises, &version, 70, 1 + PH_PROMISE_LASTS_MS));
    ph_promises_forget(&promises, &first);
    assert_null(ph_promises_find(&promises, &version, 70, 2));
    for (uint32_t i = 0; i < PH_MAX_PROMISES; i++) {
        assert_ptr_equal(ph_promises_find(&promises, &version, 71, 2), &second);
        ph_promises_add(&promises, &other, 64 * i, &first, 1);
    }
    assert_null(ph_promises_find(&promises, &version, 71, 2));
    ph_promises_free(&promises);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_referred_piece_is_awaited_from_the_guest_and_then_insisted_on),
        cmocka_unit_test(a_promise_names_the_first_to_ask_until_it_is_old_or_that_one_has_gone),
        cmocka_unit_test(holders_past_the_limit_are_taken_only_when_one_has_gone),
        cmocka_unit_test(noderas_holders_give_each_piece_that_they_have_once),
        cmocka_unit_test(the_relay_is_asked_only_for_what_no_direct_holder_has),
        cmocka_unit_test(what_a_silent_holder_was_asked_goes_to_a_worse_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
