#include "os/win/console_proxy.h"

#include "base/text.h"
#include "os/terminal.h"
#include "os/thread.h"
#include "os/win/spawn.h"
#include "os/win/system.h"

#include <stdio.h>

/* "TERMINALS PIPE": a bit for each standard stream that leads to a terminal, and the handle of the pipe for keys. */
#define VARIABLE "PORTHOLE_CONSOLE_PROXY"

enum {
    POLL_MS = 30,
    PIPE_BYTES = 1 << 20, /* a console takes no output while text is selected in it, and the game must go on */
    KEYS = PH_STDERR + 1, /* after the three standard streams, this pipe brings a byte for each Ctrl-C or Ctrl-Break */
    HANDLES,
};

typedef struct {
    HANDLE ours, theirs;
} channel;

static channel typing, output, keys;

/* The second process. */

static void obey_keys(void *pipe) {
    char event;
    for (DWORD len; ReadFile(pipe, &event, 1, &len, NULL) && len;)
        ph_win_request_stop(event == CTRL_C_EVENT);
    ph_win_request_stop(false);
}

void ph_console_proxy_obey(void) {
    char text[32], *rest;
    if (uv_os_getenv(VARIABLE, text, &(size_t){sizeof text}))
        return;
    uv_os_unsetenv(VARIABLE); /* it is not for the game, nor for a Porthole that a snapshot's command runs */
    ph_win_assume_terminals(strtoul(text, &rest, 10));
    ph_thread_start(obey_keys, LongToHandle(strtol(rest, NULL, 10)));
}

/* The first. */

static BOOL WINAPI on_console(DWORD event) {
    return (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT) &&
           WriteFile(keys.ours, &(char){(char)event}, 1, &(DWORD){0}, NULL);
}

/* A list of handles to inherit may name none twice, so each is a copy. */
static bool copy_handles(HANDLE copies[HANDLES]) {
    bool copied = true;
    for (int i = 0; i < HANDLES; i++) {
        HANDLE original = i == KEYS               ? keys.theirs
                          : !ph_win_is_console(i) ? ph_win_stream(i)
                          : i == PH_STDIN         ? typing.theirs
                                                  : output.theirs;
        copied &= DuplicateHandle(GetCurrentProcess(), original, GetCurrentProcess(), &copies[i], 0, FALSE,
                                  DUPLICATE_SAME_ACCESS) != 0;
    }
    return copied;
}

/* NULL if it cannot be started. */
static HANDLE start_second(void) {
    HANDLE handles[HANDLES] = {0};
    PROCESS_INFORMATION started = {0};
    if (CreatePipe(&typing.theirs, &typing.ours, NULL, PIPE_BYTES) &&
        CreatePipe(&output.ours, &output.theirs, NULL, PIPE_BYTES) && CreatePipe(&keys.theirs, &keys.ours, NULL, 0) &&
        copy_handles(handles)) {
        unsigned terminals = 0;
        for (int i = PH_STDIN; i <= PH_STDERR; i++)
            terminals |= (unsigned)ph_terminal_is(i) << i;
        char *variable = ph_format(VARIABLE "=%u %ld", terminals, (long)HandleToLong(handles[KEYS]));
        char *line = ph_win_text(GetCommandLineW());
        ph_spawn(&(ph_spawn_config){.program = ph_win_program(),
                                    .command_line = line,
                                    .environment = (const char *[]){variable, NULL},
                                    .flags = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP,
                                    .handles = handles,
                                    .handle_count = HANDLES,
                                    .redirects = true},
                 &started);
        free(line);
        free(variable);
    }
    for (int i = 0; i < HANDLES; i++)
        if (handles[i])
            CloseHandle(handles[i]);
    return started.hProcess;
}

static void pass_output(void) {
    FILE *console = ph_win_is_console(PH_STDOUT) ? stdout : stderr;
    char text[16 << 10];
    DWORD waiting = 0, len;
    PeekNamedPipe(output.ours, NULL, 0, NULL, &waiting, NULL);
    for (; waiting && ReadFile(output.ours, text, PH_MIN(waiting, sizeof text), &len, NULL); waiting -= len)
        fwrite(text, 1, len, console);
    fflush(console);
}

static void pass_typing(void) {
    char text[4096];
    int len = ph_win_is_console(PH_STDIN) ? ph_terminal_read(text, sizeof text) : 0;
    if (len > 0)
        WriteFile(typing.ours, text, (DWORD)len, &(DWORD){0}, NULL);
}

void ph_terminal_outlive(void) {
    bool has_console = ph_win_is_console(PH_STDIN) || ph_win_is_console(PH_STDOUT) || ph_win_is_console(PH_STDERR);
    HANDLE second = has_console ? start_second() : NULL;
    if (!second)
        return;
    SetConsoleCtrlHandler(on_console, TRUE);
    SetNamedPipeHandleState(typing.ours, &(DWORD){PIPE_NOWAIT}, NULL, NULL); /* it may never read what is typed */
    while (WaitForSingleObject(second, POLL_MS) == WAIT_TIMEOUT) {
        pass_output();
        pass_typing();
    }
    pass_output();
    DWORD status = 1;
    GetExitCodeProcess(second, &status);
    exit((int)status);
}
