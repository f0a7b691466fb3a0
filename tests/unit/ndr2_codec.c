/* The rules of TLV and the canonical form, and round trips of random values of every kind. */
#include "base/text.h"
#include "support/vectors.h"
#include "wire/kinds.h"
#include "wire/layout.h"

static void fill(const ph_schema *schema, void *value, ph_arena *arena, uint64_t *seed);

static ph_bytes random_bytes(size_t len, bool text, ph_arena *arena, uint64_t *seed) {
    uint8_t *bytes = ph_arena_alloc(arena, len);
    for (size_t i = 0; i < len; i++)
        bytes[i] = (uint8_t)test_random_below(seed, text ? 128 : 256);
    return (ph_bytes){bytes, len};
}

static void fill_field(const ph_field *field, void *member, ph_arena *arena, uint64_t *seed) {
    size_t width = ph_tlv_width(ph_tlv_code(field->type)), count = field->min + test_random_below(seed, 4);
    if (field->type == PH_TYPE_BOOL || field->type == PH_TYPE_FLAGS) {
        ph_member_store(member, width ? 1 : 4, test_random_below(seed, width ? 2 : 1u << field->max));
    } else if (width) {
        ph_member_store(member, width, field->max ? 1 + test_random_below(seed, field->max) : test_random(seed));
    } else if (field->type == PH_TYPE_SET) {
        uint32_t *items = ph_arena_alloc(arena, 4 * count);
        for (size_t i = 0; i < count; i++)
            items[i] = (uint32_t)(i << 29 | test_random_below(seed, 1 << 29));
        *(ph_u32_set *)member = (ph_u32_set){items, count};
    } else if (field->type == PH_TYPE_IS_LIST) {
        char *items = ph_arena_alloc(arena, count * field->schema()->struct_bytes);
        for (size_t i = 0; i < count; i++)
            fill(field->schema(), items + i * field->schema()->struct_bytes, arena, seed);
        memcpy(member, &(ph_any_list){items, count}, sizeof(ph_any_list));
    } else if (field->schema) {
        fill(field->schema(), member, arena, seed);
    } else if (field->type == PH_TYPE_ID || field->type == PH_TYPE_UUID) {
        test_random_bytes(seed, member, PH_NODE_ID_BYTES);
    } else if (field->type == PH_TYPE_HASH || field->type == PH_TYPE_KEY) {
        *(const uint8_t **)member = random_bytes(PH_HASH_BYTES, false, arena, seed).data;
    } else {
        *(ph_bytes *)member = random_bytes(count * count * 9, field->type == PH_TYPE_TEXT, arena, seed);
    }
}

static void fill(const ph_schema *schema, void *value, ph_arena *arena, uint64_t *seed) {
    for (size_t i = 0; i < schema->field_count; i++)
        fill_field(&schema->fields[i], (char *)value + schema->fields[i].offset, arena, seed);
}

/* Each form is judged by the other, so that a field which one of them loses both ways shows. */
TEST(random_values_survive_both_forms) {
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        for (ph_kind_row *kind = ph_nodera_kinds; *kind; kind++) {
            const ph_schema *schema = (*kind)->schema();
            ph_arena arena = {0};
            void *value = ph_arena_alloc(&arena, schema->struct_bytes),
                 *back = ph_arena_alloc(&arena, schema->struct_bytes);
            fill(schema, value, &arena, &seed);
            ph_buf tlv = {0}, canonical = {0}, again = {0};
            ph_tlv_encode(&tlv, schema, value);
            ph_canonical_encode(&canonical, schema, value);

            assert_true(ph_tlv_decode(schema, back, ph_buf_bytes(&tlv), &arena));
            ph_canonical_encode(&again, schema, back);
            assert_bytes_equal(ph_buf_bytes(&again), ph_buf_bytes(&canonical));
            again.len = 0;
            ph_tlv_encode(&again, schema, back);
            assert_bytes_equal(ph_buf_bytes(&again), ph_buf_bytes(&tlv));

            assert_true(ph_canonical_decode(schema, back, ph_buf_bytes(&canonical), &arena));
            again.len = 0;
            ph_canonical_encode(&again, schema, back);
            assert_bytes_equal(ph_buf_bytes(&again), ph_buf_bytes(&canonical));
            if (canonical.len)
                assert_false(ph_canonical_decode(
                    schema, back, (ph_bytes){canonical.data, test_random_below(&seed, canonical.len)}, &arena));
            ph_buf_put_be(&canonical, 1, 0);
            assert_false(ph_canonical_decode(schema, back, ph_buf_bytes(&canonical), &arena));
            ph_buf_free(&tlv);
            ph_buf_free(&canonical);
            ph_buf_free(&again);
            ph_arena_free(&arena);
        }
    }
}

