#include "io/json_pipe.h"

#include "base/bytes.h"
#include "base/util.h"
#include "io/timer.h"

/* A reader that is stopped must not keep this process from ending. */
#define LINGER_MS 1000
#define READ_BYTES 16384

struct ph_json_pipe {
    uv_pipe_t handle;
    uv_connect_t connecting;
    json_t *first;
    ph_buf lines;
    size_t writes;
    ph_timer *timer;          /* reports a failure from the loop; after closing, ends the lingering */
    ph_json_pipe_fn *receive; /* NULL once it is closed */
    void *context;
    char chunk[READ_BYTES];
};

typedef struct {
    uv_write_t request;
    char *line;
} sending;

static void on_closed(uv_handle_t *handle) {
    ph_json_pipe *pipe = handle->data;
    json_decref(pipe->first);
    ph_buf_free(&pipe->lines);
    free(pipe);
}

static void close_now(ph_json_pipe *pipe) {
    if (!pipe->timer)
        return;
    ph_timer_close(pipe->timer);
    pipe->timer = NULL;
    uv_close((uv_handle_t *)&pipe->handle, on_closed);
}

static void on_timer(void *context) {
    ph_json_pipe *pipe = context;
    if (pipe->receive)
        pipe->receive(pipe->context, NULL);
    else
        close_now(pipe);
}

static void fail(ph_json_pipe *pipe) {
    if (!pipe->receive)
        return;
    uv_read_stop((uv_stream_t *)&pipe->handle);
    ph_timer_after(pipe->timer, 0);
}

static void give_chunk(uv_handle_t *handle, size_t suggested PH_UNUSED, uv_buf_t *buf) {
    *buf = uv_buf_init(((ph_json_pipe *)handle->data)->chunk, READ_BYTES);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buf PH_UNUSED) {
    ph_json_pipe *pipe = stream->data;
    if (count < 0 || pipe->lines.len > PH_JSON_PIPE_MAX_BYTES) {
        fail(pipe);
        return;
    }
    const char *rest = pipe->chunk, *end = rest + count;
    for (const char *newline; pipe->receive && (newline = memchr(rest, '\n', (size_t)(end - rest)));) {
        ph_buf_put(&pipe->lines, rest, (size_t)(newline + 1 - rest));
        rest = newline + 1;
        json_t *object = json_loadb((const char *)pipe->lines.data, pipe->lines.len, 0, NULL);
        pipe->lines.len = 0;
        pipe->receive(pipe->context, json_is_object(object) ? object : NULL);
        json_decref(object);
    }
    ph_buf_put(&pipe->lines, rest, (size_t)(end - rest));
}

static ph_json_pipe *make(uv_loop_t *loop, ph_json_pipe_fn *receive, void *context) {
    ph_json_pipe *pipe = ph_alloc(sizeof *pipe);
    uv_pipe_init(loop, &pipe->handle, 0);
    pipe->handle.data = pipe;
    pipe->timer = ph_timer_new(loop, on_timer, pipe);
    pipe->receive = receive;
    pipe->context = context;
    return pipe;
}

ph_json_pipe *ph_json_pipe_accept(uv_stream_t *listener, ph_json_pipe_fn *receive, void *context) {
    ph_json_pipe *pipe = make(listener->loop, receive, context);
    uv_stream_t *stream = (uv_stream_t *)&pipe->handle;
    if (uv_accept(listener, stream) || uv_read_start(stream, give_chunk, on_read))
        fail(pipe);
    return pipe;
}

static void on_connected(uv_connect_t *request, int status) {
    ph_json_pipe *pipe = PH_OWNER(request, ph_json_pipe, connecting);
    if (status || !pipe->receive || uv_read_start(request->handle, give_chunk, on_read))
        fail(pipe);
    else
        ph_json_pipe_send(pipe, pipe->first);
}

ph_json_pipe *ph_json_pipe_connect(uv_loop_t *loop, const char *name, json_t *first, ph_json_pipe_fn *receive,
                                   void *context) {
    ph_json_pipe *pipe = make(loop, receive, context);
    pipe->first = first;
    uv_pipe_connect(&pipe->connecting, &pipe->handle, name, on_connected);
    return pipe;
}

static void on_written(uv_write_t *request, int status) {
    sending *sent = PH_OWNER(request, sending, request);
    ph_json_pipe *pipe = request->handle->data;
    free(sent->line);
    free(sent);
    if (status)
        fail(pipe);
    if (!--pipe->writes && !pipe->receive)
        close_now(pipe);
}

void ph_json_pipe_send(ph_json_pipe *pipe, const json_t *object) {
    uv_stream_t *stream = (uv_stream_t *)&pipe->handle;
    char *text = ph_must_have(json_dumps(object, JSON_COMPACT));
    sending *sent = ph_alloc(sizeof *sent);
    sent->line = ph_format("%s\n", text);
    free(text);
    uv_buf_t buf = uv_buf_init(sent->line, (unsigned)strlen(sent->line));
    if (uv_stream_get_write_queue_size(stream) <= PH_JSON_PIPE_MAX_BYTES &&
        uv_write(&sent->request, stream, &buf, 1, on_written) == 0) {
        pipe->writes++;
        return;
    }
    free(sent->line);
    free(sent);
    fail(pipe);
}

void ph_json_pipe_close(ph_json_pipe *pipe) {
    if (!pipe)
        return;
    pipe->receive = NULL;
    uv_read_stop((uv_stream_t *)&pipe->handle);
    if (pipe->writes)
        ph_timer_after(pipe->timer, LINGER_MS);
    else
        close_now(pipe);
}
