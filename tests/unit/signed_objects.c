/* Signed objects and key files against those made by NoderaMC's own code. */
#include "support/services.h"
#include "wire/kinds.h"
#include "wire/nodera_files.h"
#include "world/grants.h"

static json_t *named(const char *file, const char *name) {
    size_t i;
    json_t *all = vector_json(file), *each;
    json_array_foreach (all, i, each) {
        if (strcmp(vector_text(each, "name"), name) == 0)
            return each;
    }
    fail_msg("no %s in %s", name, file);
    return NULL;
}

static ph_keypair key_of(const char *name) {
    return vector_keypair(named("objects/keys.json", name), "seed");
}

static bool is_type(const json_t *object, const char *type) {
    return strcmp(vector_text(object, "type"), type) == 0;
}

/* Porthole makes these for Nodera's mod, and never reads one. */
static bool is_only_written(const json_t *object) {
    return is_type(object, "proof") || is_type(object, "delegation");
}

static bool opens(const json_t *object) {
    ph_bytes bytes = vector_hex(object, "hex");
    if (is_type(object, "world_identity"))
        return ph_world_identity_open(&(ph_world_identity){0}, bytes);
    if (is_type(object, "claim"))
        return ph_ownership_open(&(ph_ownership){0}, bytes);
    if (is_type(object, "grant"))
        return ph_grant_open(&(ph_grant){0}, bytes);
    return ph_deletion_record_open(&(ph_deletion_record){0}, is_type(object, "tombstone") ? PH_TOMBSTONE : PH_REVIVAL,
                                   bytes);
}

static ph_bytes make(ph_buf *out, const json_t *object) {
    json_t *f = json_object_get(object, "fields"), *signers = json_object_get(object, "signers");
    ph_keypair first = key_of(json_string_value(json_array_get(signers, 0)));
    ph_keypair last = key_of(json_string_value(json_array_get(signers, json_array_size(signers) - 1)));
    const uint8_t *world = vector_hex(f, "worldId").data;
    if (is_type(object, "world_identity")) {
        ph_world_identity identity = {.world = world,
                                      .author = vector_id(f, "author"),
                                      .created_at = vector_number(f, "createdAt"),
                                      .shared = vector_number(f, "shared"),
                                      .listed = vector_number(f, "listed"),
                                      .encrypted = vector_number(f, "encrypted"),
                                      .manifest_ref = vector_hex(f, "manifestRef")};
        return ph_world_identity_sign(out, identity, &first);
    }
    if (is_type(object, "claim")) {
        ph_ownership claim = {
            .world = world, .owner = vector_id(f, "owner"), .created_at = vector_number(f, "createdAt")};
        return ph_ownership_sign(out, claim, &first, &last);
    }
    if (is_type(object, "proof")) {
        ph_admin_proof proof = {.world = world,
                                .challenge = vector_hex(f, "challenge"),
                                .claimant = vector_id(f, "claimant"),
                                .issued_at = vector_number(f, "issuedAt")};
        return ph_admin_proof_sign(out, proof, &first);
    }
    if (is_type(object, "grant")) {
        ph_grant grant = {.world = world,
                          .subject = vector_id(f, "subject"),
                          .subject_key = ph_key_raw(vector_hex(f, "subjectKey")),
                          .role = (uint8_t)vector_number(f, "role"),
                          .grant_version = vector_number(f, "grantVersion"),
                          .granter = vector_id(f, "granter")};
        return ph_grant_sign(out, grant, &first);
    }
    if (is_type(object, "delegation")) {
        char text[PH_UUID_TEXT_BYTES];
        ph_node_id worker = vector_id(f, "worker");
        ph_delegation delegation = {.worker = ph_text_bytes(ph_uuid_text(text, &worker)),
                                    .session_key = ph_key_raw(vector_hex(f, "sessionKey")),
                                    .world = world,
                                    .not_after = vector_number(f, "notAfter")};
        return ph_delegation_sign(out, delegation, &first);
    }
    ph_deletion_record record = {
        .world = world, .issued_at = vector_number(f, "issuedAt"), .reason = ph_text_bytes(vector_text(f, "reason"))};
    assert_true(ph_ownership_open(&record.ownership, vector_hex(f, "claim")));
    return ph_deletion_record_sign(out, is_type(object, "tombstone") ? PH_TOMBSTONE : PH_REVIVAL, record, &first,
                                   &last);
}

TEST(every_object_opens_and_is_made_the_same) {
    size_t i;
    json_t *all = vector_json("objects/signed.json"), *each;
    json_array_foreach (all, i, each) {
        assert_true(is_only_written(each) || opens(each));
        ph_buf out = {0};
        assert_bytes_equal(make(&out, each), vector_hex(each, "hex"));
        ph_buf_free(&out);
    }
    assert_int_equal(i, 16);
}

TEST(altered_objects_do_not_open) {
    size_t i;
    json_t *all = vector_json("objects/mutated.json"), *each;
    json_array_foreach (all, i, each) {
        /* Sound in itself: only a pinned owner can tell it from the real one. */
        bool sound = strcmp(vector_text(each, "case"), "stranger's self-made claim") == 0;
        if (!is_only_written(each) && opens(each) != sound)
            fail_msg("%s", vector_text(each, "case"));
    }
}

