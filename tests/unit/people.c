#include "world/people.h"

#include "os/fs.h"
#include "support/test.h"
#include "wire/objects.h"
#include "world/grants.h"

#include <stdlib.h>

static ph_hash key_of(uint32_t number) {
    return ph_hash_of((ph_bytes){(const uint8_t *)&number, sizeof number});
}

TEST(grants_past_the_limit_are_refused_and_the_old_ones_can_still_change) {
    ph_keypair owner;
    ph_world world;
    ph_keypair_from_seed(&owner, (uint8_t[32]){1});
    ph_world_found(&world, "Valley", &owner, 1);
    ph_grants grants = ph_grants_of(&world);
    for (uint32_t i = 0; i < 3000; i++)
        assert_int_equal(ph_grants_issue(&grants, &owner, key_of(i).bytes, PH_GRANT_MEMBER, 1) != NULL, i < 1024);
    assert_non_null(ph_grants_issue(&grants, &owner, key_of(0).bytes, PH_GRANT_BANNED, 1));
    assert_int_equal(ph_grants_room_role(&grants, key_of(0).bytes), PH_GRANT_BANNED);
    ph_grants_free(&grants);
}

static void gather(void *context, json_t *event) {
    json_array_append(context, json_object_get(event, "key"));
}

TEST(past_the_limit_the_people_who_were_noted_first_are_forgotten) {
    enum { NOTED = 1100 };
    char folder[] = "/tmp/porthole-people-XXXXXX";
    ph_store *store;
    ph_world world = {.id = {{1}}};
    assert_int_equal(ph_store_open(&store, mkdtemp(folder), NULL), 0);
    for (uint32_t i = 0; i < NOTED; i++)
        assert_int_equal(ph_people_note(store, &world.id, key_of(i).bytes, "Ada", NULL), 0);
    json_t *keys = json_array(), *oldest = ph_json_hex(key_of(NOTED - 1024).bytes, PH_KEY_BYTES);
    assert_int_equal(ph_people_list(store, &world, &(ph_events){gather, keys}, NULL), 0);
    assert_int_equal(json_array_size(keys), 1024 + 1); /* and "everyone" */
    assert_true(json_equal(json_array_get(keys, 0), oldest));
    json_decref(keys);
    json_decref(oldest);
    ph_store_close(store);
    assert_int_equal(ph_fs_remove_tree(folder), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grants_past_the_limit_are_refused_and_the_old_ones_can_still_change),
        cmocka_unit_test(past_the_limit_the_people_who_were_noted_first_are_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
