#include "hosting/game_output.h"

#include "support/test.h"

static void expect(const ph_game_output *output, size_t max_lines, const char *expected) {
    json_t *lines = ph_game_output_lines(output, max_lines);
    char *text = json_dumps(lines, JSON_COMPACT);
    assert_string_equal(text, expected);
    free(text);
    json_decref(lines);
}

TEST(lines_read_as_on_a_terminal) {
    ph_game_output output = {0};
    expect(&output, 5, "[]");
    ph_game_output_put(&output, ph_text_bytes("first\n\033[1;31mred\033[0m\tcell\r\n\n10%\r99%\nbell\a \xff"));
    expect(&output, 5, "[\"first\",\"red cell\",\"99%\",\"bell? ?\"]");
    expect(&output, 2, "[\"99%\",\"bell? ?\"]");
}

TEST(a_flood_leaves_its_last_whole_lines) {
    ph_game_output output = {0};
    char flood[3 * PH_GAME_OUTPUT_BYTES];
    memset(flood, 'x', sizeof flood);
    ph_game_output_put(&output, ph_text_bytes("early\n"));
    ph_game_output_put(&output, (ph_bytes){(const uint8_t *)flood, sizeof flood});
    ph_game_output_put(&output, ph_text_bytes("\nla"));
    ph_game_output_put(&output, ph_text_bytes("st\n"));
    expect(&output, 5, "[\"last\"]");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(lines_read_as_on_a_terminal),
                                       cmocka_unit_test(a_flood_leaves_its_last_whole_lines)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
