#include "config/config_file.h"
#include "config/toml.h"
#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>

static const char *path;
static ph_buf result;

static int collect(void *context, const char *key, const char *value, ph_error *error) {
    if (strcmp(key, "newer") == 0)
        return ph_fail(error, PH_ERR_TOO_NEW, "upgrade.");
    ph_buf_printf(context, "%s=<%s>", key, value);
    return 0;
}

static void write_file(const char *text) {
    FILE *file = fopen(path, "wb");
    fputs(text, file);
    fclose(file);
}

/* The file's entries, or the reason and what the message says after the path. */
static const char *entries(void) {
    ph_error error;
    result.len = 0;
    ph_buf_printf(&result, "%s", "");
    if (ph_config_file_read(path, collect, &result, &error)) {
        result.len = 0;
        ph_buf_printf(&result, "%s%.20s", ph_error_reason(error.code), strstr(error.message, path) + strlen(path));
    }
    return (const char *)result.data;
}

TEST(files_as_people_save_them) {
    static const char *const cases[][2] = {
        {"", ""},
        {"a = \"x\"\nb = 'y'\nc = z", "a=<x>b=<y>c=<z>"},
        {"\xef\xbb\xbf"
         "a = 1\r\nb = 2\r\n",
         "a=<1>b=<2>"},
        {"a = 1\rb = 2\r", "a=<1>b=<2>"},
        {"# note\n\n  Relay-Addr\t=\t\"x\"  # why\n\"b\" = 1", "relay_addr=<x>b=<1>"},
        {"a = \"x # y ; z\"\nb = x#y # z\nc = # none", "a=<x # y ; z>b=<x#y>c=<>"},
        {"a = \"q\\\"\\\\\"\nb = 'C:\\new'", "a=<q\"\\>b=<C:\\new>"},
        {"a = [\"x\", 'y',]\nb = []\nc = [::1]:80", "a=<x,y>b=<>c=<[::1]:80>"},
        {"a = 10_000\nb = \"10_000\"\nc = 1_a", "a=<10000>b=<10_000>c=<1_a>"},
        {"[t]\na = 1", "t.a=<1>"},
        {"a = [\n  \"x\", # one\r\n  'y',\n\n]\nb = [1, 2]", "a=<x,y>b=<1,2>"},
        {"a = \"\"\"\nx\r\n\"y\"\"\"\"\nb = '''c:\\'d'''", "a=<x\n\"y\">b=<c:\\'d>"},
        {"a = \"\"\"x \\\n    y\"\"\"\nb = \"\"", "a=<x y>b=<>"},
        {"a = \"Zo\\u00eb\\t\\u20ac\\U0001F600\"", "a=<Zoë\t€😀>"},
        {"a\u00a0=\u00a0\"x\"\u00a0\nb =\u00a0y\u00a0# z", "a=<x>b=<y>"},
        {"a = \"C:\\new\\table\"\nb = \"saves\\new\\world\"", "a=<C:\\new\\table>b=<saves\\new\\world>"},
        {"a = 0x1F\nb = +5\nc = 0o17\nd = 0b11\ne = 0b2\nf = -1.5", "a=<31>b=<5>c=<15>d=<3>e=<0b2>f=<-1.5>"},
        {"a = 80# web\nb = true#yes\nc = 12#ab", "a=<80>b=<true>c=<12#ab>"},
        {"```toml\na = 1\n```", "a=<1>"},
        {"; note\na: 1\nt . \"b\" = 2", "a=<1>t.b=<2>"},
        {"a = \"\"\"\n\n\"\"\"\r\nb = [\"x\",\nc = 1", "bad_config, line 4: the list o"},
        {"a = [[1]]", "bad_config, line 1: the list o"},
        {"a = \"\"\"x\nb = 1", "bad_config, line 1: check the "},
        {"[[t]]", "bad_config, line 1: write a he"},
        {"a = 1\nA = 2", "bad_config, line 2: a is set a"},
        {"a = \"x", "bad_config, line 1: check the "},
        {"a = \"x\" y", "bad_config, line 1: check the "},
        {"a = “x”", "bad_config, line 1: check the "},
        {"a = \"J\xf6rg\"", "bad_config, line 1: this is no"},
        {"words\na = \"x", "bad_config, line 1: write each"},
        {"newer = 1\nwords", "too_new, line 1: upgrade."},
    };
    for (size_t i = 0; i < PH_COUNT(cases); i++) {
        write_file(cases[i][0]);
        assert_string_equal(entries(), cases[i][1]);
    }
}

