/* The owner's side of os/unix/guardian.h. */
#include "os/process.h"

#include "os/file.h"
#include "os/fs.h"
#include "os/home.h"
#include "os/unix/guardian.h"
#include "os/unix/named_lock.h"
#include "os/unix/process_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NAMES = 5 };

extern char **environ; /* NOLINT(readability-redundant-declaration): only glibc declares it */

struct ph_process {
    uv_process_t guardian;
    uv_pipe_t control, copy;
    int open_handles;         /* it has ended when all three have closed */
    ph_process_config config; /* for its callbacks and its stop_with */
    char *console;
    int console_fd;
    ph_buf heard;
    ph_guardian_message end;
};

typedef struct {
    uv_write_t request;
    ph_buf bytes;
} order;

static void destroy(ph_process *process) {
    if (process->console_fd >= 0)
        close(process->console_fd);
    if (process->console)
        unlink(process->console);
    free(process->console);
    ph_buf_free(&process->heard);
    free(process);
}

/* Somebody has killed the guardian. The command is asked to stop, but can no longer be waited for. */
static void abandon(ph_process *process) {
    const ph_stop_request *request = &process->config.stop_with;
    if (*request->line)
        dprintf(process->console_fd, "%s\n", request->line);
    else
        ph_process_tree_signal(process->guardian.pid, ph_signal_number(request->signal));
    process->end = (ph_guardian_message){.ending = PH_PROCESS_KILLED, .status = 128 + SIGKILL};
}

static void on_closed(uv_handle_t *handle) {
    ph_process *process = handle->data;
    if (--process->open_handles)
        return;
    if (process->config.ended) {
        if (process->end.kind != PH_GUARDIAN_ENDED)
            abandon(process);
        process->config.ended(process->config.context, process->end.ending, process->end.status);
    }
    destroy(process);
}

static void on_guardian_exit(uv_process_t *handle, int64_t status PH_UNUSED, int signal_number PH_UNUSED) {
    uv_close((uv_handle_t *)handle, on_closed);
}

static void hear(ph_process *process, ph_bytes bytes) {
    ph_guardian_message message;
    ph_buf_put(&process->heard, bytes.data, bytes.len);
    for (; process->heard.len >= sizeof message; ph_buf_consume(&process->heard, sizeof message)) {
        memcpy(&message, process->heard.data, sizeof message);
        if (message.kind == PH_GUARDIAN_ENDED)
            process->end = message;
        else if (process->config.outlived)
            process->config.outlived(process->config.context);
    }
}

static void lend_buffer(uv_handle_t *handle PH_UNUSED, size_t suggested PH_UNUSED, uv_buf_t *buf) {
    static char shared[16384];
    *buf = uv_buf_init(shared, sizeof shared);
}

static void on_read(uv_stream_t *stream, ssize_t len, const uv_buf_t *buf) {
    ph_process *process = stream->data;
    ph_bytes bytes = {(const uint8_t *)buf->base, (size_t)len};
    if (len < 0)
        uv_close((uv_handle_t *)stream, on_closed);
    else if (stream == (uv_stream_t *)&process->control)
        hear(process, bytes);
    else if (len)
        process->config.output(process->config.context, bytes);
}

static void on_written(uv_write_t *request, int status PH_UNUSED) {
    order *sent = PH_OWNER(request, order, request);
    ph_buf_free(&sent->bytes);
    free(sent);
}

static void tell(ph_process *process, const void *bytes, size_t len) {
    order *sent = ph_alloc(sizeof *sent);
    ph_buf_put(&sent->bytes, bytes, len);
    uv_buf_t buf = uv_buf_init((char *)sent->bytes.data, (unsigned)len);
    if (uv_write(&sent->request, (uv_stream_t *)&process->control, &buf, 1, on_written))
        on_written(&sent->request, 0);
}

static size_t put_strings(ph_buf *text, const char *const *strings) {
    size_t count = 0;
    for (; strings && strings[count]; count++)
        ph_buf_put(text, strings[count], strlen(strings[count]) + 1);
    return count;
}

/* Not as the guardian's own environment, where a game's LD_LIBRARY_PATH would choose our libraries. */
static void send_plan(ph_process *process, const ph_process_config *config) {
    ph_guardian_plan plan = {config->stop_with, config->output != NULL, config->leaves_daemons, 0, 0, 0};
    const char *shell[] = {"/bin/sh", "-c", config->command, NULL};
    char *console = process->console ? ph_format("PORTHOLE_CONSOLE=%s", process->console) : NULL;
    ph_buf text = {0};
    put_strings(&text, (const char *[]){console ? process->console : "", config->folder ? config->folder : "", NULL});
    plan.environment_count = put_strings(&text, config->environment);
    plan.environment_count += put_strings(&text, (const char *[]){console, NULL});
    plan.argument_count = put_strings(&text, config->command ? shell : config->arguments);
    plan.text_bytes = text.len;
    tell(process, &plan, sizeof plan);
    tell(process, text.data, text.len);
    ph_buf_free(&text);
    free(console);
}

