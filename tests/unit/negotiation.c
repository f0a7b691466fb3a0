#include "mesh/negotiation.h"

#include "support/vectors.h"

static const uint32_t worker_features[] = {1, 2, 3, 4, 5, 6, 7, 8};

static ph_profile stock_worker(const ph_node_id *id) {
    ph_profile worker = {.id = *id,
                         .product_version = "0.1.0",
                         .features = {worker_features, PH_COUNT(worker_features)},
                         .rules_version = 7,
                         .registry_fingerprint = 0xff2be267d4af0102,
                         .caps = ph_stock_caps};
    worker.caps.roles = PH_ROLE_BOOTSTRAP | PH_ROLE_REGION_VALIDATOR | PH_ROLE_FULL_ARCHIVE;
    return worker;
}

TEST(a_workers_hello_is_reproduced) {
    json_t *vectors = vector_json("peer/hello.json");
    ph_keypair pair = vector_keypair(vectors, "seed");
    ph_node_id id = vector_id(vectors, "node_id");
    ph_profile worker = stock_worker(&id);
    ph_buf out = {0};
    ph_hello_write(&out, &worker, &pair);
    assert_bytes_equal(ph_buf_bytes(&out), vector_hex(json_array_get(json_object_get(vectors, "cases"), 0), "frame"));
    ph_buf_free(&out);
}

TEST(every_recorded_hello_gets_the_workers_answer) {
    json_t *vectors = vector_json("peer/hello.json"), *row;
    ph_keypair pair = vector_keypair(vectors, "seed");
    ph_profile worker = stock_worker(&(ph_node_id){{9}});
    size_t i;
    json_array_foreach (json_object_get(vectors, "cases"), i, row) {
        ph_message hello;
        assert_true(ph_message_read(&hello, ph_nodera_kinds, vector_hex(row, "frame")));
        ph_node_id carrier_id = vector_id(row, "carrier_id");
        ph_verdict verdict = ph_hello_judge(&worker, ph_as_hello(&hello), &carrier_id, pair.public_key);
        verdict.detail = vector_text(json_object_get(row, "ack"), "detail");
        ph_buf out = {0};
        ph_verdict_write(&out, &worker, &verdict);
        assert_bytes_equal(ph_buf_bytes(&out), vector_hex(json_object_get(row, "ack"), "frame"));
        ph_buf_free(&out);
        ph_message_free(&hello);
    }
    assert_int_equal(i, 8);
}

TEST(a_hello_must_be_signed_by_the_key_that_connected) {
    ph_keypair signer, connected;
    ph_keypair_generate(&signer);
    ph_keypair_generate(&connected);
    ph_profile profile = stock_worker(&(ph_node_id){{1}});
    ph_buf out = {0};
    ph_hello_write(&out, &profile, &signer);
    ph_message hello;
    assert_true(ph_message_read(&hello, ph_nodera_kinds, ph_buf_bytes(&out)));
    assert_int_equal(ph_hello_judge(&profile, hello.body, &profile.id, signer.public_key).code, PH_REJECT_NONE);
    assert_int_equal(ph_hello_judge(&profile, hello.body, &profile.id, connected.public_key).code,
                     PH_REJECT_IDENTITY_MISMATCH);
    ph_message_free(&hello);
    ph_buf_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_workers_hello_is_reproduced),
        cmocka_unit_test(every_recorded_hello_gets_the_workers_answer),
        cmocka_unit_test(a_hello_must_be_signed_by_the_key_that_connected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