TEST(a_long_reason_is_cut_between_characters) {
    ph_keypair pair;
    ph_keypair_generate(&pair);
    ph_buf claim = {0}, reason = {0}, out = {0};
    ph_deletion_record record = {0};
    assert_true(ph_ownership_open(&record.ownership, ph_ownership_sign(&claim, (ph_ownership){0}, &pair, &pair)));
    ph_buf_printf(&reason, "é");
    for (int i = 0; i < 150; i++)
        ph_buf_printf(&reason, "\U0001F600");
    record.reason = ph_buf_bytes(&reason);
    assert_true(ph_deletion_record_open(&record, PH_TOMBSTONE,
                                        ph_deletion_record_sign(&out, PH_TOMBSTONE, record, &pair, &pair)));
    assert_int_equal(record.reason.len, 2 + 99 * 4);
    ph_buf_free(&claim);
    ph_buf_free(&reason);
    ph_buf_free(&out);
}

TEST(world_ids_are_derived) {
    size_t i;
    json_t *all = vector_json("objects/world-id.json"), *each;
    json_array_foreach (all, i, each) {
        uint8_t id[PH_HASH_BYTES];
        ph_world_id_derive(id, vector_hex(each, "genesisRoot"), ph_key_raw(vector_hex(each, "authorKey")),
                           vector_number(each, "createdAt"));
        assert_memory_equal(id, vector_hex(each, "worldId").data, sizeof id);
    }
}

TEST(gossip_wraps_an_object) {
    size_t i;
    json_t *all = vector_json("objects/gossip.json"), *each;
    json_array_foreach (all, i, each) {
        ph_bytes object = vector_hex(named("objects/signed.json", vector_text(each, "payload")), "hex");
        ph_buf out = {0};
        ph_put_gossip(&out, ph_kind_find(ph_nodera_kinds, (uint16_t)vector_number(each, "kind")),
                      vector_hex(each, "worldId").data, object);
        assert_bytes_equal(ph_buf_bytes(&out), vector_hex(each, "frame"));
        ph_message message;
        ph_gossip gossip;
        assert_true(ph_message_read(&message, ph_nodera_kinds, ph_buf_bytes(&out)));
        assert_true(ph_gossip_open(&gossip, &message));
        assert_bytes_equal(gossip.object, object);
        ph_message_free(&message);
        ph_buf_free(&out);
    }
}

TEST(key_files_read_and_write) {
    size_t i;
    json_t *all = vector_json("objects/keys.json"), *each;
    json_array_foreach (all, i, each) {
        ph_keypair pair, expected = vector_keypair(each, "seed");
        ph_node_id id;
        uint8_t world[PH_HASH_BYTES];
        ph_buf out = {0};
        if (is_type(each, "node_identity")) {
            assert_true(ph_node_key_decode(&id, &pair, vector_hex(each, "hex")));
            ph_buf_put(&out, vector_hex(each, "hex").data, vector_hex(each, "hex").len);
        } else {
            assert_true(ph_world_key_decode(world, &pair, vector_hex(each, "hex")));
            ph_world_key_encode(&out, world, &pair);
            assert_bytes_equal(ph_buf_bytes(&out), vector_hex(each, "hex"));
        }
        assert_memory_equal(&pair, &expected, sizeof pair);
        out.data[out.len - 1] ^= 1;
        assert_false(ph_node_key_decode(&id, &pair, ph_buf_bytes(&out)) ||
                     ph_world_key_decode(world, &pair, ph_buf_bytes(&out)));
        ph_buf_free(&out);
    }
}

TEST(registries_read_and_write) {
    size_t i;
    json_t *all = vector_json("objects/files.json"), *each;
    json_array_foreach (all, i, each) {
        ph_bytes bytes = vector_hex(each, "hex");
        ph_arena arena = {0};
        ph_buf out = {0};
        if (!is_type(each, "registry"))
            continue;
        ph_worlds_file registry;
        json_t *rows = json_object_get(json_object_get(each, "fields"), "rows");
        assert_true(ph_canonical_decode(ph_worlds_file_schema(), &registry, bytes, &arena));
        assert_int_equal(registry.rows.count, json_array_size(rows));
        for (size_t r = 0; r < registry.rows.count; r++) {
            assert_bytes_equal(registry.rows.items[r].name,
                               ph_text_bytes(vector_text(json_array_get(rows, r), "name")));
            assert_int_equal(registry.rows.items[r].updated_at, vector_number(json_array_get(rows, r), "updatedAt"));
        }
        ph_canonical_encode(&out, ph_worlds_file_schema(), &registry);
        assert_bytes_equal(ph_buf_bytes(&out), bytes);
        ph_buf_free(&out);
        ph_arena_free(&arena);
    }
}

TEST(a_full_table_of_grants_takes_changes_and_no_newcomer) {
    ph_keypair owner = numbered_key(0);
    ph_world world;
    ph_world_found(&world, "Valley", &owner, 1000);
    ph_grants grants = ph_grants_of(&world);
    for (uint32_t n = 1; n <= 1500; n++)
        assert_int_equal(ph_grants_issue(&grants, &owner, numbered_key(n).public_key, PH_GRANT_MEMBER, 1000) != NULL,
                         n <= 1024);
    assert_non_null(ph_grants_issue(&grants, &owner, numbered_key(1).public_key, PH_GRANT_OPERATOR, 2000));
    ph_grants_free(&grants);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_object_opens_and_is_made_the_same),
        cmocka_unit_test(altered_objects_do_not_open),
        cmocka_unit_test(a_long_reason_is_cut_between_characters),
        cmocka_unit_test(world_ids_are_derived),
        cmocka_unit_test(gossip_wraps_an_object),
        cmocka_unit_test(key_files_read_and_write),
        cmocka_unit_test(registries_read_and_write),
        cmocka_unit_test(a_full_table_of_grants_takes_changes_and_no_newcomer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