TEST(the_table_is_whole) {
    uint16_t expected = 1;
    for (ph_kind_row *kind = ph_nodera_kinds; *kind; kind++) {
        assert_int_equal((*kind)->number, expected++);
        const ph_schema *schema = (*kind)->schema();
        size_t senders = 0;
        for (size_t i = 0; i < schema->field_count; i++)
            senders += schema->fields[i].sender;
        assert_true((*kind)->policy != PH_POLICY_SELF || senders == 1);
        assert_int_equal((*kind)->plane == PH_PLANE_CONSENSUS, schema == ph_consensus_schema());
    }
    assert_int_equal(expected, 77);
    assert_null(ph_kind_find(ph_nodera_kinds, 77));
}

static ph_bytes from_hex(ph_arena *arena, const char *hex) {
    char digits[512];
    size_t count = 0;
    for (; *hex; hex++)
        if (*hex != ' ')
            digits[count++] = *hex;
    digits[count] = 0;
    uint8_t *bytes = ph_arena_alloc(arena, count / 2);
    assert_true(ph_unhex(bytes, count / 2, digits));
    return (ph_bytes){bytes, count / 2};
}

TEST(tlv_is_strict) {
    static const struct {
        const ph_schema *(*schema)(void);
        const char *hex;
        bool good;
    } cases[] = {
        {ph_announce_ack_schema, "", true},
        {ph_announce_ack_schema, "0001 05 00000001 01", true},
        {ph_announce_ack_schema, "0001 05 00000001 02", false},
        {ph_announce_ack_schema, "0001 01 00000001 01", false},
        {ph_announce_ack_schema, "0002 02 00000002 0001", false},
        {ph_announce_ack_schema, "0001 05 000000", false},
        {ph_announce_ack_schema, "0003 07 00000002 61", false},
        {ph_announce_ack_schema, "0003 07 00000001 00", true},
        {ph_announce_ack_schema, "0003 07 00000002 c080", false},
        {ph_announce_ack_schema, "0003 07 00000003 eda080", false},
        {ph_announce_ack_schema, "0003 07 00000004 f4908080", false},
        {ph_announce_ack_schema, "0003 07 00000000 0003 07 00000000", false},
        {ph_announce_ack_schema, "0003 07 00000000 0001 05 00000001 00", false},
        {ph_announce_ack_schema, "0000 05 00000001 07 0009 07 00000001 ff ffff 09 00000001 ff", true},
        {ph_announce_ack_schema, "0009 0a 00000000", false},
        {ph_announce_ack_schema, "0009 00 00000000", false},
        {ph_announce_ack_schema, "0009 03 00000002 0000", false},
        {ph_seeder_schema, "0001 06 00000001 00", false},
        {ph_catalog_schema, "0001 09 00000008 00000001 00000000", true},
        {ph_catalog_schema, "0001 09 00000000", false},
        {ph_catalog_schema, "0001 09 00000008 00000002 00000000", false},
        {ph_catalog_schema, "0001 09 00000008 ffffffff 00000000", false},
        {ph_catalog_schema, "0001 09 00000005 00000000 00", false},
        {ph_caps_schema, "0008 06 00000008 00000001 00000063", true},
        {ph_caps_schema, "0008 06 00000008 00000002 00000002", false},
        {ph_caps_schema, "0008 06 00000003 000001", false},
        {ph_content_request_schema, "0002 06 00000000", false},
        {ph_via_schema, "", false},
        {ph_via_schema, "0001 02 00000002 0006", false},
        {ph_tracker_announce_schema, "", false},
        {ph_consensus_schema, "", false},
    };
    for (size_t i = 0; i < PH_COUNT(cases); i++) {
        ph_arena arena = {0};
        const ph_schema *schema = cases[i].schema();
        if (ph_tlv_decode(schema, ph_arena_alloc(&arena, schema->struct_bytes), from_hex(&arena, cases[i].hex),
                          &arena) != cases[i].good)
            fail_msg("case %zu: %s", i, cases[i].hex);
        ph_arena_free(&arena);
    }
}

TEST(canonical_roles_must_be_known_and_ascending) {
    const char *roles[] = {"00000002 0007", "00000002 0700", "00000002 0101", "00000001 08"};
    for (size_t i = 0; i < PH_COUNT(roles); i++) {
        ph_arena arena = {0};
        ph_buf bytes = {0};
        ph_canonical_encode(&bytes, ph_caps_schema(), &(ph_caps){0});
        bytes.len -= 4;
        ph_bytes list = from_hex(&arena, roles[i]);
        ph_buf_put(&bytes, list.data, list.len);
        ph_caps caps;
        assert_int_equal(ph_canonical_decode(ph_caps_schema(), &caps, ph_buf_bytes(&bytes), NULL), i == 0);
        ph_buf_free(&bytes);
        ph_arena_free(&arena);
    }
}