TEST(a_long_line_stays_one_line) {
    char *text = ph_format("# %*s a = 1\nb = 2", 200000, "");
    write_file(text);
    free(text);
    assert_string_equal(entries(), "b=<2>");
}

TEST(setting_keeps_every_other_line) {
    static const char *const cases[][3] = {
        {"# mine\nA = 1\nb = 2", "x", "# mine\na = \"x\"\nb = 2\n"},
        {"\xef\xbb\xbf"
         "b = 2\r\n",
         "7",
         "\xef\xbb\xbf"
         "b = 2\r\na = 7\r\n"},
        {"[t]\na = 1\n", "007", "a = \"007\"\n[t]\na = 1\n"},
        {"a = [\n 'x',\n]\nb = \"\"\"\na = 1\n[t]\"\"\"\n", "y", "a = \"y\"\nb = \"\"\"\na = 1\n[t]\"\"\"\n"},
        {"a = \"open\nwords\n", "y", "a = \"y\"\nwords\n"},
        {"a = 1\n# a = 2\na = 3\n", NULL, "# a = 2\n"},
    };
    for (size_t i = 0; i < PH_COUNT(cases); i++) {
        write_file(cases[i][0]);
        assert_int_equal(ph_config_file_set(path, "a", cases[i][1], NULL), 0);
        result.len = 0;
        assert_int_equal(ph_file_read(path, 100, &result, NULL), 0);
        assert_string_equal((char *)result.data, cases[i][2]);
    }
    assert_int_equal(ph_config_file_set(path, "a", "x\nb = 1", NULL), PH_ERR_USAGE);
}

TEST(any_line_of_text_comes_back_as_it_was_set) {
    static const char alphabet[] = " \t\"'\\#;=[],_0a";
    uint64_t seed = 1;
    ph_fs_remove(path);
    for (int round = 0; round < 100; round++) {
        char value[9] = "", expected[16];
        for (size_t i = test_random_below(&seed, sizeof value); i-- > 0;)
            value[i] = alphabet[test_random_below(&seed, sizeof alphabet - 1)];
        assert_int_equal(ph_config_file_set(path, "a", value, NULL), 0);
        snprintf(expected, sizeof expected, "a=<%s>", value);
        assert_string_equal(entries(), expected);
    }
}

TEST(every_short_value_reads_back) {
    static const char alphabet[] = "U:\"'\\\t\n\x7f#0";
    const size_t symbols = sizeof alphabet - 1;
    for (size_t number = 0; number < symbols * symbols * symbols * symbols * symbols; number++) {
        char value[8] = "", *end = value;
        for (size_t rest = number; rest; rest = (rest - 1) / symbols)
            *end++ = alphabet[(rest - 1) % symbols];
        result.len = 0;
        ph_buf_printf(&result, "a = ");
        ph_toml_put_value(&result, value);
        ph_toml toml;
        ph_toml_open(&toml, ph_buf_bytes(&result));
        assert_int_equal(ph_toml_next(&toml, NULL), 0);
        assert_string_equal(toml.items[0], value);
        ph_toml_free(&toml);
    }
}

TEST(a_link_stays_a_link) {
    if (ph_path_rules_here == PH_PATHS_WINDOWS) /* making one takes an administrator */
        skip();
    const char *link = scratch_text("%s/link", scratch_folder());
    write_file("a = 1\n");
    assert_int_equal(uv_fs_symlink(NULL, &(uv_fs_t){0}, path, link, 0, NULL), 0);
    assert_int_equal(ph_config_file_set(link, "a", "2", NULL), 0);
    assert_string_equal(entries(), "a=<2>");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_as_people_save_them),      cmocka_unit_test(a_long_line_stays_one_line),
        cmocka_unit_test(setting_keeps_every_other_line), cmocka_unit_test(any_line_of_text_comes_back_as_it_was_set),
        cmocka_unit_test(every_short_value_reads_back),   cmocka_unit_test(a_link_stays_a_link),
    };
    path = scratch_text("%s/config.toml", scratch_folder());
    return cmocka_run_group_tests(tests, NULL, NULL);
}
