/* Wine cannot close a console, so the handler is caught on its way to the system, and called as Windows would. */
#include "base/util.h"
#include "os/signals.h"
#include "support/test.h"

static PHANDLER_ROUTINE handler;
static ph_stop_level level;

static BOOL WINAPI set_handler(PHANDLER_ROUTINE routine, BOOL add PH_UNUSED) {
    handler = routine; /* libuv sets its own first */
    return TRUE;
}

BOOL(WINAPI *__imp_SetConsoleCtrlHandler)(PHANDLER_ROUTINE, BOOL) = set_handler; /* in place of the import */

static DWORD WINAPI close_console(void *context PH_UNUSED) {
    return (DWORD)handler(CTRL_CLOSE_EVENT);
}

static void on_stop(void *context PH_UNUSED, ph_stop_level now) {
    level = now;
}

static void await_level(uv_loop_t *loop, ph_stop_level wanted) {
    for (int waited_ms = 0; level < wanted && waited_ms < 30000; waited_ms += 10) {
        uv_run(loop, UV_RUN_ONCE);
        Sleep(10);
    }
    assert_int_equal(level, wanted);
}

static void on_idle(uv_idle_t *idle PH_UNUSED) {}

TEST(a_closing_console_stops_gently_and_is_held_up) {
    uv_loop_t *loop = uv_default_loop();
    uv_idle_t busy;
    uv_idle_init(loop, &busy);
    uv_idle_start(&busy, on_idle);
    ph_signals *signals = ph_signals_open(loop, on_stop, NULL);
    HANDLE closing = CreateThread(NULL, 0, close_console, NULL, 0, NULL);
    await_level(loop, PH_STOP_GENTLY);
    assert_int_equal(WaitForSingleObject(closing, 200), WAIT_TIMEOUT); /* Windows kills the process once it returns */

    assert_true(handler(CTRL_C_EVENT));
    uv_run(loop, UV_RUN_ONCE);
    assert_int_equal(level, PH_STOP_GENTLY);
    assert_true(handler(CTRL_C_EVENT));
    await_level(loop, PH_STOP_NOW);
    ph_signals_close(signals);
    uv_close((uv_handle_t *)&busy, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_closing_console_stops_gently_and_is_held_up)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