TEST(absent_fields_take_a_peers_defaults) {
    ph_arena arena = {0};
    ph_peer_entry entry;
    assert_true(ph_tlv_decode(ph_peer_entry_schema(), &entry, from_hex(&arena, ""), NULL));
    assert_int_equal(entry.caps.cores, 4);
    assert_true(ph_tlv_decode(ph_peer_entry_schema(), &entry, from_hex(&arena, "0003 08 00000000"), NULL));
    assert_int_equal(entry.caps.cores, 0);
    assert_int_equal(entry.caps.reliability_bits, PH_RELIABILITY_ONE);
    ph_catalog_entry row;
    assert_true(ph_tlv_decode(ph_catalog_entry_schema(), &row, from_hex(&arena, "0006 02 00000002 0009"), NULL));
    assert_int_equal(row.health, PH_HEALTH_DEGRADED);
    ph_arena_free(&arena);
}

TEST(unknown_fields_are_kept_when_a_message_is_changed_and_passed_on) {
    ph_arena arena = {0};
    ph_peer_routes value;
    const char *before =
        "0000 01 00000001 aa 0002 09 00000010 00000001 00000008 0005 06 00000001 bb 0100 07 00000001 ff";
    assert_true(ph_tlv_decode(ph_peer_routes_schema(), &value, from_hex(&arena, before), &arena));
    value.peer.bytes[15] = 1;
    ph_buf out = {0};
    ph_tlv_encode(&out, ph_peer_routes_schema(), &value);
    assert_bytes_equal(ph_buf_bytes(&out),
                       from_hex(&arena, "0000 01 00000001 aa 0001 06 00000010 00000000000000000000000000000001"
                                        "0002 09 00000017 00000001 0000000f 0001 07 00000000 0005 06 00000001 bb"
                                        "0100 07 00000001 ff"));
    ph_buf_free(&out);
    ph_arena_free(&arena);
}

TEST(empty_elements_cannot_multiply_memory) {
    const size_t count = 100000;
    ph_buf body = {0};
    ph_buf_put_be(&body, 3, 3 << 8 | PH_TLV_LIST);
    ph_buf_put_be(&body, 4, 4 + 4 * count);
    ph_buf_put_be(&body, 4, count);
    for (size_t i = 0; i < count; i++)
        ph_buf_put_be(&body, 4, 0);
    ph_arena arena = {0};
    ph_membership_update update;
    assert_false(ph_tlv_decode(ph_membership_update_schema(), &update, ph_buf_bytes(&body), &arena));
    assert_null(arena.blocks);
    ph_buf_free(&body);
}

TEST(a_frame_header_is_checked) {
    ph_buf bytes = {0};
    ph_put_region_refusal(&bytes, &(ph_consensus){.payload = {(const uint8_t *)"\0\x3d\0\1", 4}});
    ph_message message;
    assert_true(ph_message_read(&message, ph_nodera_kinds, ph_buf_bytes(&bytes)));
    ph_message_free(&message);
    bytes.data[7] = PH_KIND_HALO_UPDATE;
    assert_false(ph_message_read(&message, ph_nodera_kinds, ph_buf_bytes(&bytes)));
    ph_frame frame;
    assert_int_equal(ph_frame_parse(&frame, (ph_bytes){bytes.data, 21}), PH_FRAME_BAD_MAGIC);
    assert_int_equal(ph_frame_parse(&frame, (ph_bytes){bytes.data, bytes.len - 1}), PH_FRAME_BAD_LENGTH);
    bytes.data[5] = 3;
    assert_int_equal(ph_frame_parse(&frame, ph_buf_bytes(&bytes)), PH_FRAME_BAD_EPOCH);
    ph_buf_free(&bytes);
}

TEST(top_bits_do_not_fit_stock_peers) {
    ph_via via = {.kind = PH_VIA_HOST, .priority = INT32_MAX};
    ph_peer_record record = {.candidates = {&via, 1}, .caps.reliability_bits = UINT64_MAX};
    assert_true(ph_fits_stock_peers(ph_peer_record_schema(), &record));
    via.priority++;
    assert_false(ph_fits_stock_peers(ph_peer_record_schema(), &record));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_values_survive_both_forms),
        cmocka_unit_test(the_table_is_whole),
        cmocka_unit_test(tlv_is_strict),
        cmocka_unit_test(canonical_roles_must_be_known_and_ascending),
        cmocka_unit_test(absent_fields_take_a_peers_defaults),
        cmocka_unit_test(unknown_fields_are_kept_when_a_message_is_changed_and_passed_on),
        cmocka_unit_test(empty_elements_cannot_multiply_memory),
        cmocka_unit_test(a_frame_header_is_checked),
        cmocka_unit_test(top_bits_do_not_fit_stock_peers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
