#include "base/addr.h"
#include "support/test.h"

static ph_addr parsed(const char *text) {
    ph_addr addr;
    assert_true(ph_addr_parse(&addr, text, 7));
    return addr;
}

TEST(addresses_as_typed) {
    static const char *const cases[][2] = {
        {"1.2.3.4", "1.2.3.4:7"},
        {" 1.2.3.4:80\r\n", "1.2.3.4:80"},
        {"LocalHost:0", "127.0.0.1:0"},
        {"::1", "[::1]:7"},
        {"[2001:DB8::1]:65535", "[2001:db8::1]:65535"},
        {"[::1]", "[::1]:7"},
        {"::ffff:1.2.3.4", "1.2.3.4:7"},
    };
    static const char *const wrong[] = {"",     ":80",     "1.2.3",      "1.2.3.4:", "1.2.3.4:65536",
                                        "[::1", "[::1]80", "example.org"};
    char text[PH_ADDR_TEXT_BYTES];
    ph_addr addr;
    for (size_t i = 0; i < PH_COUNT(cases); i++) {
        addr = parsed(cases[i][0]);
        assert_string_equal(ph_addr_text(text, &addr), cases[i][1]);
    }
    for (size_t i = 0; i < PH_COUNT(wrong); i++)
        assert_false(ph_addr_parse(&addr, wrong[i], 7));
}

TEST(only_what_strangers_can_reach_is_public) {
    static const char *const public[] = {"9.255.0.1", "172.32.0.1", "100.128.0.1",
                                         "192.0.2.1", "198.20.0.1", "2001:db8::1"};
    static const char *const others[] = {
        "0.0.0.0",     "127.3.0.1", "10.0.0.1",        "172.31.0.1", "192.168.0.1",  "169.254.0.1",
        "100.127.0.1", "224.0.0.1", "255.255.255.255", "::",         "::1",          "fe80::1",
        "fd00::1",     "ff02::1",   "192.0.0.4",       "198.18.0.1", "198.19.255.1", "240.0.0.1"};
    for (size_t i = 0; i < PH_COUNT(public) + PH_COUNT(others); i++) {
        ph_addr addr = parsed(i < PH_COUNT(public) ? public[i] : others[i - PH_COUNT(public)]);
        assert_int_equal(ph_addr_is_public(&addr), i < PH_COUNT(public));
    }
    assert_false(ph_addr_is_public(&(ph_addr){0}));
}

static bool same_subscriber(const char *one, const char *other) {
    ph_addr a = parsed(one), b = parsed(other);
    a = ph_addr_subscriber(&a);
    b = ph_addr_subscriber(&b);
    return memcmp((const uint8_t *)&a, (const uint8_t *)&b, sizeof a) == 0; /* as a map compares keys */
}

TEST(a_subscriber_is_an_address_or_a_64_bit_prefix) {
    assert_true(same_subscriber("1.2.3.4:1", "[::ffff:1.2.3.4]:2"));
    assert_false(same_subscriber("1.2.3.4", "1.2.3.5"));
    assert_true(same_subscriber("2001:db8:0:1::1", "2001:db8:0:1:ffff::2"));
    assert_false(same_subscriber("2001:db8:0:1::1", "2001:db8:0:2::1"));
}

TEST(the_wire_form_goes_both_ways) {
    const ph_addr addrs[] = {parsed("1.2.3.4:80"), parsed("[2001:db8::1]:443"), {.any.sa_family = AF_UNSPEC}};
    ph_buf buf = {0};
    for (size_t i = 0; i < PH_COUNT(addrs); i++)
        ph_buf_put_addr(&buf, &addrs[i]);
    assert_memory_equal(buf.data, "\4\1\2\3\4\0\x50\x10", 8);
    ph_reader reader = ph_reader_of(buf.data, buf.len);
    for (size_t i = 0; i < PH_COUNT(addrs); i++) {
        ph_addr back = ph_read_addr(&reader);
        assert_true(ph_addr_equal(&back, &addrs[i]));
    }
    assert_true(!reader.failed && !reader.len);
    reader = ph_reader_of("\1\1\0\0", 4);
    ph_read_addr(&reader);
    assert_true(reader.failed);
    ph_buf_free(&buf);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_as_typed),
        cmocka_unit_test(only_what_strangers_can_reach_is_public),
        cmocka_unit_test(a_subscriber_is_an_address_or_a_64_bit_prefix),
        cmocka_unit_test(the_wire_form_goes_both_ways),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
