#include "io/child.h"

#include "base/bytes.h"
#include "io/timer.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <strings.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Nothing tells of a process group's end, so it is polled: quickly only while someone waits for it. */
#define STOPPING_POLL_MS 20
#define OUTLIVED_POLL_MS 500

/* Does what ph_child_stop does when its input ends without a line, which means that Porthole died. Arguments: the
 * process group, the signal's name or nothing, the console's line, the console, and the patience in tenths of a second.
 */
static const char guardian_script[] =
    "trap '' HUP INT TERM; read -r _ && exit\n"
    "gone() { n=$2; while kill -0 -$1; do [ $((n -= 1)) -gt 0 ] || return 1; sleep 0.1; done; }\n"
    "kill -CONT -$1\n"
    "if [ -n \"$2\" ]; then kill -$2 -$1; else printf '%s\\n' \"$3\" 1<>\"$4\"; fi\n"
    "gone $1 $5 || { kill -TERM -$1; gone $1 $5; } || kill -KILL -$1\n"
    "rm -f \"$4\"\n";

static const struct {
    const char *name;
    int number;
} stop_signals[] = {{"SIGTERM", SIGTERM}, {"SIGINT", SIGINT},   {"SIGHUP", SIGHUP},
                    {"SIGQUIT", SIGQUIT}, {"SIGUSR1", SIGUSR1}, {"SIGUSR2", SIGUSR2}};

struct ph_child {
    uv_process_t shell, guardian;
    int open_handles;
    int group, status;
    bool shell_ended, told_outlived;
    int console_fd, guardian_fd;
    char *console, *stop_line;
    int stop_signal; /* an index of stop_signals, or -1 for the line */
    int stop_steps;  /* how many of asking, SIGTERM and SIGKILL have been tried */
    ph_timer *poll, *patience;
    void (*outlived)(void *context);
    void (*ended)(void *context, int status);
    void *context;
};

static void on_closed(uv_handle_t *handle) {
    ph_child *child = handle->data;
    if (--child->open_handles == 0)
        free(child);
}

/* Lets go of everything but the guardian's handle, which closes when the guardian has left. */
static void release(ph_child *child) {
    if (child->guardian_fd >= 0) {
        ph_fd_write(child->guardian_fd, "\n", 1);
        close(child->guardian_fd);
    }
    if (child->console_fd >= 0) {
        close(child->console_fd);
        unlink(child->console);
    }
    free(child->console);
    free(child->stop_line);
    ph_timer_close(child->poll);
    ph_timer_close(child->patience);
    uv_close((uv_handle_t *)&child->shell, on_closed);
}

static void check_group(void *context) {
    ph_child *child = context;
    while (waitpid(-child->group, NULL, WNOHANG) > 0) {
    }
    if (kill(-child->group, 0) != 0) {
        release(child);
        child->ended(child->context, child->status);
        return;
    }
    ph_timer_after(child->poll, child->stop_steps ? STOPPING_POLL_MS : OUTLIVED_POLL_MS);
    if (!child->told_outlived && child->outlived) {
        child->told_outlived = true;
        child->outlived(child->context);
    }
}

static void on_shell_exit(uv_process_t *handle, int64_t status, int signal_number) {
    ph_child *child = handle->data;
    child->shell_ended = true;
    child->status = signal_number ? 128 + signal_number : (int)status;
    check_group(child);
}

static void on_guardian_exit(uv_process_t *handle, int64_t status PH_UNUSED, int signal_number PH_UNUSED) {
    uv_close((uv_handle_t *)handle, on_closed);
}

static void insist(void *context) {
    ph_child *child = context;
    kill(-child->group, ++child->stop_steps == 2 ? SIGTERM : SIGKILL);
    ph_timer_after(child->patience, PH_CHILD_STOP_MS);
}

/* The caller frees the list and not its strings. */
static char **environment_with(const char *const *extra) {
    ph_buf list = {0};
    for (char **old = environ; *old; old++) {
        bool replaced = false;
        for (const char *const *entry = extra; *entry; entry++)
            replaced |= strncmp(*old, *entry, strcspn(*entry, "=") + 1) == 0;
        if (!replaced)
            ph_buf_put(&list, old, sizeof *old);
    }
    do
        ph_buf_put(&list, extra, sizeof *extra);
    while (*extra++);
    return (char **)(void *)list.data;
}

