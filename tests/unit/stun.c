#include "wire/stun.h"
#include "base/text.h"
#include "support/test.h"

/* The transaction and addresses of RFC 5769's sample responses. */
#define TRANSACTION "b7e7a701bc34d686fa87dfae"
#define HEAD(length) "0101" length "2112a442" TRANSACTION
#define MASKED_IPV4 "002000080001a147e112a643"
#define MASKED_IPV6 "002000140002a1470113a9faa5d3f179bc25f4b5bed2b9d9"
#define PLAIN_IPV4 "00010008000100500a000001"
#define PADDED_SOFTWARE "8022000361626320"

static const char *mapped_by(const char *hex) {
    static char text[PH_ADDR_TEXT_BYTES];
    uint8_t datagram[128], transaction[PH_STUN_TRANSACTION_BYTES];
    ph_addr mapped;
    assert_true(ph_unhex(datagram, strlen(hex) / 2, hex));
    if (!ph_stun_parse_response((ph_bytes){datagram, strlen(hex) / 2}, transaction, &mapped))
        return "refused";
    assert_string_equal(ph_hex(text, transaction, sizeof transaction), TRANSACTION);
    return ph_addr_text(text, &mapped);
}

TEST(request_is_a_bare_header) {
    uint8_t transaction[PH_STUN_TRANSACTION_BYTES];
    char hex[41];
    ph_buf request = {0};
    ph_unhex(transaction, sizeof transaction, TRANSACTION);
    ph_stun_put_request(&request, transaction);
    assert_int_equal(request.len, 20);
    assert_string_equal(ph_hex(hex, request.data, request.len), "000100002112a442" TRANSACTION);
    ph_buf_free(&request);
}

TEST(responses_name_the_address) {
    assert_string_equal(mapped_by(HEAD("0014") PADDED_SOFTWARE MASKED_IPV4), "192.0.2.1:32853");
    assert_string_equal(mapped_by(HEAD("0018") MASKED_IPV6), "[2001:db8:1234:5678:11:2233:4455:6677]:32853");
    assert_string_equal(mapped_by(HEAD("000c") PLAIN_IPV4), "10.0.0.1:80");
    assert_string_equal(mapped_by(HEAD("0018") PLAIN_IPV4 MASKED_IPV4), "192.0.2.1:32853");
}

TEST(anything_else_is_refused) {
    static const char *const datagrams[] = {
        "",
        HEAD("0000"),
        HEAD("0010") MASKED_IPV4,
        HEAD("0010") MASKED_IPV4 "80220008",
        HEAD("000c") "002000080002a147e112a643",
        "0111000c2112a442" TRANSACTION MASKED_IPV4,
        "0101000c2112a443" TRANSACTION MASKED_IPV4,
    };
    for (size_t i = 0; i < PH_COUNT(datagrams); i++)
        assert_string_equal(mapped_by(datagrams[i]), "refused");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(request_is_a_bare_header),
        cmocka_unit_test(responses_name_the_address),
        cmocka_unit_test(anything_else_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
