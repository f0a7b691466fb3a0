#include "os/program.h"

#include "os/win/console_proxy.h"
#include "os/win/supervisor.h"

#include <fcntl.h>
#include <io.h>
#include <stdio.h>

int _dowildcard = 0; /* or the C library would expand `*` in arguments, such as a pattern of files to leave out */

static const DWORD outputs[] = {STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
static DWORD modes_before[PH_COUNT(outputs)];
static UINT code_page_before;

/* The console is the shell's, and keeps what a program sets. */
static void restore_console(void) {
    fflush(NULL);
    SetConsoleOutputCP(code_page_before);
    for (size_t i = PH_COUNT(outputs); i-- > 0;)
        SetConsoleMode(GetStdHandle(outputs[i]), modes_before[i]);
}

static void prepare_console(void) {
    code_page_before = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    for (size_t i = 0; i < PH_COUNT(outputs); i++)
        if (GetConsoleMode(GetStdHandle(outputs[i]), &modes_before[i]))
            SetConsoleMode(GetStdHandle(outputs[i]), modes_before[i] | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    atexit(restore_console);
    _setmode(_fileno(stdout), _O_BINARY); /* lines end as on every other system */
    _setmode(_fileno(stderr), _O_BINARY);
    setvbuf(stdout, NULL, _IOFBF, BUFSIZ); /* unbuffered, a character's bytes would reach a console one by one */
}

void ph_program_start(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], PH_SUPERVISOR_ARGUMENT) == 0)
        ph_supervisor_run();
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX);
    SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_SYSTEM32); /* it may well lie in a folder of downloads */
    WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
    prepare_console();
    ph_console_proxy_obey();
}
