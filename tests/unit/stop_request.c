#include "os/stop_request.h"

#include "support/test.h"

TEST(signals_are_known_however_they_are_typed_and_the_rest_are_lines) {
    static const char *const cases[][2] = {
        {NULL, "SIGTERM"},  {" ", "SIGTERM"},     {"INT", "SIGINT"},   {"sigint", "SIGINT"},     {" Int\r\n", "SIGINT"},
        {"-INT", "SIGINT"}, {"Ctrl-C", "SIGINT"}, {"term", "SIGTERM"}, {"SIGQUIT", "SIGQUIT"},   {"usr2", "SIGUSR2"},
        {"quit", "quit"},   {"QUIT", "QUIT"},     {"stop\r", "stop"},  {"sign off", "sign off"},
    };
    for (size_t i = 0; i < PH_COUNT(cases); i++) {
        ph_stop_request request;
        assert_int_equal(ph_stop_request_parse(&request, cases[i][0], NULL), 0);
        assert_string_equal(ph_stop_request_text(&request), cases[i][1]);
        assert_int_equal(!*request.line, strncmp(cases[i][1], "SIG", 3) == 0);
    }
}

TEST(a_misspelt_or_deadly_signal_is_refused) {
    static const char *const cases[] = {"SIGTREM", "sigtrem", "SIGKILL", "SIG"};
    for (size_t i = 0; i < PH_COUNT(cases); i++) {
        ph_error error;
        assert_int_equal(ph_stop_request_parse(&(ph_stop_request){0}, cases[i], &error), PH_ERR_USAGE);
        assert_non_null(strstr(error.message, cases[i]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signals_are_known_however_they_are_typed_and_the_rest_are_lines),
        cmocka_unit_test(a_misspelt_or_deadly_signal_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
