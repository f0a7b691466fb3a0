#include "path/crowd.h"

#include "support/test.h"

static ph_crowd_member paths[41];
static const char room, other_room;

static void leave(size_t count) {
    while (count)
        ph_crowd_leave(&paths[--count]);
}

TEST(five_friends_never_wait_whatever_goes_on_in_another_room) {
    for (size_t i = 0; i < 40; i++)
        ph_crowd_enter(&paths[i], i < 36 ? &other_room : &room, 1000);
    for (size_t i = 36; i < 40; i++) {
        assert_int_equal(ph_crowd_start_delay_ms(&paths[i]), 0);
        assert_false(ph_crowd_is_large(&paths[i]));
    }
    leave(40);
}

TEST(in_a_crowd_the_first_is_reached_at_once_and_the_rest_in_turn) {
    for (size_t i = 0; i < 40; i++)
        ph_crowd_enter(&paths[i], &room, 1000);
    for (size_t i = 0; i < 40; i++)
        assert_int_equal(ph_crowd_start_delay_ms(&paths[i]), 3600 * i);
    assert_true(ph_crowd_is_large(&paths[0]));
    ph_crowd_enter(&paths[40], &room, 11000);
    assert_int_equal(ph_crowd_start_delay_ms(&paths[40]), 0); /* one who comes later is greeted by all */
    leave(41);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(five_friends_never_wait_whatever_goes_on_in_another_room),
        cmocka_unit_test(in_a_crowd_the_first_is_reached_at_once_and_the_rest_in_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
