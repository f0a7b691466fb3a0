#include "os/fs_path.h"

#include "support/test.h"
#include "world/excludes.h"

static void assert_parent(const char *path, const char *expected) {
    char *parent = ph_path_parent(path);
    assert_string_equal(parent, expected);
    free(parent);
}

TEST(parents_stop_at_each_systems_roots) {
    ph_path_rules_here = PH_PATHS_POSIX;
    assert_parent("/a/b//", "/a");
    assert_parent("/a", "/");
    assert_parent("/", "/");
    assert_parent("a\\b", ".");
    ph_path_rules_here = PH_PATHS_WINDOWS;
    assert_parent("C:\\a\\b", "C:\\a");
    assert_parent("C:/a", "C:/");
    assert_parent("//nas/games/a", "//nas/games/");
    assert_parent("//nas/games/", "//nas/games/");
    assert_true(ph_path_is_absolute("c:\\a") && !ph_path_is_absolute("C:a") && !ph_path_is_absolute("\\a"));
}

TEST(inside_goes_by_whole_names) {
    ph_path_rules_here = PH_PATHS_POSIX;
    assert_true(ph_path_is_inside("/a/b", "/a") && ph_path_is_inside("/a", "/a") && ph_path_is_inside("/a", "/"));
    assert_false(ph_path_is_inside("/ab", "/a") || ph_path_is_inside("/A/b", "/a"));
    ph_path_rules_here = PH_PATHS_WINDOWS;
    assert_true(ph_path_is_inside("c:/Saves/b", "C:/saves"));
}

TEST(windows_refuses_names_that_others_hold) {
    static const char *const only_posix[] = {"..\\x", "C:x",  "a:b",  "aux",   "AUX.txt", "nul .tar.gz", "com1",
                                             "LPT²",  "dot.", "end ", "what?", "a\tb",    "conout$"};
    static const char *const both[] = {"auxiliary", "com10", ".hidden", "...x", "жёлтый 🌋"};
    static const char *const neither[] = {"", ".", "..", "a/b"};
    for (ph_path_rules rules = PH_PATHS_POSIX; rules <= PH_PATHS_WINDOWS; rules++) {
        ph_path_rules_here = rules;
        for (size_t i = 0; i < PH_COUNT(only_posix); i++)
            assert_int_equal(ph_path_is_safe_name(ph_text_bytes(only_posix[i])), rules == PH_PATHS_POSIX);
        for (size_t i = 0; i < PH_COUNT(both); i++)
            assert_true(ph_path_is_safe_name(ph_text_bytes(both[i])));
        for (size_t i = 0; i < PH_COUNT(neither); i++)
            assert_false(ph_path_is_safe_name(ph_text_bytes(neither[i])));
    }
}

TEST(patterns_fit_names_paths_and_folders) {
    static const struct {
        const char *pattern, *path;
        bool is_folder, fits;
    } cases[] = {
        {"*.log", "a/b/x.log", false, true},
        {"*.log", "x.log/y", false, false},
        {" logs/\r\n", "a/logs", true, true},
        {"logs/", "logs", false, false},
        {"/debug.txt", "a/debug.txt", false, false},
        {"./debug.txt", "debug.txt", false, true},
        {"a/*", "a/b/c", false, false},
        {"a/**", "a/b/c", false, true},
        {"**/cache", "cache", true, true},
        {"a/**/c", "a/b/b/c", false, true},
        {"a/**/c", "a/bc", false, false},
        {"?.dat", "ж.dat", false, true},
        {"??.dat", "ж.dat", false, false},
        {"*a*a*a*a*a*a*a*a*a*a*a*a*b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", false,
         false},
    };
    ph_excludes excludes;
    ph_path_rules_here = PH_PATHS_POSIX;
    for (size_t i = 0; i < PH_COUNT(cases); i++) {
        assert_int_equal(ph_excludes_set(&excludes, (const char *[]){cases[i].pattern, NULL}, NULL), 0);
        if (ph_excludes_fit(&excludes, cases[i].path, cases[i].is_folder) != cases[i].fits)
            fail_msg("%s against %s", cases[i].pattern, cases[i].path);
    }
    ph_excludes_set(&excludes, (const char *[]){"/*", "!/world", NULL}, NULL);
    assert_true(ph_excludes_fit(&excludes, "server.jar", false));
    assert_false(ph_excludes_fit(&excludes, "world", true) || ph_excludes_fit(&excludes, "world/level.dat", false));
}

TEST(patterns_past_the_limit_are_refused) {
    ph_excludes excludes;
    char huge[PH_EXCLUDES_MAX_BYTES + 1] = "";
    memset(huge, 'a', sizeof huge - 1);
    assert_int_equal(ph_excludes_set(&excludes, (const char *[]){huge, NULL}, NULL), PH_ERR_TOO_LARGE);
    assert_int_equal(ph_excludes_set(&excludes, (const char *[]){huge + 1, NULL}, NULL), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parents_stop_at_each_systems_roots),
        cmocka_unit_test(inside_goes_by_whole_names),
        cmocka_unit_test(windows_refuses_names_that_others_hold),
        cmocka_unit_test(patterns_fit_names_paths_and_folders),
        cmocka_unit_test(patterns_past_the_limit_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
