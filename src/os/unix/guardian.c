#include "os/unix/guardian.h"

#include "os/unix/output_relay.h"
#include "os/unix/process_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LOOK_MS = 100,       /* for the end of processes that are not our children, which no signal tells of */
    KILL_WAIT_MS = 5000, /* what survives this belongs to another user, or is stuck in the kernel */
};

typedef enum { RUNNING, ASKED, TERMINATED, KILLED, GIVEN_UP } stage;

typedef struct {
    ph_guardian_plan plan;
    char **strings;
    const char *console, *folder;
    char **environment, **arguments;
    int control_fd, console_fd;

    pid_t first, main;
    enum { FIRST_RUNS, FIRST_ENDED, OUTLIVED } life;
    stage stage;
    uint64_t next_stage_ms;
    int last_signal, status;
    ph_process_ending ending;
} guardian;

static const int ignored[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
static int child_news[2];

static uint64_t now_ms(void) {
    return uv_hrtime() / 1000000;
}

static bool receive(void *out, size_t len) {
    return recv(PH_GUARDIAN_CONTROL, out, len, MSG_WAITALL) == (ssize_t)len;
}

static void report(ph_guardian_message message) {
    send(PH_GUARDIAN_CONTROL, &message, sizeof message, 0);
}

static void read_plan(guardian *g) {
    if (!receive(&g->plan, sizeof g->plan))
        _exit(1);
    size_t count = 2 + g->plan.environment_count + g->plan.argument_count;
    char *text = ph_alloc(g->plan.text_bytes + 1);
    if (!receive(text, g->plan.text_bytes))
        _exit(1);
    g->strings = ph_alloc((count + 1) * sizeof *g->strings);
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1)
        g->strings[i] = text;
    g->console = g->strings[0];
    g->folder = g->strings[1];
    g->environment = g->strings + 2;
    g->arguments = g->environment + g->plan.environment_count;
}

static _Noreturn void become_command(const guardian *g, const int outputs[2]) {
    for (size_t i = 0; i < PH_COUNT(ignored); i++)
        signal(ignored[i], SIG_DFL);
    setpgid(0, 0);
    dup2(outputs[0], STDOUT_FILENO);
    dup2(outputs[1], STDERR_FILENO);
    /* Being a writer of its console too, it never sees the end of its input, on which some servers quit and others
     * spin. */
    int input = *g->console ? open(g->console, O_RDWR | O_CLOEXEC) : -1;
    if (input >= 0)
        dup2(input, STDIN_FILENO);
    for (size_t i = 0; i < g->plan.environment_count; i++)
        putenv(g->environment[i]);
    const char *missing = g->folder;
    if (!*g->folder || chdir(g->folder) == 0)
        execvp(missing = g->arguments[0], g->arguments);
    int cause = errno;
    fprintf(stderr, "%s: %s\n", missing, strerror(cause));
    _exit(cause == ENOENT ? 127 : 126);
}

static void on_child_news(int number PH_UNUSED) {
    int saved = errno;
    ssize_t wrote PH_UNUSED = write(child_news[1], "", 1);
    errno = saved;
}

static void start(guardian *g) {
    int outputs[2] = {STDOUT_FILENO, STDERR_FILENO};
    if (g->plan.copies_output)
        ph_output_relay_open(PH_GUARDIAN_COPY, outputs);
    g->console_fd = *g->console ? open(g->console, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child_news, .sa_flags = SA_RESTART | SA_NOCLDSTOP}, NULL);
    int until_exec[2];
    if (uv_pipe(child_news, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE) || uv_pipe(until_exec, 0, 0) || (g->first = fork()) < 0)
        _exit(1);
    if (!g->first)
        become_command(g, outputs);
    /* Until then the child ignores what we ignore, and a request to stop would be lost on it. */
    close(until_exec[1]);
    while (read(until_exec[0], &(char){0}, 1) < 0 && errno == EINTR) {
    }
    close(until_exec[0]);
    if (outputs[0] > STDERR_FILENO)
        close(outputs[0]);
    if (outputs[1] > STDERR_FILENO && outputs[1] != outputs[0])
        close(outputs[1]);
    ph_output_relay_start();
}

