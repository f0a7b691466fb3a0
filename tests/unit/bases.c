/* Changes to a file, as the patches that a fetcher's choice of bases gives. */
#include "swarm/bases.h"

#include "support/test.h"
#include "swarm/patch.h"
#include "world/chunker.h"

enum { FILE_BYTES = 2 << 20, RECORD_BYTES = 8192 };

static uint8_t before[FILE_BYTES], after[FILE_BYTES];

static ph_piece_list cut(const uint8_t *data) {
    ph_piece_list list = {0};
    while (list.bytes < FILE_BYTES) {
        ph_bytes rest = {data + list.bytes, FILE_BYTES - list.bytes};
        ph_piece piece = ph_piece_of((ph_bytes){rest.data, ph_chunk_length(rest, PH_CHUNK_FINE_BITS)});
        ph_piece_list_add(&list, &piece);
    }
    return list;
}

static bool is_in(const ph_piece_list *list, const ph_piece *piece) {
    for (size_t i = 0; i < list->count; i++)
        if (ph_hash_equal(&list->at[i].hash, &piece->hash))
            return true;
    return false;
}

static void load(ph_patcher *patcher, const ph_bases *bases, size_t index) {
    patcher->prefix.len = 0;
    assert_in_range(bases->count[index], 0, PH_MAX_BASES);
    for (size_t i = 0, at = 0; i < bases->older.count; at += bases->older.at[i++].len)
        if (i >= bases->first[index] && i < bases->first[index] + bases->count[index])
            ph_buf_put(&patcher->prefix, before + at, bases->older.at[i].len);
}

/* What must be sent to make `after` from `before`. Every patch is checked. */
static size_t sent_bytes(void) {
    ph_piece_list pieces = cut(after);
    ph_bases bases = ph_bases_find(cut(before), &pieces);
    ph_patcher patcher = {0};
    ph_buf patch = {0}, made = {0};
    size_t sent = 0;
    for (size_t i = 0, at = 0; i < pieces.count; at += pieces.at[i++].len) {
        ph_bytes content = {after + at, pieces.at[i].len};
        load(&patcher, &bases, i);
        if (is_in(&bases.older, &pieces.at[i]))
            continue;
        bool patched = ph_patch_make(&patcher, content, content.len, &patch);
        sent += patched ? patch.len : content.len;
        assert_true(!patched || ph_patch_apply(&patcher, ph_buf_bytes(&patch), content.len, &made));
        assert_true(!patched || ph_bytes_equal(ph_buf_bytes(&made), content));
        assert_false(patched && ph_patch_apply(&patcher, ph_buf_bytes(&patch), content.len - 1, &made));
    }
    ph_buf_free(&patch);
    ph_buf_free(&made);
    ph_patcher_free(&patcher);
    ph_bases_free(&bases);
    ph_piece_list_free(&pieces);
    return sent;
}

static int start(void **state PH_UNUSED) {
    test_random_bytes(&(uint64_t){1}, before, FILE_BYTES);
    memcpy(after, before, FILE_BYTES);
    return 0;
}

TEST(scattered_records_cost_little_more_than_themselves) {
    uint64_t seed = 77777;
    for (size_t i = 0; i < 16; i++)
        test_random_bytes(&seed, after + (16 * i + i % 3) * RECORD_BYTES, RECORD_BYTES);
    assert_in_range(sent_bytes(), 16 * RECORD_BYTES, 16 * RECORD_BYTES * 11 / 10);
}

TEST(a_byte_in_every_page_costs_a_fiftieth_even_after_an_insertion) {
    memcpy(after + 105000, before + 100000, FILE_BYTES - 105000);
    for (size_t at = 0; at < FILE_BYTES; at += 4096)
        after[at]++;
    assert_in_range(sent_bytes(), 1, FILE_BYTES / 50);
}

TEST(what_is_all_new_is_sent_whole) {
    test_random_bytes(&(uint64_t){0x5eed5eed5eed}, after, FILE_BYTES);
    assert_int_equal(sent_bytes(), FILE_BYTES);
}

TEST(any_lists_give_bases_that_exist) {
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        ph_piece_list lists[2] = {{0}};
        for (size_t n = test_random_below(&seed, 80); n--;) {
            uint8_t name = (uint8_t)test_random_below(&seed, 60);
            ph_piece_list_add(&lists[test_random_below(&seed, 2)], &(ph_piece){{{name % 2, [9] = name}}, 999U * name});
        }
        ph_bases bases = ph_bases_find(lists[0], &lists[1]);
        for (size_t i = 0; i < lists[1].count; i++)
            assert_true(bases.count[i] <= PH_MAX_BASES &&
                        (!bases.count[i] || bases.first[i] + bases.count[i] <= bases.older.count));
        ph_bases_free(&bases);
        ph_piece_list_free(&lists[1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(scattered_records_cost_little_more_than_themselves, start),
        cmocka_unit_test_setup(a_byte_in_every_page_costs_a_fiftieth_even_after_an_insertion, start),
        cmocka_unit_test_setup(what_is_all_new_is_sent_whole, start),
        cmocka_unit_test(any_lists_give_bases_that_exist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