/* `fds` become its descriptors 0 to 3; -1 is /dev/null, or for the last, none. The handle needs closing either way. */
static int spawn(ph_child *child, uv_loop_t *loop, uv_process_t *handle, uv_process_options_t options,
                 const int fds[4]) {
    uv_stdio_container_t stdio[4];
    for (size_t i = 0; i < PH_COUNT(stdio); i++)
        stdio[i] = (uv_stdio_container_t){.flags = fds[i] < 0 ? UV_IGNORE : UV_INHERIT_FD, .data.fd = fds[i]};
    options.file = "/bin/sh";
    options.flags = UV_PROCESS_DETACHED;
    options.stdio = stdio;
    options.stdio_count = PH_COUNT(stdio);
    int result = uv_spawn(loop, handle, &options);
    handle->data = child;
    child->open_handles++;
    return result;
}

static int start_guardian(ph_child *child, uv_loop_t *loop, int lock_fd) {
    uv_file ends[2];
    int result = uv_pipe(ends, 0, 0);
    if (result)
        return result;
    char group[16], tenths[16];
    snprintf(group, sizeof group, "%d", child->group);
    snprintf(tenths, sizeof tenths, "%d", PH_CHILD_STOP_MS / 100);
    const char *signal_name = child->stop_signal < 0 ? "" : stop_signals[child->stop_signal].name + strlen("SIG");
    const char *args[] = {"sh",   "-c",        guardian_script,  "porthole-guardian",
                          group,  signal_name, child->stop_line, child->console,
                          tenths, NULL};
    result =
        spawn(child, loop, &child->guardian, (uv_process_options_t){.args = (char **)args, .exit_cb = on_guardian_exit},
              (int[]){ends[0], -1, -1, lock_fd});
    close(ends[0]);
    child->guardian_fd = ends[1];
    if (result)
        uv_close((uv_handle_t *)&child->guardian, on_closed);
    return result;
}

static int start_shell(ph_child *child, uv_loop_t *loop, const ph_child_config *config) {
    /* Its own description of the FIFO, which blocks. Being a writer too, it never sees the end of its input, on which
     * some servers quit and others spin. */
    int input_fd = open(config->console ? config->console : "/dev/null", O_RDWR | O_CLOEXEC);
    const char *args[] = {"sh", "-c", config->command, NULL};
    char **environment = environment_with(config->environment);
    int result = spawn(child, loop, &child->shell,
                       (uv_process_options_t){.args = (char **)args, .env = environment, .exit_cb = on_shell_exit},
                       (int[]){input_fd, config->output_fd, STDERR_FILENO, -1});
    free(environment);
    close(input_fd);
    child->group = child->shell.pid;
    return result;
}

static int find_stop_signal(const char *name) {
    for (size_t i = 0; i < PH_COUNT(stop_signals); i++)
        if (strcasecmp(name, stop_signals[i].name) == 0)
            return (int)i;
    return -1;
}

int ph_child_start(ph_child **out, uv_loop_t *loop, const ph_child_config *config, ph_error *error) {
    int console_fd = -1;
    if (config->console) {
        unlink(config->console);
        if (mkfifo(config->console, 0600) || (console_fd = open(config->console, O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
            return ph_file_fail(error, "make", config->console);
    }
    /* What the shell leaves behind becomes ours to reap: a container's first process often reaps nothing, and zombies
     * would keep the group alive for ever. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    ph_child *child = ph_alloc(sizeof *child);
    child->console = ph_strdup(config->console ? config->console : "");
    child->console_fd = console_fd;
    child->guardian_fd = -1;
    child->stop_line = ph_strdup(config->stop_with ? config->stop_with : "SIGTERM");
    child->stop_signal = find_stop_signal(child->stop_line);
    child->outlived = config->outlived;
    child->ended = config->ended;
    child->context = config->context;
    child->poll = ph_timer_new(loop, check_group, child);
    child->patience = ph_timer_new(loop, insist, child);
    int result = start_shell(child, loop, config);
    if (!result && (result = start_guardian(child, loop, config->lock_fd)))
        kill(-child->group, SIGKILL);
    if (result) {
        release(child);
        return ph_fail(error, PH_ERR_GAME_FAILED, "Cannot start /bin/sh: %s.", uv_strerror(result));
    }
    *out = child;
    return 0;
}

void ph_child_type(ph_child *child, const void *bytes, size_t len) {
    ph_fd_write(child->console_fd, bytes, len);
}

void ph_child_stop(ph_child *child) {
    if (child->stop_steps)
        return;
    child->stop_steps = 1;
    if (child->stop_signal < 0) {
        ph_child_type(child, child->stop_line, strlen(child->stop_line));
        ph_child_type(child, "\n", 1);
    } else {
        kill(-child->group, stop_signals[child->stop_signal].number);
    }
    ph_timer_after(child->patience, PH_CHILD_STOP_MS);
    if (child->shell_ended)
        ph_timer_after(child->poll, STOPPING_POLL_MS);
}

void ph_child_kill(ph_child *child) {
    child->stop_steps = 2;
    insist(child);
}

int ph_child_group(const ph_child *child) {
    return child->group;
}
