#include "io/httpd.h"

#include "base/queue.h"
#include "io/timer.h"
#include "os/poll.h"

#include <microhttpd.h>
#include <sys/queue.h>

struct ph_httpd {
    uv_poll_t poll;
    ph_timer *timer;
    struct MHD_Daemon *daemon;
    ph_httpd_config config;
    LIST_HEAD(, ph_httpd_stream) streams;
    bool closing, again;
};

typedef struct {
    ph_httpd_request request;
    ph_httpd *httpd;
    struct MHD_Connection *connection;
    ph_buf body;
    enum MHD_Result answered;
} exchange;

struct ph_httpd_stream {
    LIST_ENTRY(ph_httpd_stream) entry;
    ph_httpd *httpd;
    struct MHD_Connection *connection;
    uv_poll_t hang_up; /* the library does not watch a suspended connection */
    ph_queue backlog;
    void (*gone)(void *context); /* NULL once the owner has ended it */
    void *context;
    bool suspended, broken;
};

static void run(void *context) {
    ph_httpd *httpd = context;
    MHD_UNSIGNED_LONG_LONG wait_ms;
    httpd->again = false;
    MHD_run(httpd->daemon);
    if (httpd->closing || httpd->again)
        return;
    if (MHD_get_timeout(httpd->daemon, &wait_ms) == MHD_YES)
        ph_timer_after(httpd->timer, wait_ms);
    else
        ph_timer_at(httpd->timer, PH_NEVER);
}

static void run_soon(ph_httpd *httpd) {
    httpd->again = true;
    if (!httpd->closing)
        ph_timer_after(httpd->timer, 0);
}

static void on_ready(uv_poll_t *poll, int status PH_UNUSED, int events PH_UNUSED) {
    run(poll->data);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version PH_UNUSED, const char *data, size_t *len,
                                  void **state) {
    ph_httpd *httpd = context;
    exchange *self = *state;
    if (httpd->closing)
        return MHD_NO;
    if (!self) {
        self = *state = ph_alloc(sizeof *self);
        self->httpd = httpd;
        self->connection = connection;
        const char *length = ph_httpd_header(&self->request, MHD_HTTP_HEADER_CONTENT_LENGTH);
        self->request.too_large = length && strtoull(length, NULL, 10) > httpd->config.max_body_bytes;
        if (!self->request.too_large)
            return MHD_YES;
    } else if (*len) {
        if (*len > httpd->config.max_body_bytes - self->body.len)
            return MHD_NO; /* a chunked body: the library takes no answer in the middle of one */
        ph_buf_put(&self->body, data, *len);
        *len = 0;
        return MHD_YES;
    }
    self->request.method = method;
    self->request.path = path;
    self->request.body = ph_buf_bytes(&self->body);
    self->request.peer =
        ph_addr_from(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr);
    self->request.fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    httpd->config.handle(httpd->config.context, &self->request);
    return self->answered;
}

static void on_completed(void *context PH_UNUSED, struct MHD_Connection *connection PH_UNUSED, void **state,
                         enum MHD_RequestTerminationCode how PH_UNUSED) {
    exchange *self = *state;
    if (self)
        ph_buf_free(&self->body);
    free(self);
    *state = NULL;
}

ph_httpd *ph_httpd_new(uv_loop_t *loop, const ph_httpd_config *config) {
    ph_httpd *httpd = ph_alloc(sizeof *httpd);
    httpd->config = *config;
    httpd->daemon =
        MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request,
                         httpd, MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_CONNECTION_LIMIT,
                         config->max_connections, MHD_OPTION_PER_IP_CONNECTION_LIMIT, config->max_address_connections,
                         MHD_OPTION_CONNECTION_TIMEOUT, config->idle_s, MHD_OPTION_END);
    if (!httpd->daemon) {
        free(httpd);
        return NULL;
    }
    httpd->timer = ph_timer_new(loop, run, httpd);
    ph_poll_init(loop, &httpd->poll, MHD_get_daemon_info(httpd->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, httpd);
    uv_poll_start(&httpd->poll, UV_READABLE, on_ready);
    return httpd;
}

void ph_httpd_adopt(ph_httpd *httpd, int fd, const ph_addr *peer) {
    MHD_add_connection(httpd->daemon, fd, &peer->any, ph_addr_len(peer));
    run_soon(httpd);
}

