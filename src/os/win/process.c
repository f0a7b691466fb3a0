/* A job object holds the tree, on a console of its own that is never shown. Neither a job nor a plain pipe can wake the
 * loop, so a timer looks at both. */
#include "os/process.h"

#include "os/fs_path.h"
#include "os/win/job.h"
#include "os/win/spawn.h"
#include "os/win/supervisor.h"

#include <stdio.h>

enum {
    POLL_MS = 50,
    PIPE_BYTES = 256 << 10, /* so a game may print 5 MB a second */
    KILL_MS = 5000,         /* a program that is stuck in a driver does not end */
    NOT_A_COMMAND = 9009,   /* cmd's status */
    NOT_FOUND = 127,
    NOT_RUNNABLE = 126,
    INTERRUPTED = 130,
};

struct ph_process {
    uv_timer_t poll;
    ph_process_config config; /* only its callbacks and switches: the pointers are the caller's */
    ph_supervisor_orders shared;
    HANDLE supervisor, to_supervisor, first, main;
    ph_process_ending ending;
    int status;
    uint64_t killed_ms;
    bool outlived;
    ph_job_idleness idleness;
};

static void close_handle(HANDLE handle) {
    if (handle)
        CloseHandle(handle);
}

static void pass_on(ph_process *process, HANDLE pipe, FILE *stream) {
    uint8_t text[16 << 10];
    DWORD waiting = 0, len;
    PeekNamedPipe(pipe, NULL, 0, NULL, &waiting, NULL);
    for (; waiting && ReadFile(pipe, text, PH_MIN(waiting, sizeof text), &len, NULL); waiting -= len) {
        if (stream) {
            fwrite(text, 1, len, stream);
            fflush(stream);
        }
        if (process->config.output)
            process->config.output(process->config.context, (ph_bytes){text, len});
    }
}

