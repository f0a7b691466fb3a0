#include "io/httpd.h"

#include "base/queue.h"
#include "io/timer.h"
#include "os/poll.h"

#include <microhttpd.h>
#include <sys/queue.h>

/* With epoll the library watches its connections, and we watch that one descriptor. Elsewhere we watch each connection
 * for what the library would select it for. It watches no suspended connection, so we do, for a hang-up. */
typedef struct client {
    uv_poll_t poll;
    ph_httpd *httpd;
    uv_os_sock_t socket;
    int events;
    ph_httpd_stream *suspended;
    LIST_ENTRY(client) entry;
} client;

struct ph_httpd {
    uv_loop_t *loop;
    uv_poll_t *epoll; /* NULL where the system has none */
    LIST_HEAD(, client) clients;
    ph_timer *timer;
    uv_idle_t ending; /* closing it stops the library, from the loop */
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
    uv_idle_t ending; /* closing it tells the owner, from the loop */
    client *client;
    ph_queue backlog;
    void (*gone)(void *context); /* NULL once the owner has ended it */
    void *context;
    bool broken;
};

static void on_client(uv_poll_t *poll, int status, int events);

static void watch(client *c, int events) {
    if (events && !c->poll.data)
        ph_poll_init(c->httpd->loop, &c->poll, c->socket, c);
    if (events != c->events)
        uv_poll_start(&c->poll, c->events = events, on_client);
}

static void watch_clients(ph_httpd *httpd) {
    fd_set reading, writing, failing;
    FD_ZERO(&reading);
    FD_ZERO(&writing);
    FD_ZERO(&failing);
    MHD_get_fdset(httpd->daemon, &reading, &writing, &failing, NULL);
    client *c;
    LIST_FOREACH (c, &httpd->clients, entry)
        if (!c->suspended)
            watch(c, (FD_ISSET(c->socket, &reading) ? UV_READABLE : 0) |
                         (FD_ISSET(c->socket, &writing) ? UV_WRITABLE : 0));
}

static void run(void *context) {
    ph_httpd *httpd = context;
    MHD_UNSIGNED_LONG_LONG wait_ms;
    httpd->again = false;
    MHD_run(httpd->daemon);
    if (httpd->closing || httpd->again)
        return;
    if (!httpd->epoll)
        watch_clients(httpd);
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

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode what) {
    ph_httpd *httpd = context;
    client *c = *state;
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        c = *state = ph_alloc(sizeof *c);
        c->httpd = httpd;
        c->socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        LIST_INSERT_HEAD(&httpd->clients, c, entry);
    } else if (c) {
        LIST_REMOVE(c, entry);
        if (c->poll.data)
            uv_close((uv_handle_t *)&c->poll, free_handle);
        else
            free(c);
    }
}

ph_httpd *ph_httpd_new(uv_loop_t *loop, const ph_httpd_config *config) {
    ph_httpd *httpd = ph_alloc(sizeof *httpd);
    httpd->loop = loop;
    httpd->config = *config;
    bool has_epoll = MHD_is_feature_supported(MHD_FEATURE_EPOLL) == MHD_YES;
    httpd->daemon = MHD_start_daemon(
        (has_epoll ? MHD_USE_EPOLL : 0) | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
        on_request, httpd, MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_NOTIFY_CONNECTION, on_connection,
        httpd, MHD_OPTION_CONNECTION_LIMIT, config->max_connections, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
        config->max_address_connections, MHD_OPTION_CONNECTION_TIMEOUT, config->idle_s, MHD_OPTION_END);
    if (!httpd->daemon) {
        free(httpd);
        return NULL;
    }
    httpd->timer = ph_timer_new(loop, run, httpd);
    uv_idle_init(loop, &httpd->ending);
    httpd->ending.data = httpd;
    if (has_epoll) {
        int epoll = MHD_get_daemon_info(httpd->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
        httpd->epoll = ph_alloc(sizeof *httpd->epoll);
        ph_poll_init(loop, httpd->epoll, (uv_os_sock_t)epoll, httpd);
        uv_poll_start(httpd->epoll, UV_READABLE, on_ready);
    }
    return httpd;
}

void ph_httpd_adopt(ph_httpd *httpd, ph_tcp *tcp, const ph_addr *peer) {
    MHD_add_connection(httpd->daemon, ph_tcp_release(tcp), &peer->any, ph_addr_len(peer));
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
    if (httpd->epoll)
        uv_close((uv_handle_t *)httpd->epoll, free_handle);
    uv_close((uv_handle_t *)&httpd->ending, on_closed);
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
    if (!stream->client || !stream->client->suspended)
        return;
    stream->client->suspended = NULL;
    watch(stream->client, 0);
    MHD_resume_connection(stream->connection);
    run_soon(stream->httpd);
}

static void on_client(uv_poll_t *poll, int status, int events PH_UNUSED) {
    client *c = poll->data;
    if (status < 0)
        c->events = 0; /* libuv has stopped watching */
    if (c->suspended) {
        c->suspended->broken = true;
        wake(c->suspended);
    } else if (!c->httpd->closing) {
        run(c->httpd);
    }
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
    stream->client->suspended = stream;
    MHD_suspend_connection(stream->connection);
    watch(stream->client, UV_DISCONNECT);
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
    stream->client = NULL;
    LIST_REMOVE(stream, entry);
    uv_close((uv_handle_t *)&stream->ending, on_stream_closed);
}

ph_httpd_stream *ph_httpd_stream_new(ph_httpd_request *request, const char *type, void (*gone)(void *context),
                                     void *context) {
    exchange *self = PH_OWNER(request, exchange, request);
    ph_httpd_stream *stream = ph_alloc(sizeof *stream);
    *stream = (ph_httpd_stream){.httpd = self->httpd, .connection = self->connection, .gone = gone, .context = context};
    LIST_INSERT_HEAD(&self->httpd->streams, stream, entry);
    stream->client = MHD_get_connection_info(self->connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    uv_idle_init(self->httpd->loop, &stream->ending);
    stream->ending.data = stream;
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