static int make_console(ph_process *process, ph_error *error) {
    static unsigned serial;
    char *state = ph_home_path(PH_HOME_STATE, ""), *name = ph_format("console-%d-%u", (int)getpid(), ++serial);
    int status = ph_folder_make(state, error);
    process->console = ph_home_path(PH_HOME_STATE, name);
    unlink(process->console);
    if (!status && (mkfifo(process->console, 0600) ||
                    (process->console_fd = open(process->console, O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0))
        status = ph_fs_fail(error, uv_translate_sys_error(errno), "make", process->console);
    free(state);
    free(name);
    return status;
}

/* Before main, so that every program that links this file can be its own guardian. */
__attribute__((constructor)) static void become_guardian(void) {
    if (getenv(PH_GUARDIAN_VARIABLE))
        ph_guardian_main();
}

/* The caller frees the list and not its strings. */
static char **guardian_environment(void) {
    ph_buf list = {0};
    for (char **each = environ; *each; each++)
        ph_buf_put(&list, each, sizeof *each);
    const char *last[] = {PH_GUARDIAN_VARIABLE "=1", NULL};
    ph_buf_put(&list, last, sizeof last);
    return (char **)(void *)list.data;
}

static int spawn_guardian(uv_loop_t *loop, ph_process *process, const ph_process_config *config) {
    enum { DUPLEX = UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE };
    uv_stdio_container_t stdio[PH_GUARDIAN_FDS] = {
        [STDOUT_FILENO] = {config->show_on == PH_STDIN ? UV_IGNORE : UV_INHERIT_FD, {.fd = (int)config->show_on}},
        [STDERR_FILENO] = {UV_INHERIT_FD, {.fd = STDERR_FILENO}},
        [PH_GUARDIAN_CONTROL] = {(uv_stdio_flags)DUPLEX, {.stream = (uv_stream_t *)&process->control}},
        [PH_GUARDIAN_COPY] = {(uv_stdio_flags)DUPLEX, {.stream = (uv_stream_t *)&process->copy}},
        [PH_GUARDIAN_LOCK] = {config->lock ? UV_INHERIT_FD : UV_IGNORE, {.fd = config->lock ? config->lock->fd : -1}}};
    char *program = ph_process_own_program(), **environment = guardian_environment();
    uv_pipe_init(loop, &process->control, 0);
    uv_pipe_init(loop, &process->copy, 0);
    int status = uv_spawn(loop, &process->guardian,
                          &(uv_process_options_t){.file = program,
                                                  .args = (char *[]){PH_GUARDIAN_NAME, NULL},
                                                  .env = environment,
                                                  .exit_cb = on_guardian_exit,
                                                  .flags = UV_PROCESS_DETACHED,
                                                  .stdio = stdio,
                                                  .stdio_count = PH_COUNT(stdio)});
    process->guardian.data = process->control.data = process->copy.data = process;
    process->open_handles = 3;
    free(program);
    free(environment);
    return status;
}

int ph_process_start(uv_loop_t *loop, const ph_process_config *config, ph_process **started, ph_error *error) {
    ph_process *made = ph_alloc(sizeof *made);
    made->console_fd = -1;
    int status = config->has_console ? make_console(made, error) : 0;
    if (status) {
        destroy(made);
        return status;
    }
    if ((status = spawn_guardian(loop, made, config))) {
        uv_close((uv_handle_t *)&made->guardian, on_closed);
        uv_close((uv_handle_t *)&made->control, on_closed);
        uv_close((uv_handle_t *)&made->copy, on_closed);
        return ph_fail(error, PH_ERR_GAME_FAILED, "Cannot start a process: %s.", uv_strerror(status));
    }
    made->config = *config;
    send_plan(made, config);
    uv_read_start((uv_stream_t *)&made->control, lend_buffer, on_read);
    uv_read_start((uv_stream_t *)&made->copy, lend_buffer, on_read);
    *started = made;
    return 0;
}

void ph_process_type(ph_process *process, ph_bytes bytes) {
    ssize_t wrote PH_UNUSED = write(process->console_fd, bytes.data, bytes.len);
}

void ph_process_stop(ph_process *process, int64_t main_id) {
    tell(process, &(ph_guardian_message){.kind = PH_GUARDIAN_STOP, .main_id = (pid_t)main_id},
         sizeof(ph_guardian_message));
}

void ph_process_kill(ph_process *process) {
    tell(process, &(ph_guardian_message){.kind = PH_GUARDIAN_KILL}, sizeof(ph_guardian_message));
}

const char *ph_process_console(const ph_process *process) {
    return process->console;
}

const char *ph_process_signal_text(ph_stop_signal signal) {
    return ph_stop_request_text(&(ph_stop_request){.signal = signal});
}

char *ph_process_names(const ph_process *process) {
    ph_process_tree tree = ph_process_tree_find(process->guardian.pid);
    ph_buf names = {0};
    for (size_t i = 0; i < PH_MIN(tree.count, MAX_NAMES); i++)
        ph_buf_printf(&names, "%s%s", i ? ", " : "", tree.members[i].name);
    if (tree.count > MAX_NAMES)
        ph_buf_printf(&names, " and %zu more", tree.count - MAX_NAMES);
    ph_buf_put(&names, "", 1);
    free(tree.members);
    return (char *)names.data;
}

int ph_process_group(const ph_process *process) {
    return process->guardian.pid;
}
