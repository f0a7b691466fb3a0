#include "directory/invite.h"
#include "support/test.h"
#include "tunnel/share.h"

#define CODE "game-a3f9c2-7k4m-q9xw-2h01"

TEST(an_invite_is_read_however_it_was_pasted) {
    static const char *const pasted[] = {
        CODE "@play.example.org",
        " GAME-A3F9C2\xe2\x80\x93"
        "7K4M-Q9XW-2HOl@Play.Example.ORG.\r\n",
        "\xef\xbb\xbf`porthole join " CODE "@play.example.org`",
        "\xe2\x80\x9c"
        "game a3f9c2 7k4m q9xw 2hoI@play.example.org\xe2\x80\x9d\xc2\xa0",
        "here you go: " CODE "@play.example.org",
        "mailto:" CODE "@play.example.org",
        "mailto:" CODE "%40play.example.org?subject=game",
        "[20:15] ana@home: the game is up 🎉 " CODE "@play.example.org, come and join us!\nBring snacks",
        "[" CODE "@play.example.org](mailto:" CODE "@play.example.org)",
        "_" CODE " @ play.example.org_ ok?",
        "game-a3f9c2-7k4m-\n  q9xw-2h01@play.example.org😀",
    };
    for (size_t i = 0; i < PH_COUNT(pasted); i++) {
        ph_invite invite;
        char text[PH_INVITE_TEXT_BYTES];
        assert_int_equal(ph_invite_parse(&invite, ph_text_bytes(pasted[i]), NULL), 0);
        assert_string_equal(ph_invite_text(text, &invite), pasted[0]);
    }
}

TEST(a_person_named_after_a_bare_code_is_no_server) {
    ph_invite invite;
    assert_int_equal(ph_invite_parse(&invite, ph_text_bytes("use " CODE " @ben"), NULL), 0);
    assert_string_equal(invite.server, "");
    assert_int_equal(ph_invite_parse(&invite, ph_text_bytes("(" CODE "@[::1]:80) @ben"), NULL), 0);
    assert_string_equal(invite.server, "[::1]:80");
}

TEST(what_is_no_invite_is_refused) {
    static const char *const wrong[] = {"",
                                        "game-a3f9c2",
                                        CODE "x",
                                        "game-a3f9cz-7k4m-q9xw-2h01",
                                        CODE "@",
                                        CODE "@bücher.example",
                                        CODE "-2h01",
                                        "try game-a3f9c2-7k4m-q9xw come here",
                                        CODE " or game-a3f9c2-7k4m-q9xw-2h02",
                                        CODE "@https://example.org/./",
                                        "\xff"};
    for (size_t i = 0; i < PH_COUNT(wrong); i++)
        assert_int_equal(ph_invite_parse(&(ph_invite){0}, ph_text_bytes(wrong[i]), NULL), PH_ERR_BAD_INVITE);
}

TEST(only_the_founders_key_gives_the_code) {
    const uint8_t key[32] = {1}, other[32] = {2}, seed[16] = {3};
    ph_code ours = ph_code_found(key, seed), again = ph_code_found(key, seed), theirs = ph_code_found(other, seed);
    assert_true(ph_code_equal(&ours, &again));
    assert_false(ph_code_equal(&ours, &theirs));
}

TEST(ports_as_people_write_them) {
    static const char *const wrong[] = {"0", "65536", "80/sctp", "9-8", "224.0.0.1:80", "example.org:80", "1-65"};
    ph_shares shares = {0};
    assert_int_equal(ph_shares_add(&shares, " 2456-2458 / UDP", NULL), 0);
    assert_int_equal(ph_shares_add(&shares, "[::1]:2456", NULL), 0);
    assert_int_equal(ph_shares_add(&shares, "localhost:2457/udp", NULL), 0);
    assert_int_equal(shares.count, 4);
    assert_null(ph_shares_find(&shares, false, 2457));
    for (size_t i = 0; i < PH_COUNT(wrong); i++)
        assert_int_equal(ph_shares_add(&(ph_shares){0}, wrong[i], NULL), PH_ERR_USAGE);
}

TEST(a_server_has_one_spelling) {
    static const char *const cases[][2] = {{" HTTPS://Play.Example.ORG:443/a/b// ", "https://play.example.org:443/a/b"},
                                           {"http://[2001:DB8::1]", "http://[2001:db8::1]"},
                                           {"http://example.org./", "http://example.org"},
                                           {"2001:db8::1", "[2001:db8::1]"},
                                           {"Example.org:8080/", "example.org:8080"},
                                           {"example.org/path", NULL},
                                           {"http://user@example.org", NULL},
                                           {"http://example.org/?q", NULL},
                                           {"http://example.org:0", NULL},
                                           {"http://example.org/path.", NULL},
                                           {"http://", NULL},
                                           {"-example.org", NULL},
                                           {"not:an:address", NULL},
                                           {"[fe80::1%eth0]", NULL},
                                           {"name_/", NULL},
                                           {"ftp://example.org", NULL}};
    for (size_t i = 0; i < PH_COUNT(cases); i++) {
        char server[PH_SERVER_BYTES];
        assert_int_equal(ph_server_name_parse(server, cases[i][0], NULL), cases[i][1] ? 0 : PH_ERR_USAGE);
        if (cases[i][1])
            assert_string_equal(server, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_invite_is_read_however_it_was_pasted),
        cmocka_unit_test(a_person_named_after_a_bare_code_is_no_server),
        cmocka_unit_test(what_is_no_invite_is_refused),
        cmocka_unit_test(only_the_founders_key_gives_the_code),
        cmocka_unit_test(ports_as_people_write_them),
        cmocka_unit_test(a_server_has_one_spelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
