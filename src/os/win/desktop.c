#include "os/desktop.h"

#include "os/win/system.h"

#include <io.h>
#include <stdio.h>

static bool started_us;

/* A shell would share our console, and a script would take our output. */
static void look(void) {
    DWORD output = GetFileType(GetStdHandle(STD_OUTPUT_HANDLE));
    started_us = GetConsoleProcessList((DWORD[2]){0}, 2) <= 1 && output != FILE_TYPE_PIPE && output != FILE_TYPE_DISK;
}

bool ph_desktop_started_us(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, look);
    return started_us;
}

static void reopen_streams(const char *input, const char *output) {
    freopen(input, "r", stdin);
    freopen(output, "wb", stdout);
    freopen(output, "wb", stderr);
}

void ph_desktop_use_console(bool wanted) {
    if (!ph_desktop_started_us())
        return;
    if (!wanted) {
        for (int descriptor = 0; descriptor <= 2; descriptor++) /* before the console takes their handles away */
            _close(descriptor);
        FreeConsole();
        reopen_streams("NUL", "NUL");
    } else if (!GetStdHandle(STD_OUTPUT_HANDLE) && AllocConsole()) {
        reopen_streams("CONIN$", "CONOUT$");
        SetConsoleOutputCP(CP_UTF8);
    }
}

void ph_desktop_alert(const char *message) {
    if (!ph_desktop_started_us())
        return;
    wchar_t *wide = ph_win_wide(message);
    MessageBoxW(NULL, wide, L"Porthole", MB_ICONWARNING | MB_SETFOREGROUND);
    free(wide);
}
