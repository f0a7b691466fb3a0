#include "base/map.h"
#include "support/test.h"

enum { KEYS = 500 };

typedef struct {
    bool present;
    int visits;
    uint32_t key;
} item;

TEST(behaves_as_an_array_would) {
    item items[KEYS] = {0};
    ph_map map = PH_MAP(item, key);
    uint64_t seed = 1;
    size_t count = 0;
    for (int step = 0; step < 50000; step++) {
        uint32_t key = (uint32_t)test_random_below(&seed, KEYS);
        item *it = &items[key];
        assert_ptr_equal(ph_map_get(&map, &key), it->present ? it : NULL);
        count -= it->present;
        if (it->present || test_random_below(&seed, 4) == 0) {
            assert_ptr_equal(ph_map_remove(&map, &key), it->present ? it : NULL);
            it->present = false;
        } else {
            *it = (item){.present = true, .key = key};
            ph_map_add(&map, it);
        }
        count += it->present;
        assert_int_equal(map.count, count);
    }
    size_t cursor = 0;
    for (item *it; (it = ph_map_next(&map, &cursor));)
        it->visits++;
    for (size_t i = 0; i < KEYS; i++)
        assert_int_equal(items[i].visits, items[i].present);
    ph_map_free(&map);
}

TEST(removing_during_a_visit_misses_nothing) {
    item items[KEYS];
    ph_map map = PH_MAP(item, key);
    for (int round = 0; round < 50; round++) {
        for (uint32_t key = 0; key < KEYS; key++) {
            items[key] = (item){.key = key};
            ph_map_add(&map, &items[key]);
        }
        size_t cursor = 0;
        for (item *it; (it = ph_map_next(&map, &cursor));)
            if (it->key % 2 && ph_map_remove(&map, &it->key))
                cursor--;
        assert_int_equal(map.count, KEYS / 2);
        ph_map_free(&map);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(behaves_as_an_array_would),
        cmocka_unit_test(removing_during_a_visit_misses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
