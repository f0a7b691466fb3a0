#include "io/listener.h"

#include "base/log.h"
#include "io/timer.h"
#include "os/poll.h"

#include <errno.h>
#include <unistd.h>

/* A flood of newcomers must leave the loop time for everyone else. */
#define ACCEPTS_PER_TURN 32
#define REST_MS 100

struct ph_listener {
    uv_poll_t poll;
    ph_timer *rest;
    ph_listener_accept_fn *accepted;
    void *context;
    ph_addr addr;
    int fd;
    bool paused;
};

static void on_readable(uv_poll_t *poll, int status PH_UNUSED, int events PH_UNUSED) {
    ph_listener *listener = poll->data;
    for (int i = 0; i < ACCEPTS_PER_TURN && !listener->paused; i++) {
        ph_addr from = {0};
        socklen_t len = sizeof from;
        int fd = accept4(listener->fd, &from.any, &len, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            ph_addr peer = ph_addr_from(&from.any);
            listener->accepted(listener->context, fd, &peer);
        } else if (errno == EAGAIN) {
            return;
        } else if (errno != ECONNABORTED && errno != EINTR) {
            ph_log("cannot accept on port %u: %s", ph_addr_port(&listener->addr), strerror(errno));
            uv_poll_stop(poll);
            ph_timer_after(listener->rest, REST_MS);
            return;
        }
    }
}

static void watch(void *context) {
    ph_listener *listener = context;
    if (listener->paused)
        uv_poll_stop(&listener->poll);
    else
        uv_poll_start(&listener->poll, UV_READABLE, on_readable);
}

void ph_listener_pause(ph_listener *listener, bool paused) {
    listener->paused = paused;
    watch(listener);
}

/* The socket, or -1 with errno set. Fills in the port. */
static int open_socket(ph_addr *addr) {
    const int on = 1, off = 0, type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
    bool everywhere = ph_addr_is_wildcard(addr);
    ph_addr local = *addr;
    if (everywhere)
        local = (ph_addr){.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(ph_addr_port(addr))}};
    int fd = socket(local.any.sa_family, type, 0);
    if (fd < 0 && everywhere && errno == EAFNOSUPPORT) {
        local = (ph_addr){.v4 = {.sin_family = AF_INET, .sin_port = htons(ph_addr_port(addr))}};
        fd = socket(AF_INET, type, 0);
    }
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (local.any.sa_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    socklen_t len = ph_addr_len(&local);
    if (bind(fd, &local.any, len) || listen(fd, SOMAXCONN) || getsockname(fd, &local.any, &len)) {
        int cause = errno;
        close(fd);
        errno = cause;
        return -1;
    }
    *addr = ph_addr_with_port(addr, ph_addr_port(&local));
    return fd;
}

static int explain(ph_error *error, const ph_addr *addr, int cause) {
    char text[PH_ADDR_TEXT_BYTES];
    ph_addr_text(text, addr);
    if (cause == EADDRINUSE)
        return ph_fail(error, PH_ERR_PORT_IN_USE,
                       "TCP %s is taken. Close the program that has it, or pick another port.", text);
    if (cause == EACCES)
        return ph_fail(error, PH_ERR_REFUSED, "Only root may listen on %s. Pick a port above 1023.", text);
    if (cause == EADDRNOTAVAIL || cause == EAFNOSUPPORT)
        return ph_fail(error, PH_ERR_REFUSED, "%s is not an address of this machine. 0.0.0.0 stands for all of them.",
                       text);
    return ph_fail(error, PH_ERR_IO, "Cannot listen on %s: %s.", text, strerror(cause));
}

ph_listener *ph_listener_adopt(uv_loop_t *loop, int fd, ph_listener_accept_fn *accepted, void *context) {
    ph_listener *listener = ph_alloc(sizeof *listener);
    *listener =
        (ph_listener){.rest = ph_timer_new(loop, watch, listener), .accepted = accepted, .context = context, .fd = fd};
    ph_poll_init(loop, &listener->poll, fd, listener);
    watch(listener);
    return listener;
}

int ph_listener_new(uv_loop_t *loop, const ph_addr *addr, ph_listener_accept_fn *accepted, void *context,
                    ph_listener **listener, ph_error *error) {
    *listener = NULL;
    ph_addr bound = *addr;
    int fd = open_socket(&bound);
    if (fd < 0)
        return explain(error, addr, errno);
    *listener = ph_listener_adopt(loop, fd, accepted, context);
    (*listener)->addr = bound;
    return 0;
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

void ph_listener_close(ph_listener *listener) {
    if (!listener)
        return;
    listener->paused = true;
    ph_timer_close(listener->rest);
    uv_close((uv_handle_t *)&listener->poll, on_closed);
    close(listener->fd);
}

ph_addr ph_listener_addr(const ph_listener *listener) {
    return listener->addr;
}
