#include "os/terminal.h"

#include "os/thread.h"
#include "os/win/system.h"

/* A thread reads, since nothing says whether a console holds a whole line. It waits while `typed` is not yet taken. */
static SRWLOCK guard = SRWLOCK_INIT;
static CONDITION_VARIABLE taken = CONDITION_VARIABLE_INIT;
static char typed[4096];
static size_t typed_len;
static bool ended;

static unsigned long assumed_terminals;

HANDLE ph_win_stream(ph_standard_stream stream) {
    static const DWORD names[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
    return GetStdHandle(names[stream]);
}

bool ph_win_is_console(ph_standard_stream stream) {
    return GetConsoleMode(ph_win_stream(stream), &(DWORD){0});
}

void ph_win_assume_terminals(unsigned long streams) {
    assumed_terminals = streams;
}

bool ph_terminal_is(ph_standard_stream stream) {
    DWORD mode;
    if (!GetConsoleMode(ph_win_stream(stream), &mode))
        return assumed_terminals >> stream & 1;
    return stream == PH_STDIN || mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING;
}

/* The number of bytes, or -1 at the end. A console gives other alphabets only as UTF-16. */
static int read_some(char out[sizeof typed]) {
    HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
    wchar_t wide[sizeof typed / 3];
    DWORD len;
    if (!ph_win_is_console(PH_STDIN))
        return ReadFile(input, out, sizeof typed, &len, NULL) && len ? (int)len : -1;
    if (!ReadConsoleW(input, wide, PH_COUNT(wide), &len, NULL))
        return GetLastError() == ERROR_OPERATION_ABORTED ? 0 : -1; /* by Ctrl-C */
    return WideCharToMultiByte(CP_UTF8, 0, wide, (int)len, out, sizeof typed, NULL, NULL);
}

static void read_all(void *context PH_UNUSED) {
    for (int len = 0; len >= 0;) {
        char text[sizeof typed];
        len = read_some(text);
        AcquireSRWLockExclusive(&guard);
        while (typed_len)
            SleepConditionVariableSRW(&taken, &guard, INFINITE, 0);
        for (int i = 0; i < len; i++)
            if (text[i] != '\r')
                typed[typed_len++] = text[i];
        ended = len < 0;
        ReleaseSRWLockExclusive(&guard);
    }
}

static void start_reading(void) {
    if (!ph_thread_start(read_all, NULL))
        ended = true;
}

int ph_terminal_read(char *out, size_t room) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, start_reading);
    AcquireSRWLockExclusive(&guard);
    size_t len = PH_MIN(room, typed_len);
    memcpy(out, typed, len);
    memmove(typed, typed + len, typed_len -= len);
    int result = ended ? -1 : (int)len;
    ReleaseSRWLockExclusive(&guard);
    WakeConditionVariable(&taken);
    return result;
}

void ph_terminal_set_echo(bool shown) {
    HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
    DWORD mode;
    if (GetConsoleMode(input, &mode))
        SetConsoleMode(input, shown ? mode | ENABLE_ECHO_INPUT : mode & ~(DWORD)ENABLE_ECHO_INPUT);
}
