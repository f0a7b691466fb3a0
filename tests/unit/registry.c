#include "nodera/ownership.h"
#include "nodera/registry_store.h"
#include "support/test.h"

enum { NOW_MS = 1000000 };

typedef struct {
    ph_keypair own, world;
    ph_node_id id;
    ph_buf claim;
} owner;

static const ph_hash world_id = {{7}};

static owner make_owner(uint8_t number) {
    owner made = {.id = {{number}}};
    ph_keypair_from_seed(&made.own, (uint8_t[32]){number});
    ph_keypair_from_seed(&made.world, (uint8_t[32]){number, 1});
    ph_ownership_sign(&made.claim, (ph_ownership){.world = world_id.bytes, .owner = made.id}, &made.world, &made.own);
    return made;
}

static bool deletes(ph_public_world *world, const owner *who) {
    ph_deletion_record record = {.world = world_id.bytes, .issued_at = NOW_MS};
    ph_buf out = {0};
    assert_true(ph_ownership_open(&record.ownership, ph_buf_bytes(&who->claim)));
    assert_true(ph_deletion_record_open(&record, PH_TOMBSTONE,
                                        ph_deletion_record_sign(&out, PH_TOMBSTONE, record, &who->world, &who->own)));
    bool taken = ph_ownership_take_deletion(world, PH_TOMBSTONE, &record, NOW_MS);
    ph_buf_free(&out);
    return taken;
}

TEST(the_first_author_displaces_a_strangers_claim_and_stays) {
    ph_registry registry = ph_registry_make();
    ph_public_world *world = ph_registry_get(&registry, &world_id);
    owner author = make_owner(1), stranger = make_owner(2);
    assert_false(deletes(world, &author));
    assert_true(ph_ownership_take_claim(world, ph_buf_bytes(&stranger.claim)));
    assert_true(ph_ownership_take_author(world, &author.id, author.own.public_key));
    assert_false(ph_ownership_take_author(world, &stranger.id, stranger.own.public_key));
    assert_false(ph_ownership_take_claim(world, ph_buf_bytes(&stranger.claim)));
    assert_false(deletes(world, &stranger));
    assert_true(deletes(world, &author));
    assert_true(ph_public_world_is_owned_by(world, author.own.public_key));
    ph_buf_free(&author.claim);
    ph_buf_free(&stranger.claim);
    ph_registry_free(&registry);
}

TEST(a_record_of_format_1_opens_whole_and_is_written_back_with_more) {
    owner author = make_owner(1);
    ph_buf old = {0}, grant = {0}, current = {0};
    ph_grant_sign(&grant,
                  (ph_grant){.world = world_id.bytes,
                             .subject = {{9}},
                             .subject_key = author.world.public_key,
                             .grant_version = 1,
                             .granter = author.id},
                  &author.own);
    ph_buf_put(&old, (uint8_t[]){1, 1 | 2 | 8}, 2); /* announced, hosted and locked */
    for (uint64_t time = 11; time <= 13; time++)
        ph_buf_put_be(&old, 8, time);
    const ph_bytes parts[] = {ph_text_bytes("Valley"), ph_buf_bytes(&author.claim), {0}, {0},
                              ph_text_bytes("seal"),   ph_buf_bytes(&grant)};
    for (size_t i = 0; i < PH_COUNT(parts); i++)
        ph_buf_put_sized(&old, 2, parts[i]);
    for (int format = 1; format <= 2; format++) {
        ph_registry registry = ph_registry_make();
        ph_public_world *world = ph_registry_get(&registry, &world_id);
        assert_true(ph_registry_record_decode(world, ph_buf_bytes(format == 1 ? &old : &current), NOW_MS));
        assert_string_equal(world->name, "Valley");
        assert_true(world->role == PH_WORLD_HOSTED && world->locked && !world->unlisted);
        assert_true(world->added_at == 11 && world->updated_at == 12 && world->retention_deadline == 13);
        assert_true(ph_public_world_is_owned_by(world, author.own.public_key));
        assert_true(world->seal.len == 4 && world->grants.count == 1);
        assert_string_equal(world->folder ? world->folder : "", format == 1 ? "" : "/saves/Valley");
        free(world->folder);
        world->folder = ph_strdup("/saves/Valley");
        current.len = 0;
        ph_registry_record_encode(&current, world);
        ph_registry_free(&registry);
    }
    current.data[0] = 3;
    assert_false(ph_registry_record_decode(&(ph_public_world){0}, ph_buf_bytes(&current), NOW_MS));
    ph_buf *buffers[] = {&old, &grant, &current, &author.claim};
    for (size_t i = 0; i < PH_COUNT(buffers); i++)
        ph_buf_free(buffers[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_author_displaces_a_strangers_claim_and_stays),
        cmocka_unit_test(a_record_of_format_1_opens_whole_and_is_written_back_with_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
