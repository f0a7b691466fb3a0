#include "tunnel/pipe.h"

#include "os/poll.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum { PORT_BYTES = 2, MAX_PARTS = 32 };

/* Its own allocation, since a pipe that tries two targets has two in turn. */
typedef struct {
    uv_poll_t poll;
    int fd, events;
} watched_socket;

struct ph_pipe {
    uv_loop_t *loop;
    ph_stream *stream;
    watched_socket *socket; /* on the host, NULL until the guest has named a port */
    bool connecting, socket_ended, socket_shut;
    uint16_t port;
    ph_pipe_route route;
    size_t tried;
    const ph_pipe_router *router;
    void *context;
    LIST_ENTRY(ph_pipe) entry;
};

void ph_socket_reset(int fd) {
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(fd);
}

static void on_poll_closed(uv_handle_t *handle) {
    free(handle);
}

static void drop_socket(ph_pipe *pipe, bool orderly) {
    if (!pipe->socket)
        return;
    uv_close((uv_handle_t *)&pipe->socket->poll, on_poll_closed);
    if (orderly)
        close(pipe->socket->fd);
    else
        ph_socket_reset(pipe->socket->fd);
    pipe->socket = NULL;
}

static void end(ph_pipe *pipe, bool orderly) {
    drop_socket(pipe, orderly);
    ph_stream_close(pipe->stream);
    LIST_REMOVE(pipe, entry);
    free(pipe);
}

/* The bytes read; 0 if there are none now, or ever; -1 if the socket has failed. */
static ssize_t read_socket(ph_pipe *pipe, size_t room) {
    struct iovec parts[MAX_PARTS];
    ph_queue *output = ph_stream_output(pipe->stream);
    ssize_t got = readv(pipe->socket->fd, parts, (int)ph_queue_reserve(output, room, parts, MAX_PARTS));
    bool failed = got < 0 && errno != EAGAIN && errno != EINTR;
    ph_queue_commit(output, (size_t)PH_MAX(got, 0));
    ph_stream_wrote(pipe->stream);
    if (got == 0) {
        pipe->socket_ended = true;
        ph_stream_finish(pipe->stream);
    }
    return failed ? -1 : PH_MAX(got, 0);
}

/* False if the socket has failed. */
static bool write_socket(ph_pipe *pipe) {
    struct iovec parts[MAX_PARTS];
    for (size_t count; (count = ph_queue_peek(ph_stream_input(pipe->stream), 0, parts, MAX_PARTS));) {
        ssize_t wrote = writev(pipe->socket->fd, parts, (int)count);
        if (wrote < 0)
            return errno == EAGAIN || errno == EINTR;
        ph_stream_consume(pipe->stream, (size_t)wrote);
    }
    if (ph_stream_input_ended(pipe->stream) && !pipe->socket_shut) {
        pipe->socket_shut = true;
        shutdown(pipe->socket->fd, SHUT_WR);
    }
    return true;
}

/* What a failed socket had received before is still passed on, up to about a socket's buffer. */
static void end_after_failure(ph_pipe *pipe) {
    enum { LAST_WORDS_BYTES = 256 << 10 };
    struct iovec parts[MAX_PARTS];
    ph_queue *output = ph_stream_output(pipe->stream);
    size_t count = ph_queue_reserve(output, pipe->socket_ended ? 0 : LAST_WORDS_BYTES, parts, MAX_PARTS);
    ssize_t got = readv(pipe->socket->fd, parts, (int)count);
    ph_queue_commit(output, (size_t)PH_MAX(got, 0));
    ph_stream_wrote(pipe->stream);
    end(pipe, false);
}

static void on_socket(uv_poll_t *poll, int status, int events);

static void watch(ph_pipe *pipe, int events) {
    if (pipe->socket->events != events)
        uv_poll_start(&pipe->socket->poll, events, on_socket);
    pipe->socket->events = events;
}

static void pump(ph_pipe *pipe, bool readable) {
    size_t room = readable && !pipe->socket_ended ? ph_stream_room(pipe->stream) : 0;
    if (!write_socket(pipe) || (room && read_socket(pipe, room) < 0)) {
        end_after_failure(pipe);
        return;
    }
    bool undelivered = ph_stream_input(pipe->stream)->len;
    if (pipe->socket_ended && pipe->socket_shut) {
        end(pipe, true);
    } else if (ph_stream_is_reset(pipe->stream) && !undelivered) {
        end(pipe, pipe->socket_shut); /* after an orderly end, a reset would cost what the socket has yet to send */
    } else {
        bool wants_input = !pipe->socket_ended && ph_stream_room(pipe->stream);
        watch(pipe, (wants_input ? UV_READABLE : 0) | (undelivered ? UV_WRITABLE : 0));
    }
}

