#include "mesh/election.h"

#include "base/text.h"
#include "support/vectors.h"

static uint64_t hex64(const json_t *text) {
    return strtoull(json_string_value(text), NULL, 16);
}

static json_t *section(const char *name) {
    json_t *rows = json_object_get(vector_json("peer/election.json"), name);
    assert_true(json_array_size(rows) > 0);
    return rows;
}

static unsigned weight_of(const json_t *caps) {
    return ph_election_weight((uint32_t)vector_number(caps, "cores"), (uint64_t)vector_number(caps, "memory"),
                              (uint32_t)vector_number(caps, "latency"),
                              hex64(json_object_get(caps, "reliability_bits")));
}

TEST(hashes_match_the_vectors) {
    size_t i, j;
    json_t *row, *value, *of_values = section("H"), *of_texts = section("Hstr"), *of_ids = section("Hid");
    json_array_foreach (of_values, i, row) {
        uint64_t values[8] = {0};
        json_array_foreach (json_object_get(row, "values"), j, value)
            values[j] = hex64(value);
        assert_int_equal(ph_mix_values(values, j), hex64(json_object_get(row, "hash")));
    }
    json_array_foreach (of_texts, i, row)
        assert_int_equal(ph_mix_text(ph_text_bytes(vector_text(row, "text"))), hex64(json_object_get(row, "hash")));
    json_array_foreach (of_ids, i, row) {
        ph_node_id id = vector_id(row, "node_id");
        assert_int_equal(ph_mix_id(&id), hex64(json_object_get(row, "hash")));
    }
}

TEST(ids_sort_as_signed_halves) {
    json_t *ids = section("id_order_ascending");
    for (size_t i = 1; i < json_array_size(ids); i++) {
        ph_node_id low, high;
        assert_true(ph_unhex(&low, sizeof low, json_string_value(json_array_get(ids, i - 1))));
        assert_true(ph_unhex(&high, sizeof high, json_string_value(json_array_get(ids, i))));
        assert_true(ph_nodera_id_order(&low, &high) < 0 && ph_nodera_id_order(&high, &low) > 0);
    }
}

TEST(weights_match_the_vectors) {
    size_t i;
    json_t *row, *rows = section("weights");
    json_array_foreach (rows, i, row)
        assert_int_equal(weight_of(json_object_get(row, "capabilities")), vector_number(row, "weight"));
}

TEST(winners_match_the_vectors) {
    size_t i, j;
    json_t *election, *member, *elections = section("cases");
    json_array_foreach (elections, i, election) {
        ph_contender winner = {0};
        json_array_foreach (json_object_get(election, "members"), j, member) {
            ph_contender next = {vector_id(member, "node_id"), json_is_true(json_object_get(member, "bootstrap")),
                                 weight_of(member)};
            if (j == 0 || ph_election_beats(&next, &winner, (uint64_t)vector_number(election, "epoch")))
                winner = next;
        }
        ph_node_id expected = vector_id(election, "winner");
        assert_true(ph_node_id_equal(&winner.id, &expected));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_match_the_vectors),
        cmocka_unit_test(ids_sort_as_signed_halves),
        cmocka_unit_test(weights_match_the_vectors),
        cmocka_unit_test(winners_match_the_vectors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