static void on_closed(uv_handle_t *handle) {
    ph_httpd *httpd = handle->data;
    /* The library writes one part of an answer in each run, and an ended stream has a head, a body and an end. */
    for (int i = 0; i < 4 && !LIST_EMPTY(&httpd->streams); i++)
        MHD_run(httpd->daemon);
    MHD_stop_daemon(httpd->daemon);
    free(httpd);
}

void ph_httpd_close(ph_httpd *httpd) {
    if (!httpd)
        return;
    httpd->closing = true;
    ph_timer_close(httpd->timer);
    uv_close((uv_handle_t *)&httpd->poll, on_closed);
}

const char *ph_httpd_header(const ph_httpd_request *request, const char *name) {
    return MHD_lookup_connection_value(PH_OWNER(request, exchange, request)->connection, MHD_HEADER_KIND, name);
}

static void answer(exchange *self, unsigned status, const char *type, struct MHD_Response *response) {
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    for (const char *const *header = self->httpd->config.headers; header && *header; header += 2)
        MHD_add_response_header(response, header[0], header[1]);
    self->answered = MHD_queue_response(self->connection, status, response);
    MHD_destroy_response(response);
}

void ph_httpd_respond(ph_httpd_request *request, unsigned status, const char *type, ph_bytes body) {
    answer(PH_OWNER(request, exchange, request), status, type,
           ph_must_have(MHD_create_response_from_buffer(body.len, (void *)body.data, MHD_RESPMEM_MUST_COPY)));
}

static void wake(ph_httpd_stream *stream) {
    if (!stream->suspended)
        return;
    stream->suspended = false;
    uv_poll_stop(&stream->hang_up);
    MHD_resume_connection(stream->connection);
    run_soon(stream->httpd);
}

static void on_hang_up(uv_poll_t *poll, int status PH_UNUSED, int events PH_UNUSED) {
    ph_httpd_stream *stream = poll->data;
    stream->broken = true;
    wake(stream);
}

static ssize_t on_wanted(void *context, uint64_t offset PH_UNUSED, char *out, size_t room) {
    ph_httpd_stream *stream = context;
    size_t len = PH_MIN(room, stream->backlog.len);
    if (stream->broken)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (len) {
        ph_queue_copy(&stream->backlog, out, len);
        ph_queue_consume(&stream->backlog, len);
        return (ssize_t)len;
    }
    if (!stream->gone)
        return MHD_CONTENT_READER_END_OF_STREAM;
    stream->suspended = true;
    MHD_suspend_connection(stream->connection);
    uv_poll_start(&stream->hang_up, UV_DISCONNECT, on_hang_up);
    return 0;
}

static void on_stream_closed(uv_handle_t *handle) {
    ph_httpd_stream *stream = handle->data;
    if (stream->gone)
        stream->gone(stream->context);
    ph_queue_free(&stream->backlog);
    free(stream);
}

static void on_released(void *context) {
    ph_httpd_stream *stream = context;
    stream->broken = true;
    LIST_REMOVE(stream, entry);
    uv_close((uv_handle_t *)&stream->hang_up, on_stream_closed);
}

ph_httpd_stream *ph_httpd_stream_new(ph_httpd_request *request, const char *type, void (*gone)(void *context),
                                     void *context) {
    exchange *self = PH_OWNER(request, exchange, request);
    ph_httpd_stream *stream = ph_alloc(sizeof *stream);
    *stream = (ph_httpd_stream){.httpd = self->httpd, .connection = self->connection, .gone = gone, .context = context};
    LIST_INSERT_HEAD(&self->httpd->streams, stream, entry);
    ph_poll_init(self->httpd->poll.loop, &stream->hang_up, request->fd, stream);
    answer(self, MHD_HTTP_OK, type,
           ph_must_have(MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, PH_QUEUE_CHUNK_BYTES, on_wanted, stream,
                                                          on_released)));
    return stream;
}

void ph_httpd_stream_write(ph_httpd_stream *stream, ph_bytes bytes) {
    stream->broken |= bytes.len > PH_HTTPD_MAX_BACKLOG_BYTES - stream->backlog.len;
    if (stream->broken)
        ph_queue_free(&stream->backlog);
    else
        ph_queue_put(&stream->backlog, bytes.data, bytes.len);
    wake(stream);
}

void ph_httpd_stream_end(ph_httpd_stream *stream) {
    stream->gone = NULL;
    wake(stream);
}