static void take_socket(ph_pipe *pipe, int fd) {
    int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    pipe->socket = ph_alloc(sizeof *pipe->socket);
    pipe->socket->fd = fd;
    ph_poll_init(pipe->loop, &pipe->socket->poll, fd, pipe);
}

static int start_connecting(const ph_addr *to, const ph_addr *from) {
    int on = 1, fd = socket(to->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    /* The port is then chosen at connect, which never takes the target's own, and so cannot connect to itself. */
    setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &on, sizeof on);
    if ((ph_addr_is_set(from) && bind(fd, &from->any, ph_addr_len(from))) ||
        (connect(fd, &to->any, ph_addr_len(to)) && errno != EINPROGRESS)) {
        close(fd);
        return -1;
    }
    return fd;
}

static void connect_next(ph_pipe *pipe) {
    drop_socket(pipe, true);
    for (; pipe->tried < pipe->route.count && !pipe->socket; pipe->tried++) {
        int fd = start_connecting(&pipe->route.tries[pipe->tried].to, &pipe->route.tries[pipe->tried].from);
        if (fd >= 0)
            take_socket(pipe, fd);
    }
    pipe->connecting = pipe->socket;
    if (pipe->socket) {
        watch(pipe, UV_WRITABLE);
        return;
    }
    if (pipe->route.count)
        pipe->router->refused(pipe->context, pipe->port);
    end(pipe, false);
}

static void on_socket(uv_poll_t *poll, int status, int events) {
    ph_pipe *pipe = poll->data;
    if (status < 0 && pipe->connecting) {
        int cause = 0;
        getsockopt(pipe->socket->fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
        if (cause != ECONNRESET && cause != EPIPE) { /* those two follow a connection that was made */
            connect_next(pipe);
            return;
        }
    }
    pipe->connecting = false;
    if (status < 0)
        end_after_failure(pipe);
    else
        pump(pipe, events & UV_READABLE);
}

static void on_stream(void *context) {
    ph_pipe *pipe = context;
    const ph_queue *input = ph_stream_input(pipe->stream);
    if (pipe->socket && !pipe->connecting) {
        pump(pipe, false);
    } else if (!pipe->socket && input->len >= PORT_BYTES) {
        uint8_t port[PORT_BYTES];
        ph_queue_copy(input, port, sizeof port);
        ph_stream_consume(pipe->stream, sizeof port);
        pipe->port = (uint16_t)ph_load_be(port, sizeof port);
        pipe->router->route(pipe->context, pipe->port, &pipe->route);
        connect_next(pipe);
    } else if (!pipe->socket && (ph_stream_is_reset(pipe->stream) || ph_stream_input_ended(pipe->stream))) {
        end(pipe, false);
    }
}

static ph_pipe *pipe_new(ph_pipes *pipes, uv_loop_t *loop, ph_stream *stream) {
    ph_pipe *pipe = ph_alloc(sizeof *pipe);
    pipe->loop = loop;
    pipe->stream = stream;
    LIST_INSERT_HEAD(pipes, pipe, entry);
    ph_stream_attach(stream, on_stream, pipe);
    return pipe;
}

void ph_pipe_from_socket(ph_pipes *pipes, uv_loop_t *loop, int fd, ph_stream *stream, uint16_t port) {
    ph_pipe *pipe = pipe_new(pipes, loop, stream);
    uint8_t request[PORT_BYTES];
    ph_store_be(request, sizeof request, port);
    ph_queue_put(ph_stream_output(stream), request, sizeof request);
    ph_stream_wrote(stream);
    take_socket(pipe, fd);
    pump(pipe, true);
}

void ph_pipe_from_stream(ph_pipes *pipes, uv_loop_t *loop, ph_stream *stream, const ph_pipe_router *router,
                         void *context) {
    ph_pipe *pipe = pipe_new(pipes, loop, stream);
    pipe->router = router;
    pipe->context = context;
}

void ph_pipes_reset(ph_pipes *pipes) {
    for (ph_pipe *pipe = LIST_FIRST(pipes), *next; pipe; pipe = next) {
        next = LIST_NEXT(pipe, entry);
        if (pipe->socket && !pipe->connecting)
            write_socket(pipe);
        end(pipe, pipe->socket_shut);
    }
}
