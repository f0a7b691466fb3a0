#include "base/text.h"
#include "support/test.h"

TEST(hex_goes_both_ways) {
    uint8_t bytes[2];
    char text[5];
    assert_true(ph_unhex(bytes, 2, "0aFf"));
    assert_string_equal(ph_hex(text, bytes, 2), "0aff");
    static const char *const wrong[] = {"", "0af", "0aff0", "0a g", "0xff"};
    for (size_t i = 0; i < PH_COUNT(wrong); i++)
        assert_false(ph_unhex(bytes, 2, wrong[i]));
}

TEST(utf8_is_strict) {
    static const char *const wrong[] = {"\x80",         "\xc0\xaf",         "\xe0\x80\xaf",
                                        "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82"};
    for (size_t i = 0; i < PH_COUNT(wrong); i++)
        assert_false(ph_utf8_valid(ph_text_bytes(wrong[i])));
    assert_true(ph_utf8_valid(ph_text_bytes("aé€\xf4\x8f\xbf\xbf")));
}

TEST(cleaning_disarms_a_terminal) {
    char out[32];
    const uint8_t hostile[] = {'a', 0x1b, '[', 0, '\n', 0xc2, 0x9b, 0xe2, 0x80, 0xae, 0xff, 'z'};
    assert_string_equal(ph_text_clean(out, sizeof out, (ph_bytes){hostile, sizeof hostile}), "a?[?????z");
    assert_string_equal(ph_text_clean(out, 6, ph_text_bytes("é€€")), "é€");
    assert_string_equal(ph_text_clean(out, 5, ph_text_bytes("é€€")), "é");
}

TEST(cleaned_text_is_valid_and_stays_as_it_is) {
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        uint8_t raw[24];
        char once[20], twice[20];
        test_random_bytes(&seed, raw, sizeof raw);
        ph_text_clean(once, 1 + test_random_below(&seed, sizeof once), (ph_bytes){raw, sizeof raw});
        assert_true(ph_utf8_valid(ph_text_bytes(once)));
        assert_string_equal(ph_text_clean(twice, sizeof twice, ph_text_bytes(once)), once);
    }
}

TEST(numbers_and_switches_as_typed) {
    uint64_t number;
    bool truth;
    char padded[] = " \ta b\r\n";
    assert_string_equal(ph_text_trim(padded), "a b");
    assert_true(ph_text_number(" 080\r\n", 80, &number) && number == 80);
    static const char *const wrong[] = {"", " ", "81", "-1", "+1", "1 2", "0x1", "1.0", "18446744073709551617"};
    for (size_t i = 0; i < PH_COUNT(wrong); i++)
        assert_false(ph_text_number(wrong[i], 80, &number));
    assert_true(ph_text_bool(" Yes\r", &truth) && truth);
    assert_true(ph_text_bool("OFF", &truth) && !truth);
    assert_false(ph_text_bool("nope", &truth) || ph_text_bool("", &truth));
}

TEST(sizes) {
    static const struct {
        const char *text;
        uint64_t bytes;
    } cases[] = {{"512", 512}, {"20 MB", 20000000}, {"1.5GiB", 3ULL << 29}, {" 4g ", 4ULL << 30}, {"7b", 7}};
    static const char *const wrong[] = {"", "MB", "-1", "1ib", "1,5GB", "3 apples", "9999999999T"};
    uint64_t bytes;
    for (size_t i = 0; i < PH_COUNT(cases); i++)
        assert_true(ph_text_size(cases[i].text, &bytes) && bytes == cases[i].bytes);
    for (size_t i = 0; i < PH_COUNT(wrong); i++)
        assert_false(ph_text_size(wrong[i], &bytes));
    char text[PH_SIZE_TEXT_BYTES];
    assert_string_equal(ph_size_text(text, 999), "999 B");
    assert_string_equal(ph_size_text(text, 3 << 19), "1.5 MiB");
    assert_string_equal(ph_size_text(text, UINT64_MAX), "16.0 EiB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hex_goes_both_ways),
        cmocka_unit_test(utf8_is_strict),
        cmocka_unit_test(cleaning_disarms_a_terminal),
        cmocka_unit_test(cleaned_text_is_valid_and_stays_as_it_is),
        cmocka_unit_test(numbers_and_switches_as_typed),
        cmocka_unit_test(sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
