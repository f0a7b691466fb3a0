#include "world/people.h"

#include "support/scratch.h"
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

TEST(a_world_is_passed_on_and_back_whatever_the_clocks_say_and_a_newcomer_sees_the_same) {
    ph_keypair ana, ben;
    ph_world world;
    ph_hash cy = key_of(1), di = key_of(2);
    ph_keypair_from_seed(&ana, (uint8_t[32]){1});
    ph_keypair_from_seed(&ben, (uint8_t[32]){2});
    ph_world_found(&world, "Valley", &ana, 1);
    ph_grants grants = ph_grants_of(&world), newcomer = grants;
    assert_non_null(ph_grants_issue(&grants, &ana, cy.bytes, PH_GRANT_BANNED, 900));
    assert_non_null(ph_grants_issue(&grants, &ana, di.bytes, PH_GRANT_BANNED, 900));
    assert_non_null(ph_grants_issue(&grants, &ana, ph_everyone, PH_GRANT_MEMBER, 900));
    assert_null(ph_grants_issue(&grants, &ben, ana.public_key, PH_GRANT_OWNER, 900));
    assert_non_null(ph_grants_issue(&grants, &ana, ben.public_key, PH_GRANT_OWNER, 5));
    assert_int_equal(ph_grants_room_role(&grants, ana.public_key), PH_GRANT_OPERATOR);
    assert_null(ph_grants_issue(&grants, &ana, cy.bytes, PH_GRANT_OPERATOR, 9000));
    assert_null(ph_grants_issue(&grants, &ana, cy.bytes, PH_GRANT_OWNER, 9000));
    assert_non_null(ph_grants_issue(&grants, &ben, cy.bytes, PH_GRANT_OPERATOR, 1));
    assert_non_null(ph_grants_issue(&grants, &ben, ana.public_key, PH_GRANT_OWNER, 1));
    assert_non_null(ph_grants_issue(&grants, &ana, ben.public_key, PH_GRANT_MEMBER, 1));
    for (size_t i = 0; i < grants.count; i++)
        assert_non_null(ph_grants_apply(&newcomer, (ph_bytes){grants.entries[i].bytes, grants.entries[i].len}));
    assert_int_equal(ph_grants_room_role(&newcomer, ana.public_key), PH_GRANT_OWNER);
    assert_int_equal(ph_grants_room_role(&newcomer, ben.public_key), PH_GRANT_MEMBER);
    assert_int_equal(ph_grants_room_role(&newcomer, cy.bytes), PH_GRANT_OPERATOR);
    assert_int_equal(ph_grants_room_role(&newcomer, di.bytes), PH_GRANT_BANNED);
    ph_grants_free(&grants);
    ph_grants_free(&newcomer);
}

static void gather(void *context, json_t *event) {
    json_array_append(context, json_object_get(event, "key"));
}

TEST(past_the_limit_the_people_who_were_noted_first_are_forgotten) {
    enum { NOTED = 1100 };
    ph_store *store;
    ph_world world = {.id = {{1}}};
    assert_int_equal(ph_store_open(&store, scratch_folder(), NULL), 0);
    for (uint32_t i = 0; i < NOTED; i++)
        assert_int_equal(ph_people_note(store, &world.id, key_of(i).bytes, "Ada", NULL), 0);
    json_t *keys = json_array(), *oldest = ph_json_hex(key_of(NOTED - 1024).bytes, PH_KEY_BYTES);
    assert_int_equal(ph_people_list(store, &world, &(ph_events){gather, keys}, NULL), 0);
    assert_int_equal(json_array_size(keys), 1024 + 1); /* and "everyone" */
    assert_true(json_equal(json_array_get(keys, 0), oldest));
    json_decref(keys);
    json_decref(oldest);
    ph_store_close(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grants_past_the_limit_are_refused_and_the_old_ones_can_still_change),
        cmocka_unit_test(a_world_is_passed_on_and_back_whatever_the_clocks_say_and_a_newcomer_sees_the_same),
        cmocka_unit_test(past_the_limit_the_people_who_were_noted_first_are_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
