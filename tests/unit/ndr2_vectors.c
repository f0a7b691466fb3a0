/* The wire against frames made by NoderaMC's own programs. */
#include "base/text.h"
#include "support/vectors.h"
#include "wire/kinds.h"
#include "wire/layout.h"
#include "wire/objects.h"

#include <stdio.h>

static ph_bytes frame_file(const char *name) {
    char path[256];
    snprintf(path, sizeof path, "ndr2/%s", name);
    return vector_file(path);
}

static void expect_fields(const ph_schema *schema, const void *value, json_t *fields, bool canonical);

/* Lists of one-field structures are written as lists of that field in the canonical form. */
static void expect_field(const ph_field *field, const void *member, json_t *object, const char *key, bool canonical) {
    json_t *expected = json_object_get(object, key), *item;
    size_t width = ph_tlv_width(ph_tlv_code(field->type)), i;
    if (field->type == PH_TYPE_BITS) {
        assert_int_equal(*(const uint64_t *)member, ph_load_be(vector_hex(object, key).data, 8));
    } else if (width) {
        assert_int_equal(ph_member_load(member, width),
                         vector_number(object, key) + (field->type == PH_TYPE_ENUM && canonical));
    } else if (field->type == PH_TYPE_FLAGS) {
        uint32_t flags = 0;
        json_array_foreach (expected, i, item)
            flags |= 1u << (json_integer_value(item) - !canonical);
        assert_int_equal(*(const uint32_t *)member, flags);
    } else if (field->type == PH_TYPE_IS_LIST) {
        ph_any_list list = ph_member_list(member);
        assert_int_equal(list.count, json_array_size(expected));
        json_array_foreach (expected, i, item) {
            json_t *fields = json_is_object(item) ? json_incref(item) : json_pack("{sO}", "only", item);
            expect_fields(field->schema(), (const char *)list.items + i * field->schema()->struct_bytes, fields,
                          canonical);
            json_decref(fields);
        }
    } else if (field->schema) {
        expect_fields(field->schema(), member, expected, canonical || field->type == PH_TYPE_IS_SEALED);
    } else if (field->type == PH_TYPE_ID || field->type == PH_TYPE_UUID) {
        assert_memory_equal(member, vector_hex(object, key).data, PH_NODE_ID_BYTES);
    } else if (field->type == PH_TYPE_HASH || field->type == PH_TYPE_KEY) {
        assert_memory_equal(*(const uint8_t *const *)member, ph_key_raw(vector_hex(object, key)), PH_KEY_BYTES);
    } else {
        assert_bytes_equal(*(const ph_bytes *)member, field->type == PH_TYPE_TEXT
                                                          ? ph_text_bytes(vector_text(object, key))
                                                          : vector_hex(object, key));
    }
}

/* The expected fields have Nodera's names, in the order of the wire. */
static void expect_fields(const ph_schema *schema, const void *value, json_t *fields, bool canonical) {
    size_t count = schema->field_count;
    while (count && schema->fields[count - 1].optional) /* Porthole's own */
        count--;
    assert_int_equal(json_object_size(fields), count);
    const ph_field *field = schema->fields;
    for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at), field++)
        expect_field(field, (const char *)value + field->offset, fields, json_object_iter_key(at), canonical);
}

static void expect_deletion_record(const ph_message *message, json_t *payload) {
    ph_gossip gossip;
    ph_deletion_record deletion;
    assert_true(ph_gossip_open(&gossip, message));
    assert_bytes_equal(gossip.world, vector_hex(payload, "world"));
    json_t *record = json_object_get(payload, "record");
    bool opens = ph_deletion_record_open(&deletion, ph_as_world_deletion_gossip(message) ? PH_TOMBSTONE : PH_REVIVAL,
                                         gossip.object);
    assert_int_equal(opens, json_is_object(record));
    if (opens)
        expect_fields(ph_deletion_record_schema(), &deletion, record, true);
    else
        assert_bytes_equal(gossip.object, vector_hex(payload, "record"));
}

