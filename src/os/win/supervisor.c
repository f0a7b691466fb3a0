#include "os/win/supervisor.h"

#include "os/process.h"
#include "os/thread.h"
#include "os/win/job.h"

enum {
    POLL_MS = 50,
    /* Writers are served in the order in which they came, and this many may come before the first is served. */
    WAITING_WRITERS = 8,
};

static ph_supervisor_orders orders;

void ph_supervisor_type(HANDLE input, ph_bytes text) {
    ph_buf lines = {0};
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] == '\n')
            ph_buf_put(&lines, "\r", 1);
        if (text.data[i] != '\r')
            ph_buf_put(&lines, text.data + i, 1);
    }
    if (lines.len)
        WriteFile(input, lines.data, (DWORD)lines.len, &(DWORD){0}, NULL);
    ph_buf_free(&lines);
}

/* Only this user may write to a pipe with the default rights. */
static HANDLE offer_console(void) {
    return CreateNamedPipeA(orders.console, PIPE_ACCESS_DUPLEX, PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES, 0,
                            4096, 0, NULL);
}

static void serve_console(void *context PH_UNUSED) {
    HANDLE pipes[WAITING_WRITERS];
    for (size_t i = 0; i < WAITING_WRITERS; i++)
        pipes[i] = offer_console();
    for (size_t i = 0; pipes[i] != INVALID_HANDLE_VALUE; i = (i + 1) % WAITING_WRITERS) {
        uint8_t text[4096];
        ConnectNamedPipe(pipes[i], NULL);
        for (DWORD len; ReadFile(pipes[i], text, sizeof text, &len, NULL);)
            ph_supervisor_type(orders.input, (ph_bytes){text, len});
        CloseHandle(pipes[i]);
        pipes[i] = offer_console();
    }
}

static BOOL CALLBACK close_window(HWND window, LPARAM pid) {
    DWORD owner;
    if (GetWindowThreadProcessId(window, &owner) && owner == (DWORD)pid && IsWindowVisible(window) &&
        !GetWindow(window, GW_OWNER))
        PostMessageW(window, WM_CLOSE, 0, 0);
    return TRUE;
}

static BOOL WINAPI ignore(DWORD event PH_UNUSED) {
    return TRUE;
}

/* One Ctrl-C to each console that the job has, since a second often means "do not save"; and to each program that has
 * none, a click on its windows' close button. */
static void interrupt(void) {
    ph_job_members members;
    bool reached[PH_JOB_MAX_MEMBERS] = {0};
    ph_job_list(orders.job, &members);
    for (size_t i = 0; i < members.count; i++) {
        if (reached[i])
            continue;
        FreeConsole();
        if (!AttachConsole(members.each[i].pid)) {
            EnumWindows(close_window, (LPARAM)members.each[i].pid);
            continue;
        }
        DWORD sharers[PH_JOB_MAX_MEMBERS], count = GetConsoleProcessList(sharers, PH_COUNT(sharers));
        for (DWORD s = 0; s < count && count <= PH_COUNT(sharers); s++)
            for (size_t m = 0; m < members.count; m++)
                reached[m] |= members.each[m].pid == sharers[s];
        SetConsoleCtrlHandler(ignore, TRUE); /* attaching forgets the handlers */
        GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
        Sleep(POLL_MS); /* our own copy of it must arrive while the handler is there */
    }
}

static bool ends_within(DWORD ms) {
    ph_job_members members;
    ph_job_idleness idleness = {.ran_program = true};
    for (ULONGLONG start = GetTickCount64(); GetTickCount64() - start < ms; Sleep(POLL_MS)) {
        ph_job_list(orders.job, &members);
        if (!members.count)
            return true;
        ph_job_end_idle_shells(orders.job, &members, &idleness);
    }
    return false;
}

static void stop_game(void) {
    ph_job_resume(orders.job);
    if (*orders.stop_with.line) {
        char *line = ph_format("%s\n", orders.stop_with.line);
        ph_supervisor_type(orders.input, (ph_bytes){(const uint8_t *)line, strlen(line)});
        free(line);
    } else {
        interrupt();
    }
    if (ends_within(PH_PROCESS_STOP_MS))
        return;
    interrupt();
    if (!ends_within(PH_PROCESS_STOP_MS))
        TerminateJobObject(orders.job, PH_JOB_KILLED);
}

static void discard(void *pipe) {
    for (char text[4096]; ReadFile(pipe, text, sizeof text, &(DWORD){0}, NULL);)
        ;
}

static void stop_and_exit(void *context PH_UNUSED) {
    stop_game();
    ExitProcess(0);
}

void ph_supervisor_run(void) {
    HANDLE from_porthole = GetStdHandle(STD_INPUT_HANDLE);
    DWORD len;
    if (!ReadFile(from_porthole, &orders, sizeof orders, &len, NULL) || len != sizeof orders)
        ExitProcess(2);
    if (*orders.console)
        ph_thread_start(serve_console, NULL);
    bool stopping = false;
    while (ReadFile(from_porthole, &(char){0}, 1, &len, NULL) && len)
        stopping = ph_thread_start(stop_and_exit, NULL);
    /* A game that is paused, or whose output nobody reads, could not save. */
    ph_job_resume(orders.job);
    ph_thread_start(discard, orders.output);
    ph_thread_start(discard, orders.errors);
    if (stopping)
        Sleep(INFINITE);
    stop_game();
    ExitProcess(0);
}
