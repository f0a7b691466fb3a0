/* Ctrl-C and a closing console come to a handler. Logging off and shutting down come only to a window, since this
 * program uses user32.dll. Each arrives on a thread of its own. */
#include "os/signals.h"

#include "os/win/system.h"

#include <stdio.h>

/* The highest level that is open to applications: Porthole is asked before the game and the browser are. */
enum { SHUT_DOWN_FIRST = 0x3FF };

struct ph_signals {
    uv_async_t wake;
    void (*stop)(void *context, ph_stop_level level);
    void *context;
    ph_stop_level told;
};

static SRWLOCK guard = SRWLOCK_INIT;
static ph_signals *listener;
static ph_stop_level level;
static int interrupts;

void ph_win_request_stop(bool is_ctrl_c) {
    AcquireSRWLockExclusive(&guard);
    interrupts += is_ctrl_c;
    level = interrupts > 1 ? PH_STOP_NOW : PH_STOP_GENTLY;
    if (listener)
        uv_async_send(&listener->wake);
    ReleaseSRWLockExclusive(&guard);
}

/* Windows ends the process as soon as the handler returns, so it never does: the process ends by itself. */
static void stop_and_hold_up(void) {
    ph_win_request_stop(false);
    Sleep(INFINITE);
}

static BOOL WINAPI on_console(DWORD event) {
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        stop_and_hold_up();
    ph_win_request_stop(event == CTRL_C_EVENT);
    return TRUE;
}

static LRESULT CALLBACK on_message(HWND window, UINT message, WPARAM w, LPARAM l) {
    if (message == WM_QUERYENDSESSION) {
        /* With a reason to show, Windows waits until the user says otherwise; without one, for five seconds. */
        ShutdownBlockReasonCreate(window, L"Saving the world and handing it to your friends.");
        return TRUE;
    }
    if (message == WM_ENDSESSION && w)
        stop_and_hold_up();
    if (message == WM_ENDSESSION)
        return !ShutdownBlockReasonDestroy(window);
    if (message != WM_CLOSE) /* which the installer and taskkill send */
        return DefWindowProcW(window, message, w, l);
    ph_win_request_stop(false);
    return 0;
}

/* Released once for each Ctrl-C that a parent passes on. Either side may make it, so that none is lost at the start. */
static HANDLE interrupts_of(DWORD pid) {
    char name[48];
    snprintf(name, sizeof name, "Local\\porthole-interrupts-%lu", pid);
    return CreateSemaphoreA(NULL, 0, 2, name);
}

static void CALLBACK on_passed(void *context PH_UNUSED, BOOLEAN timed_out PH_UNUSED) {
    ph_win_request_stop(true);
}

static void start_listening(void) {
    HANDLE passed = interrupts_of(GetCurrentProcessId()), wait;
    SetConsoleCtrlHandler(on_console, TRUE);
    SetProcessShutdownParameters(SHUT_DOWN_FIRST, 0);
    ph_win_hidden_window(L"PortholeProcess", on_message);
    if (passed)
        RegisterWaitForSingleObject(&wait, passed, on_passed, NULL, INFINITE, WT_EXECUTEINWAITTHREAD);
}

void ph_signals_hold(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, start_listening);
}

static void on_wake(uv_async_t *wake) {
    ph_signals *signals = wake->data;
    AcquireSRWLockExclusive(&guard);
    ph_stop_level wanted = level;
    ReleaseSRWLockExclusive(&guard);
    if (wanted > signals->told)
        signals->stop(signals->context, signals->told = wanted);
}

static void set_listener(ph_signals *signals) {
    AcquireSRWLockExclusive(&guard);
    listener = signals;
    ReleaseSRWLockExclusive(&guard);
}

ph_signals *ph_signals_open(uv_loop_t *loop, void (*stop)(void *context, ph_stop_level level), void *context) {
    ph_signals_hold();
    ph_signals *signals = ph_alloc(sizeof *signals);
    *signals = (ph_signals){.wake.data = signals, .stop = stop, .context = context};
    uv_async_init(loop, &signals->wake, on_wake);
    uv_unref((uv_handle_t *)&signals->wake);
    set_listener(signals);
    uv_async_send(&signals->wake); /* for a request that has been held */
    return signals;
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

void ph_signals_close(ph_signals *signals) {
    set_listener(NULL);
    uv_close((uv_handle_t *)&signals->wake, on_closed);
}

/* The handle stays open, for a child that has not come as far as opening its own. This happens twice at most. */
void ph_signals_pass_on(uv_process_t *child) {
    ReleaseSemaphore(interrupts_of((DWORD)uv_process_get_pid(child)), 1, NULL);
}