static bool has_ended(HANDLE program, DWORD *status) {
    return program && WaitForSingleObject(program, 0) == WAIT_OBJECT_0 && GetExitCodeProcess(program, status);
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

static void release(ph_process *process) {
    HANDLE all[] = {process->to_supervisor, process->first,         process->main,          process->shared.job,
                    process->shared.input,  process->shared.output, process->shared.errors, process->supervisor};
    if (process->supervisor) { /* it holds the lock, which must be free by the time that `ended` returns */
        TerminateProcess(process->supervisor, 0);
        WaitForSingleObject(process->supervisor, KILL_MS);
    }
    for (size_t i = 0; i < PH_COUNT(all); i++)
        close_handle(all[i]);
    uv_close((uv_handle_t *)&process->poll, on_closed);
}

static void finish(ph_process *process) {
    DWORD status = (DWORD)process->status, main_status;
    has_ended(process->first, &status);
    if (!has_ended(process->main, &main_status))
        main_status = status;
    if (process->ending == PH_PROCESS_ON_REQUEST && main_status == STATUS_CONTROL_C_EXIT)
        process->ending = PH_PROCESS_OF_SIGNAL;
    else if (process->ending == PH_PROCESS_ON_REQUEST && main_status == PH_JOB_KILLED)
        process->ending = PH_PROCESS_KILLED;
    release(process);
    process->config.ended(process->config.context, process->ending,
                          status == STATUS_CONTROL_C_EXIT ? INTERRUPTED
                          : status == NOT_A_COMMAND       ? NOT_FOUND
                                                          : (int)status);
}

static void on_poll(uv_timer_t *timer) {
    ph_process *process = timer->data;
    ph_job_members members;
    bool first_is_over = !process->first || has_ended(process->first, &(DWORD){0});
    ph_job_list(process->shared.job, &members);
    ph_standard_stream shown = process->config.show_on;
    pass_on(process, process->shared.output, shown == PH_STDOUT ? stdout : shown == PH_STDERR ? stderr : NULL);
    pass_on(process, process->shared.errors, shown == PH_STDIN ? NULL : stderr);
    if ((first_is_over && (!members.count || process->config.leaves_daemons)) ||
        (process->killed_ms && uv_now(timer->loop) - process->killed_ms > KILL_MS)) {
        finish(process);
        return;
    }
    ph_job_end_idle_shells(process->shared.job, &members, &process->idleness);
    if (first_is_over && !process->outlived && process->config.outlived) {
        process->outlived = true;
        process->config.outlived(process->config.context);
    }
}

static int start_supervisor(ph_process *process, const ph_named_lock *lock) {
    HANDLE orders;
    if (!CreatePipe(&orders, &process->to_supervisor, NULL, 2 * sizeof process->shared))
        return ph_win_cause();
    WriteFile(process->to_supervisor, &process->shared, sizeof process->shared, &(DWORD){0}, NULL);
    /* It prints nothing, so any handles will do as its standard output and error. */
    HANDLE handles[] = {orders,
                        process->shared.output,
                        process->shared.errors,
                        process->shared.job,
                        process->shared.input,
                        lock ? ph_win_lock_handle(lock) : NULL};
    PROCESS_INFORMATION started;
    int cause = ph_spawn(&(ph_spawn_config){.program = ph_win_program(),
                                            .command_line = "porthole " PH_SUPERVISOR_ARGUMENT,
                                            .flags = DETACHED_PROCESS,
                                            .handles = handles,
                                            .handle_count = PH_COUNT(handles) - !lock,
                                            .redirects = true},
                         &started);
    CloseHandle(orders);
    if (cause)
        return cause;
    CloseHandle(started.hThread);
    process->supervisor = started.hProcess;
    return 0;
}

static char *command_line(const ph_process_config *config) {
    if (config->command) {
        char system_folder[MAX_PATH] = "";
        GetSystemDirectoryA(system_folder, sizeof system_folder);
        return ph_format("\"%s\\cmd.exe\" /d /s /c \"%s\"", system_folder, config->command);
    }
    const char *program = config->arguments[0];
    if (!config->folder || ph_path_is_absolute(program) || !strpbrk(program, "/\\"))
        return ph_spawn_command_line(config->arguments);
    /* Windows would look for it from our own folder. */
    char *rest = config->arguments[1] ? ph_spawn_command_line(config->arguments + 1) : NULL;
    char *line = ph_format("\"%s/%s\" %s", config->folder, program, rest ? rest : "");
    free(rest);
    return line;
}

/* A program that cannot be run is no failure here: it ends at once, as it does under a shell. */
static int start_first(ph_process *process, const ph_process_config *config, HANDLE streams[3]) {
    size_t count = 0;
    while (config->environment && config->environment[count])
        count++;
    const char **environment = ph_alloc((count + 2) * sizeof *environment);
    for (size_t i = 0; i < count; i++)
        environment[i] = config->environment[i];
    char *console = ph_format("PORTHOLE_CONSOLE=%s", process->shared.console), *line = command_line(config);
    environment[count] = config->has_console ? console : NULL;
    PROCESS_INFORMATION started;
    SetConsoleCtrlHandler(NULL, FALSE); /* a detached daemon is deaf to Ctrl-C, and children inherit that */
    int cause = ph_spawn(&(ph_spawn_config){NULL, line, config->folder, environment,
                                            CREATE_SUSPENDED | CREATE_NO_WINDOW, streams, 3, true},
                         &started);
    free(line);
    free(console);
    free(environment);
    if (cause) {
        process->status = cause == UV_ENOENT ? NOT_FOUND : NOT_RUNNABLE;
        return 0;
    }
    process->first = started.hProcess;
    cause = AssignProcessToJobObject(process->shared.job, process->first) ? start_supervisor(process, config->lock)
                                                                          : ph_win_cause();
    if (cause)
        TerminateProcess(process->first, PH_JOB_KILLED);
    ResumeThread(started.hThread);
    CloseHandle(started.hThread);
    return cause;
}

static int open_handles(ph_process *process, HANDLE streams[3]) {
    ph_supervisor_orders *shared = &process->shared;
    if (!(shared->job = CreateJobObjectW(NULL, NULL)) || !CreatePipe(&streams[0], &shared->input, NULL, PIPE_BYTES) ||
        !CreatePipe(&shared->output, &streams[1], NULL, PIPE_BYTES) ||
        !CreatePipe(&shared->errors, &streams[2], NULL, PIPE_BYTES))
        return ph_win_cause();
    SetNamedPipeHandleState(shared->input, &(DWORD){PIPE_NOWAIT}, NULL, NULL);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    if (!process->config.leaves_daemons) /* the last resort, should the supervisor be killed too */
        SetInformationJobObject(shared->job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    if (process->config.has_console) {
        unsigned long long secret;
        uv_random(NULL, NULL, &secret, sizeof secret, 0, NULL);
        snprintf(shared->console, sizeof shared->console, "\\\\.\\pipe\\porthole-console-%016llx", secret);
        return 0;
    }
    CloseHandle(streams[0]);
    streams[0] = CreateFileW(L"NUL", GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    return 0;
}

int ph_process_start(uv_loop_t *loop, const ph_process_config *config, ph_process **started, ph_error *error) {
    ph_process *process = ph_alloc(sizeof *process);
    *process = (ph_process){.poll.data = process, .config = *config, .shared.stop_with = config->stop_with};
    uv_timer_init(loop, &process->poll);
    HANDLE streams[3] = {0};
    int cause = open_handles(process, streams);
    if (!cause)
        cause = start_first(process, config, streams);
    for (size_t i = 0; i < PH_COUNT(streams); i++)
        close_handle(streams[i]);
    if (cause) {
        release(process);
        return ph_fail(error, PH_ERR_FAILED, "Cannot start a program: %s.", uv_strerror(cause));
    }
    uv_timer_start(&process->poll, on_poll, POLL_MS, POLL_MS);
    *started = process;
    return 0;
}

void ph_process_type(ph_process *process, ph_bytes bytes) {
    ph_supervisor_type(process->shared.input, bytes);
}

void ph_process_stop(ph_process *process, int64_t main_id) {
    if (process->ending != PH_PROCESS_BY_ITSELF)
        return;
    process->ending = PH_PROCESS_ON_REQUEST;
    if (main_id)
        process->main = OpenProcess(SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)main_id);
    WriteFile(process->to_supervisor, "", 1, &(DWORD){0}, NULL);
}

void ph_process_kill(ph_process *process) {
    if (process->killed_ms)
        return;
    process->ending = PH_PROCESS_KILLED;
    process->killed_ms = uv_now(process->poll.loop);
    TerminateJobObject(process->shared.job, PH_JOB_KILLED);
}

const char *ph_process_console(const ph_process *process) {
    return *process->shared.console ? process->shared.console : NULL;
}

const char *ph_process_signal_text(ph_stop_signal signal PH_UNUSED) {
    return "a request to close";
}

char *ph_process_names(const ph_process *process) {
    ph_job_members members;
    ph_buf names = {0};
    ph_job_list(process->shared.job, &members);
    for (size_t i = 0; i < members.count; i++)
        ph_buf_printf(&names, "%s%s", i ? ", " : "", members.each[i].name);
    return names.data ? (char *)names.data : ph_strdup("");
}

int ph_process_group(const ph_process *process) {
    return HandleToLong(process->shared.job);
}
