#include "os/unix/output_relay.h"

#include "base/util.h"
#include "os/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>
#include <uv.h>

/* The output may never end, if it was handed to a program outside the command, or our terminal is held. */
enum { DRAIN_MS = 1000 };

typedef struct {
    int from, to, copy;
} relay;

static relay relays[2];
static int relay_count;
static atomic_int running;

static void write_all(int fd, const char *bytes, size_t len) {
    while (len) {
        ssize_t wrote = write(fd, bytes, len);
        if (wrote < 0 && errno != EINTR && errno != EAGAIN)
            return;
        if (wrote < 0)
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        bytes += PH_MAX(wrote, 0);
        len -= (size_t)PH_MAX(wrote, 0);
    }
}

static void pass_on(void *context) {
    const relay *r = context;
    char bytes[16384];
    for (ssize_t len; (len = read(r->from, bytes, sizeof bytes)) > 0 || (len < 0 && errno == EINTR);) {
        write_all(r->copy, bytes, (size_t)PH_MAX(len, 0));
        write_all(r->to, bytes, (size_t)PH_MAX(len, 0));
    }
    running--;
}

/* Programs hold their lines back from a pipe, and leave out colours. */
static bool open_terminal_like(int model, int ends[2]) {
    struct termios modes;
    struct winsize size;
    if (tcgetattr(model, &modes) || (ends[0] = posix_openpt(O_RDWR | O_NOCTTY)) < 0)
        return false;
    const char *name = grantpt(ends[0]) || unlockpt(ends[0]) ? NULL : ptsname(ends[0]);
    if (!name || (ends[1] = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0) {
        close(ends[0]);
        return false;
    }
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    modes.c_oflag &= ~(tcflag_t)OPOST; /* the real terminal does that */
    tcsetattr(ends[1], TCSANOW, &modes);
    if (ioctl(model, TIOCGWINSZ, &size) == 0)
        ioctl(ends[1], TIOCSWINSZ, &size);
    return true;
}

static int open_relay(int to, int copy_fd) {
    int ends[2];
    if (!open_terminal_like(to, ends) && uv_pipe(ends, 0, 0))
        return to;
    relays[relay_count++] = (relay){ends[0], to, copy_fd};
    return ends[1];
}

void ph_output_relay_open(int copy_fd, int outputs[2]) {
    struct stat out, err;
    /* Two relays to one place would mix up the order of lines. */
    bool is_one = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 && out.st_dev == err.st_dev &&
                  out.st_ino == err.st_ino;
    outputs[0] = open_relay(STDOUT_FILENO, copy_fd);
    outputs[1] = is_one ? outputs[0] : open_relay(STDERR_FILENO, copy_fd);
}

void ph_output_relay_start(void) {
    for (int i = 0; i < relay_count; i++)
        running += ph_thread_start(pass_on, &relays[i]);
}

void ph_output_relay_drain(void) {
    for (int waited_ms = 0; running > 0 && waited_ms < DRAIN_MS; waited_ms++)
        uv_sleep(1);
}
