#include "os/win/system.h"

#include "os/fs_native.h"
#include "os/fs_path.h"
#include "os/thread.h"

#include <stdio.h>

enum { MAX_PATH_UNITS = 32768 };

wchar_t *ph_win_wide(const char *text) {
    int units = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    wchar_t *wide = ph_alloc(((size_t)units + 1) * sizeof *wide);
    MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, units);
    return wide;
}

char *ph_win_text(const wchar_t *wide) {
    int bytes = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = ph_alloc((size_t)bytes + 1);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, bytes, NULL, NULL);
    return text;
}

static wchar_t program[MAX_PATH_UNITS];

static void find_program(void) {
    GetModuleFileNameW(NULL, program, PH_COUNT(program));
}

const wchar_t *ph_win_program(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, find_program);
    return program;
}

HANDLE ph_win_open(const char *path, DWORD access, DWORD sharing, DWORD disposition, DWORD flags) {
    char *native = ph_native_path(path);
    wchar_t *wide = ph_win_wide(native ? native : path);
    HANDLE file = CreateFileW(wide, access, sharing, NULL, disposition, flags, NULL);
    DWORD cause = GetLastError();
    free(wide);
    free(native);
    SetLastError(cause);
    return file;
}

bool ph_win_account_of(HANDLE process, ph_win_account *found) {
    HANDLE token;
    if (!OpenProcessToken(process, TOKEN_QUERY, &token))
        return false;
    bool known = GetTokenInformation(token, TokenUser, found, sizeof *found, &(DWORD){0});
    CloseHandle(token);
    return known;
}

bool ph_win_process_is_ours(DWORD pid) {
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
    if (!process)
        return false;
    ph_win_account ours, theirs;
    bool same = ph_win_account_of(GetCurrentProcess(), &ours) && ph_win_account_of(process, &theirs) &&
                EqualSid(ours.token.User.Sid, theirs.token.User.Sid);
    CloseHandle(process);
    return same;
}

bool ph_win_process_name(DWORD pid, char name[PH_WIN_NAME_BYTES]) {
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
    *name = '\0';
    if (!process)
        return false;
    wchar_t wide[4 * MAX_PATH];
    bool named = QueryFullProcessImageNameW(process, 0, wide, &(DWORD){PH_COUNT(wide)});
    CloseHandle(process);
    if (!named)
        return false;
    char *path = ph_win_text(wide);
    snprintf(name, PH_WIN_NAME_BYTES, "%s", ph_path_name(path));
    free(path);
    return true;
}

typedef struct {
    WNDCLASSW kind;
    HWND window;
    uv_sem_t made;
} window_order;

/* A top-level window, because a message-only one hears neither of a shutdown nor of a new taskbar. */
static void run_window(void *context) {
    window_order *order = context;
    RegisterClassW(&order->kind);
    HWND window = order->window =
        CreateWindowW(order->kind.lpszClassName, L"Porthole", 0, 0, 0, 0, 0, NULL, NULL, order->kind.hInstance, NULL);
    uv_sem_post(&order->made);
    for (MSG message; window && GetMessageW(&message, NULL, 0, 0) > 0;)
        DispatchMessageW(&message);
}

HWND ph_win_hidden_window(const wchar_t *class_name, WNDPROC handle) {
    HINSTANCE self = GetModuleHandleW(NULL);
    window_order order = {.kind = {.lpfnWndProc = handle,
                                   .hInstance = self,
                                   .hIcon = LoadIconW(self, MAKEINTRESOURCEW(1)),
                                   .lpszClassName = class_name}};
    uv_sem_init(&order.made, 0);
    if (ph_thread_start(run_window, &order))
        uv_sem_wait(&order.made);
    uv_sem_destroy(&order.made);
    return order.window;
}