/* The ending is that of the main process, whatever its helpers need afterwards. */
static void send_signal(guardian *g, int number) {
    if (!g->main || kill(g->main, 0) == 0) {
        g->last_signal = number;
        if (number == SIGKILL)
            g->ending = PH_PROCESS_KILLED;
        else if (g->main && !ph_process_handles(g->main, number)) /* asked now, since a wrapper may reap it */
            g->ending = PH_PROCESS_OF_SIGNAL;
    }
    if (g->plan.leaves_daemons)
        kill(-g->first, number);
    else
        ph_process_tree_signal(getpid(), number);
}

static void enter(guardian *g, stage next) {
    g->stage = next;
    g->next_stage_ms = now_ms() + (next == KILLED ? KILL_WAIT_MS : PH_PROCESS_STOP_MS);
    if (next == ASKED && *g->plan.stop_with.line)
        dprintf(g->console_fd, "%s\n", g->plan.stop_with.line);
    else if (next == ASKED)
        send_signal(g, ph_signal_number(g->plan.stop_with.signal));
    else if (next != GIVEN_UP)
        send_signal(g, next == TERMINATED ? SIGTERM : SIGKILL);
}

static void ask(guardian *g, pid_t main_id) {
    if (g->stage != RUNNING)
        return;
    ph_process_tree tree = ph_process_tree_find(getpid());
    for (size_t i = 0; i < tree.count; i++)
        if (tree.members[i].id == main_id || tree.count == 1)
            g->main = tree.members[i].id;
    free(tree.members);
    g->ending = PH_PROCESS_ON_REQUEST;
    enter(g, ASKED);
}

static void take_order(guardian *g) {
    ph_guardian_message order;
    if (!receive(&order, sizeof order)) {
        g->control_fd = -1;
        ph_process_tree_signal(getpid(), SIGCONT); /* the owner may have died in the middle of a snapshot */
        ask(g, 0);
    } else if (order.kind == PH_GUARDIAN_STOP) {
        ask(g, order.main_id);
    } else if (g->stage < KILLED) {
        enter(g, KILLED);
    }
}

/* True if no child is left. */
static bool reap(guardian *g) {
    char news[64];
    while (read(child_news[0], news, sizeof news) > 0) {
    }
    int status;
    pid_t child;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
        int fatal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        if (child == g->first) {
            g->life = FIRST_ENDED;
            g->status = fatal ? 128 + fatal : WEXITSTATUS(status);
        }
        if (child == g->main && g->ending != PH_PROCESS_KILLED)
            g->ending = fatal && fatal == g->last_signal ? PH_PROCESS_OF_SIGNAL : PH_PROCESS_ON_REQUEST;
    }
    return child < 0;
}

static bool is_over(const guardian *g, bool is_childless) {
    if (g->life == FIRST_RUNS)
        return false;
    if (g->plan.leaves_daemons)
        return kill(-g->first, 0) != 0;
    if (!is_childless)
        return false;
    ph_process_tree tree = ph_process_tree_find(getpid()); /* macOS gives us no orphans */
    free(tree.members);
    return !tree.count;
}

static void watch(guardian *g) {
    while (!is_over(g, reap(g)) && g->stage != GIVEN_UP) {
        if (g->life == FIRST_ENDED) {
            g->life = OUTLIVED;
            report((ph_guardian_message){.kind = PH_GUARDIAN_OUTLIVED});
        }
        struct pollfd sources[] = {{g->control_fd, POLLIN, 0}, {child_news[0], POLLIN, 0}};
        if (poll(sources, PH_COUNT(sources), g->life == FIRST_RUNS && g->stage == RUNNING ? -1 : LOOK_MS) > 0 &&
            sources[0].revents)
            take_order(g);
        else if (g->stage != RUNNING && now_ms() >= g->next_stage_ms)
            enter(g, g->stage + 1);
        else if (g->stage == KILLED)
            send_signal(g, SIGKILL); /* for what detached itself during the last round */
    }
}

void ph_guardian_main(void) {
    static guardian g = {.control_fd = PH_GUARDIAN_CONTROL};
    for (size_t i = 0; i < PH_COUNT(ignored); i++)
        signal(ignored[i], SIG_IGN);
    for (int fd = PH_GUARDIAN_CONTROL; fd < PH_GUARDIAN_FDS; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    unsetenv(PH_GUARDIAN_VARIABLE);
    ph_process_become_parent(PH_GUARDIAN_NAME);
    read_plan(&g);
    start(&g);
    watch(&g);
    ph_output_relay_drain();
    if (*g.console)
        unlink(g.console);
    report((ph_guardian_message){.kind = PH_GUARDIAN_ENDED, .ending = g.ending, .status = g.status});
    _exit(0);
}