/* Without the received bytes, so that encoding cannot merely copy them. */
static void forget_raw(const ph_schema *schema, void *value) {
    if (schema->field_count)
        *(ph_bytes *)value = (ph_bytes){0};
    for (const ph_field *field = schema->fields; field < schema->fields + schema->field_count; field++) {
        void *member = (char *)value + field->offset;
        ph_any_list list = field->type == PH_TYPE_IS_LIST ? ph_member_list(member) : (ph_any_list){member, 1};
        for (size_t i = 0; field->schema && i < list.count; i++)
            forget_raw(field->schema(), (char *)list.items + i * field->schema()->struct_bytes);
    }
}

static void expect_round_trip(ph_bytes bytes) {
    ph_message message;
    assert_true(ph_message_read(&message, ph_nodera_kinds, bytes));
    assert_true(ph_fits_stock_peers(message.kind->schema(), message.body));
    forget_raw(message.kind->schema(), (void *)message.body);
    ph_buf again = {0};
    ph_message_encode(&again, message.kind, message.body);
    ph_frame_stamp(again.data, message.frame.flags, message.frame.correlation);
    assert_bytes_equal(ph_buf_bytes(&again), bytes);
    ph_buf_free(&again);
    ph_message_free(&message);
}

static bool is_signed_truly(const ph_message *m) {
    switch (m->kind->number) {
    case PH_KIND_TRACKER_ANNOUNCE:
        return ph_announce_verify(&ph_as_tracker_announce(m)->announce);
    case PH_KIND_RENDEZVOUS_REGISTER:
        return ph_signed_record_verify(&ph_as_rendezvous_register(m)->entry);
    case PH_KIND_SERVICE_ANNOUNCE:
        return ph_service_record_verify(&ph_as_service_announce(m)->record, ph_as_service_announce(m)->signature);
    case PH_KIND_SERVICE_SCORE_REPORT:
        return ph_score_report_verify(&ph_as_service_score_report(m)->report);
    default:
        return false;
    }
}

static void expect_name(const char *ours, const char *theirs) {
    for (; *theirs; ours++, theirs++) {
        ours += *ours == '_';
        assert_int_equal(*ours, *theirs | 0x20);
    }
    assert_int_equal(*ours, 0);
}

TEST(every_kind_decodes_to_its_values_and_back) {
    bool seen[77] = {0};
    const char *name;
    json_t *all = vector_json("ndr2/expected.json"), *expected;
    json_object_foreach (all, name, expected) {
        ph_message message;
        if (!ph_message_read(&message, ph_nodera_kinds, frame_file(name)))
            fail_msg("%s does not decode", name);
        assert_int_equal(message.frame.kind, vector_number(expected, "kind"));
        assert_int_equal(message.frame.flags, vector_number(expected, "flags"));
        assert_int_equal(message.frame.correlation, ph_load_be(vector_hex(expected, "correlation").data, 8));
        assert_int_equal(message.frame.body.len, vector_number(expected, "bodyLength"));
        expect_name(message.kind->name, vector_text(expected, "name"));
        bool consensus = message.kind->plane == PH_PLANE_CONSENSUS;
        assert_int_equal(consensus, json_object_get(expected, "canonicalVersion") != NULL);
        json_t *fields = json_object_get(expected, "fields");
        if (fields && consensus)
            expect_deletion_record(&message, json_object_get(fields, "payload"));
        else if (fields)
            expect_fields(message.kind->schema(), message.body, fields, false);
        assert_false(is_signed_truly(&message));
        seen[message.frame.kind] = true;
        expect_round_trip(message.frame.whole);
        ph_message_free(&message);
    }
    for (size_t kind = 1; kind < PH_COUNT(seen); kind++)
        assert_true(seen[kind]);
}

TEST(the_old_format_is_refused_at_the_magic) {
    size_t refused = 0;
    const char *name;
    json_t *all = vector_json("ndr2/expected.json"), *expected;
    json_object_foreach (all, name, expected) {
        if (strchr(name, '/') || strstr(name, "revival"))
            continue;
        char old[128];
        snprintf(old, sizeof old, "v1-rejected/%s", name);
        ph_frame frame;
        refused += ph_frame_parse(&frame, frame_file(old)) == PH_FRAME_BAD_MAGIC;
    }
    assert_int_equal(refused, 25);
}

