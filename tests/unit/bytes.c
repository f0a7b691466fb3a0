#include "base/bytes.h"
#include "support/test.h"

TEST(what_is_put_can_be_read) {
    ph_buf buf = {0};
    ph_buf_put_be(&buf, 3, 0x010203);
    ph_buf_put_sized(&buf, 2, ph_text_bytes("hi"));
    ph_buf_put_be(&buf, 8, UINT64_MAX - 1);
    assert_memory_equal(buf.data, "\1\2\3\0\2hi\xff", 8);
    ph_reader reader = ph_reader_of(buf.data, buf.len);
    assert_int_equal(ph_read_be(&reader, 3), 0x010203);
    assert_true(ph_bytes_equal(ph_read_sized(&reader, 2), ph_text_bytes("hi")));
    assert_true(ph_read_be(&reader, 8) == UINT64_MAX - 1);
    assert_true(!reader.failed && !reader.len);
    ph_buf_free(&buf);
}

TEST(reading_past_the_end_fails_for_good) {
    ph_reader reader = ph_reader_of("\xff\xff\xff\xff\xff\xff\xff\xff\7\7", 10);
    assert_int_equal(ph_read_sized(&reader, 8).len, 0);
    assert_true(reader.failed);
    uint8_t out = 1;
    ph_read_into(&reader, &out, 1);
    assert_int_equal(out, 0);
    assert_int_equal(ph_read_be(&reader, 1), 0);
    assert_true(reader.failed);
}

TEST(text_grows_and_is_consumed_from_the_front) {
    ph_buf buf = {0};
    for (int i = 0; i < 1000; i++)
        ph_buf_printf(&buf, "%03d", i);
    assert_int_equal(strlen((const char *)buf.data), 3000);
    ph_buf_consume(&buf, 2994);
    assert_true(ph_bytes_equal(ph_buf_bytes(&buf), ph_text_bytes("998999")));
    ph_buf_free(&buf);
    assert_true(ph_bytes_equal(ph_buf_bytes(&buf), ph_text_bytes("")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_put_can_be_read),
        cmocka_unit_test(reading_past_the_end_fails_for_good),
        cmocka_unit_test(text_grows_and_is_consumed_from_the_front),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
