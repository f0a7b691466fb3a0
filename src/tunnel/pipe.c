#include "tunnel/pipe.h"

enum { PORT_BYTES = 2, MAX_PARTS = 32 };

struct ph_pipe {
    uv_loop_t *loop;
    ph_stream *stream;
    ph_tcp *socket; /* on the host, NULL until the guest has named a port */
    bool connecting, socket_ended, socket_shut;
    uint16_t port;
    ph_pipe_route route;
    size_t tried;
    const ph_pipe_router *router;
    void *context;
    LIST_ENTRY(ph_pipe) entry;
};

static void end(ph_pipe *pipe, bool orderly) {
    (orderly ? ph_tcp_close : ph_tcp_reset)(pipe->socket);
    ph_stream_close(pipe->stream);
    LIST_REMOVE(pipe, entry);
    free(pipe);
}

/* The bytes read; 0 if there are none now, or ever; -1 if the socket has failed. */
static ssize_t read_socket(ph_pipe *pipe, size_t room) {
    uv_buf_t parts[MAX_PARTS];
    ph_queue *output = ph_stream_output(pipe->stream);
    ssize_t got = ph_tcp_read(pipe->socket, parts, ph_queue_reserve(output, room, parts, MAX_PARTS));
    bool failed = got < 0 && got != UV_EAGAIN;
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
    uv_buf_t parts[MAX_PARTS];
    for (size_t count; (count = ph_queue_peek(ph_stream_input(pipe->stream), 0, parts, MAX_PARTS));) {
        ssize_t wrote = ph_tcp_write(pipe->socket, parts, count);
        if (wrote < 0)
            return wrote == UV_EAGAIN;
        ph_stream_consume(pipe->stream, (size_t)wrote);
    }
    if (ph_stream_input_ended(pipe->stream) && !pipe->socket_shut) {
        pipe->socket_shut = true;
        ph_tcp_end(pipe->socket);
    }
    return true;
}

/* What a failed socket had received before is still passed on, up to about a socket's buffer. */
static void end_after_failure(ph_pipe *pipe) {
    enum { LAST_WORDS_BYTES = 256 << 10 };
    uv_buf_t parts[MAX_PARTS];
    ph_queue *output = ph_stream_output(pipe->stream);
    size_t count = ph_queue_reserve(output, pipe->socket_ended ? 0 : LAST_WORDS_BYTES, parts, MAX_PARTS);
    ssize_t got = ph_tcp_read(pipe->socket, parts, count);
    ph_queue_commit(output, (size_t)PH_MAX(got, 0));
    ph_stream_wrote(pipe->stream);
    end(pipe, false);
}

static void on_socket(void *context, int events);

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
        ph_tcp_watch(pipe->socket, (wants_input ? PH_TCP_READABLE : 0) | (undelivered ? PH_TCP_WRITABLE : 0), on_socket,
                     pipe);
    }
}

static void connect_next(ph_pipe *pipe) {
    ph_tcp_close(pipe->socket);
    for (pipe->socket = NULL; pipe->tried < pipe->route.count && !pipe->socket; pipe->tried++)
        ph_tcp_connect(pipe->loop, &pipe->route.tries[pipe->tried].to, &pipe->route.tries[pipe->tried].from,
                       &pipe->socket);
    pipe->connecting = pipe->socket;
    if (pipe->socket) {
        ph_tcp_watch(pipe->socket, PH_TCP_WRITABLE, on_socket, pipe);
        return;
    }
    if (pipe->route.count)
        pipe->router->refused(pipe->context, pipe->port);
    end(pipe, false);
}

static void on_socket(void *context, int events) {
    ph_pipe *pipe = context;
    if (pipe->connecting && ph_tcp_connect_result(pipe->socket)) {
        connect_next(pipe);
        return;
    }
    pipe->connecting = false;
    if (events & PH_TCP_FAILED)
        end_after_failure(pipe);
    else
        pump(pipe, events & PH_TCP_READABLE);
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

void ph_pipe_from_socket(ph_pipes *pipes, ph_tcp *tcp, ph_stream *stream, uint16_t port) {
    ph_pipe *pipe = pipe_new(pipes, ph_tcp_loop(tcp), stream);
    uint8_t request[PORT_BYTES];
    ph_store_be(request, sizeof request, port);
    ph_queue_put(ph_stream_output(stream), request, sizeof request);
    ph_stream_wrote(stream);
    pipe->socket = tcp;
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