TEST(signatures_verify_and_are_made_the_same) {
    json_t *all = vector_json("ndr2/signed.json"), *frames = json_object_get(all, "frames"), *each;
    ph_keypair pair = vector_keypair(all, "seed");
    const char *name;
    assert_int_equal(json_object_size(frames), 4);
    json_object_foreach (frames, name, each) {
        ph_bytes bytes = vector_hex(each, "frame");
        ph_message m;
        assert_true(ph_message_read(&m, ph_nodera_kinds, bytes));
        assert_true(is_signed_truly(&m));
        ph_buf made = {0};
        if (ph_as_tracker_announce(&m))
            ph_put_signed_announce(&made, *ph_as_tracker_announce(&m), &pair);
        else if (ph_as_rendezvous_register(&m))
            ph_put_signed_registration(&made, ph_as_rendezvous_register(&m)->entry.record, &pair);
        else if (ph_as_service_announce(&m))
            ph_put_signed_service(&made, ph_as_service_announce(&m)->record, &pair);
        else
            ph_put_signed_report(&made, ph_as_service_score_report(&m)->report, &pair);
        assert_bytes_equal(ph_buf_bytes(&made), bytes);
        ph_message_free(&m);
        made.data[vector_number(each, "signedOffset") + vector_number(each, "signedLength") - 1] ^= 1;
        assert_true(ph_message_read(&m, ph_nodera_kinds, ph_buf_bytes(&made)));
        assert_false(is_signed_truly(&m));
        ph_message_free(&m);
        ph_buf_free(&made);
    }
}

TEST(peer_frames_and_recordings_round_trip) {
    size_t i, frames = 0;
    json_t *cases = json_object_get(vector_json("peer/frames.json"), "cases"), *each;
    json_array_foreach (cases, i, each)
        expect_round_trip(vector_hex(each, "frame"));
    const char *captures[] = {"captures/peer.jsonl", "captures/tracker.jsonl", "captures/tracker-service.jsonl",
                              "captures/rendezvous.jsonl", "captures/rendezvous-relay.jsonl"};
    for (size_t c = 0; c < PH_COUNT(captures); c++) {
        json_t *lines = vector_lines(captures[c]);
        json_array_foreach (lines, i, each) {
            ph_bytes record = vector_hex(each, "hex");
            if (memcmp(record.data + 4, "NDR2", 4) == 0) {
                expect_round_trip((ph_bytes){record.data + 4, record.len - 4});
                frames++;
            }
        }
    }
    assert_true(frames > 150);
}

TEST(a_hello_is_signed_in_its_canonical_form) {
    size_t i;
    json_t *cases = json_object_get(vector_json("peer/hello.json"), "cases"), *each;
    json_array_foreach (cases, i, each) {
        ph_message message;
        assert_true(ph_message_read(&message, ph_nodera_kinds, vector_hex(each, "frame")));
        ph_buf covered = {0};
        ph_canonical_encode_unsigned(&covered, ph_hello_schema(), message.body);
        assert_bytes_equal(ph_buf_bytes(&covered), vector_hex(each, "signed_bytes"));
        assert_int_equal(ph_hello_verify(message.body), i + 2 < json_array_size(cases));
        ph_buf_free(&covered);
        ph_message_free(&message);
        expect_round_trip(vector_hex(json_object_get(each, "ack"), "frame"));
    }
}

TEST(a_world_has_noderas_network_id) {
    json_t *space = json_object_get(vector_json("peer/discovery.json"), "rendezvous_namespace");
    ph_node_id network = ph_world_network(vector_hex(space, "world_id"));
    assert_memory_equal(&network, vector_hex(space, "network_id").data, sizeof network);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_decodes_to_its_values_and_back),
        cmocka_unit_test(the_old_format_is_refused_at_the_magic),
        cmocka_unit_test(signatures_verify_and_are_made_the_same),
        cmocka_unit_test(peer_frames_and_recordings_round_trip),
        cmocka_unit_test(a_hello_is_signed_in_its_canonical_form),
        cmocka_unit_test(a_world_has_noderas_network_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
