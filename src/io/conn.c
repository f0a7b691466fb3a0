#include "io/conn.h"

#include "io/dial.h"
#include "io/resolve.h"
#include "io/timer.h"

#include <netinet/tcp.h>
#include <unistd.h>

#define READ_BYTES (64 << 10)

struct ph_conn {
    uv_loop_t *loop;
    const ph_conn_callbacks *callbacks;
    void *context;
    ph_resolve *resolve;
    ph_dial *dial;
    uv_tcp_t *tcp;
    ph_timer *later; /* made on first need: resumes input, reports a failure, or ends a finish */
    uv_write_t write;
    uv_shutdown_t shutdown;
    ph_buf kept, writing, waiting;
    size_t max_kept_bytes, max_backlog_bytes;
    ph_addr peer;
    int unsent_limit_bytes;
    int status; /* the failure, once there is one */
    bool told_failure, paused, input_ended, ending, shutting, shut, finishing, closing, delivering;
};

static void destroy(ph_conn *conn) {
    ph_buf_free(&conn->kept);
    ph_buf_free(&conn->writing);
    ph_buf_free(&conn->waiting);
    free(conn->tcp);
    free(conn);
}

static void on_closed(uv_handle_t *handle) {
    destroy(handle->data);
}

void ph_conn_close(ph_conn *conn) {
    if (!conn || conn->closing)
        return;
    conn->closing = true;
    ph_resolve_close(conn->resolve);
    ph_dial_close(conn->dial);
    ph_timer_close(conn->later);
    if (conn->tcp)
        uv_close((uv_handle_t *)conn->tcp, on_closed);
    else
        destroy(conn);
}

static void set_option(ph_conn *conn, int level, int name, const void *value, socklen_t len) {
    uv_os_fd_t fd;
    if (conn->tcp && uv_fileno((uv_handle_t *)conn->tcp, &fd) == 0)
        setsockopt(fd, level, name, value, len);
}

void ph_conn_reset(ph_conn *conn) {
    /* uv_tcp_close_reset refuses a socket that is half-closed. */
    if (conn)
        set_option(conn, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    ph_conn_close(conn);
}

static void fail(ph_conn *conn, int status) {
    if (conn->closing || conn->told_failure)
        return;
    conn->status = status;
    conn->told_failure = true;
    if (conn->tcp)
        uv_read_stop((uv_stream_t *)conn->tcp);
    if (conn->finishing)
        ph_conn_close(conn);
    else
        conn->callbacks->failed(conn->context, status);
}

static void on_later(void *context);

static void call_later(ph_conn *conn, uint64_t delay_ms) {
    if (!conn->later)
        conn->later = ph_timer_new(conn->loop, on_later, conn);
    ph_timer_after(conn->later, delay_ms);
}

static void fail_later(ph_conn *conn, int status) {
    conn->status = status;
    call_later(conn, 0);
}

static void deliver(ph_conn *conn, ph_bytes fresh) {
    bool from_kept = conn->kept.len > 0;
    if (from_kept)
        ph_buf_put(&conn->kept, fresh.data, fresh.len);
    conn->delivering = true;
    size_t used = conn->callbacks->input(conn->context, from_kept ? ph_buf_bytes(&conn->kept) : fresh);
    conn->delivering = false;
    if (conn->closing || conn->finishing)
        return;
    if (!from_kept)
        ph_buf_put(&conn->kept, fresh.data + used, fresh.len - used);
    else if (used == conn->kept.len)
        ph_buf_free(&conn->kept);
    else if (used > 0)
        ph_buf_consume(&conn->kept, used);
    if (conn->kept.len > conn->max_kept_bytes)
        fail(conn, UV_ENOBUFS);
}

static void lend_buffer(uv_handle_t *handle PH_UNUSED, size_t suggested PH_UNUSED, uv_buf_t *buf) {
    static _Thread_local char shared[READ_BYTES];
    *buf = uv_buf_init(shared, sizeof shared);
}

static void on_input_ended(ph_conn *conn) {
    conn->input_ended = true;
    if (conn->finishing) {
        if (conn->shut)
            ph_conn_close(conn);
    } else if (conn->callbacks->ended) {
        conn->callbacks->ended(conn->context);
    } else {
        fail(conn, UV_EOF);
    }
}

static void on_read(uv_stream_t *stream, ssize_t len, const uv_buf_t *buf) {
    ph_conn *conn = stream->data;
    if (len == UV_EOF)
        on_input_ended(conn);
    else if (len < 0)
        fail(conn, (int)len);
    else if (len > 0 && !conn->finishing)
        deliver(conn, (ph_bytes){(const uint8_t *)buf->base, (size_t)len});
}

static void start_reading(ph_conn *conn) {
    if (!conn->tcp || conn->closing || conn->paused || conn->input_ended || conn->status)
        return;
    int status = uv_read_start((uv_stream_t *)conn->tcp, lend_buffer, on_read);
    if (status && status != UV_EALREADY)
        fail_later(conn, status);
}

static void on_later(void *context) {
    ph_conn *conn = context;
    if (conn->finishing) {
        ph_conn_close(conn);
    } else if (conn->status) {
        fail(conn, conn->status);
    } else if (!conn->paused) {
        start_reading(conn);
        if (conn->kept.len)
            deliver(conn, (ph_bytes){conn->kept.data, 0});
    }
}

void ph_conn_pause(ph_conn *conn) {
    conn->paused = true;
    if (conn->tcp)
        uv_read_stop((uv_stream_t *)conn->tcp);
}

void ph_conn_resume(ph_conn *conn) {
    conn->paused = false;
    /* Kept input must go before an end that is already waiting in the kernel. */
    if (conn->kept.len || conn->delivering) {
        uv_read_stop((uv_stream_t *)conn->tcp);
        call_later(conn, 0);
    } else {
        start_reading(conn);
    }
}

static void tell_drained(ph_conn *conn) {
    if (!conn->finishing && !conn->status && conn->callbacks->drained)
        conn->callbacks->drained(conn->context);
}

static void on_shut(uv_shutdown_t *request, int status) {
    ph_conn *conn = request->handle->data;
    conn->shut = true;
    if (conn->closing)
        return;
    if (status)
        fail(conn, status);
    else if (conn->finishing && conn->input_ended)
        ph_conn_close(conn);
    else
        tell_drained(conn);
}

static void flush(ph_conn *conn);

static void on_written(uv_write_t *request, int status) {
    ph_conn *conn = request->handle->data;
    ph_buf_free(&conn->writing);
    if (conn->closing)
        return;
    if (status)
        fail(conn, status);
    else if (conn->waiting.len || conn->ending)
        flush(conn);
    else
        tell_drained(conn);
}

/* One write is with libuv at a time; what comes meanwhile gathers for the next. */
static void flush(ph_conn *conn) {
    if (!conn->tcp || conn->writing.len || conn->status)
        return;
    int status = 0;
    if (conn->waiting.len) {
        conn->writing = conn->waiting;
        conn->waiting = (ph_buf){0};
        uv_buf_t buf = uv_buf_init((char *)conn->writing.data, (unsigned)conn->writing.len);
        status = uv_write(&conn->write, (uv_stream_t *)conn->tcp, &buf, 1, on_written);
    } else if (conn->ending && !conn->shutting) {
        conn->shutting = true;
        status = uv_shutdown(&conn->shutdown, (uv_stream_t *)conn->tcp, on_shut);
    }
    if (status)
        fail_later(conn, status);
}

size_t ph_conn_backlog(const ph_conn *conn) {
    return conn->waiting.len + (conn->tcp ? uv_stream_get_write_queue_size((uv_stream_t *)conn->tcp) : 0);
}

bool ph_conn_write(ph_conn *conn, ph_bytes bytes) {
    if (conn->status || conn->ending || bytes.len == 0)
        return true;
    if (ph_conn_backlog(conn) + bytes.len > conn->max_backlog_bytes)
        return false;
    size_t sent = 0;
    if (conn->tcp && !conn->writing.len && !conn->waiting.len) {
        uv_buf_t buf = uv_buf_init((char *)bytes.data, (unsigned)bytes.len);
        int result = uv_try_write((uv_stream_t *)conn->tcp, &buf, 1);
        if (result < 0 && result != UV_EAGAIN) {
            fail_later(conn, result);
            return true;
        }
        sent = (size_t)PH_MAX(result, 0);
    }
    if (sent < bytes.len) {
        ph_buf_put(&conn->waiting, bytes.data + sent, bytes.len - sent);
        flush(conn);
    }
    return true;
}

void ph_conn_end(ph_conn *conn) {
    conn->ending = true;
    flush(conn);
}

void ph_conn_finish(ph_conn *conn, uint64_t timeout_ms) {
    if (!conn || conn->closing)
        return;
    if (conn->status || (conn->shut && conn->input_ended)) {
        ph_conn_close(conn);
        return;
    }
    conn->finishing = true;
    conn->paused = false;
    call_later(conn, timeout_ms);
    start_reading(conn);
    ph_conn_end(conn);
}

void ph_conn_hand_over(ph_conn *conn, const ph_conn_callbacks *callbacks, void *context) {
    conn->callbacks = callbacks;
    conn->context = context;
}

void ph_conn_limit(ph_conn *conn, size_t max_kept_bytes, size_t max_backlog_bytes) {
    conn->max_kept_bytes = max_kept_bytes;
    conn->max_backlog_bytes = max_backlog_bytes;
}

void ph_conn_limit_unsent(ph_conn *conn, int bytes) {
    conn->unsent_limit_bytes = bytes;
    set_option(conn, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &bytes, sizeof bytes);
}

static ph_addr address_of(const uv_tcp_t *tcp, int (*get)(const uv_tcp_t *, struct sockaddr *, int *)) {
    struct sockaddr_storage address;
    int len = sizeof address;
    return tcp && get(tcp, (struct sockaddr *)&address, &len) == 0 ? ph_addr_from((struct sockaddr *)&address)
                                                                   : (ph_addr){0};
}

ph_addr ph_conn_peer(const ph_conn *conn) {
    return conn->peer;
}

ph_addr ph_conn_local(const ph_conn *conn) {
    return address_of(conn->tcp, uv_tcp_getsockname);
}

static ph_conn *conn_new(uv_loop_t *loop, const ph_conn_callbacks *callbacks, void *context) {
    ph_conn *conn = ph_alloc(sizeof *conn);
    conn->loop = loop;
    ph_conn_hand_over(conn, callbacks, context);
    ph_conn_limit(conn, PH_CONN_MAX_KEPT_BYTES, PH_CONN_MAX_BACKLOG_BYTES);
    return conn;
}

static void attach(ph_conn *conn, uv_tcp_t *tcp) {
    conn->tcp = tcp;
    tcp->data = conn;
    conn->peer = address_of(tcp, uv_tcp_getpeername);
    uv_tcp_nodelay(tcp, 1);
    if (conn->unsent_limit_bytes)
        ph_conn_limit_unsent(conn, conn->unsent_limit_bytes);
    start_reading(conn);
    flush(conn);
}

ph_conn *ph_conn_accept(uv_loop_t *loop, int fd, const ph_conn_callbacks *callbacks, void *context) {
    ph_conn *conn = conn_new(loop, callbacks, context);
    uv_tcp_t *tcp = ph_alloc(sizeof *tcp);
    uv_tcp_init(loop, tcp);
    int status = uv_tcp_open(tcp, fd);
    if (status) {
        close(fd);
        fail_later(conn, status);
    }
    attach(conn, tcp);
    return conn;
}

static void on_dialled(void *context, uv_tcp_t *tcp, int status) {
    ph_conn *conn = context;
    conn->dial = NULL;
    if (!tcp) {
        fail(conn, status);
        return;
    }
    attach(conn, tcp);
    if (!conn->finishing && conn->callbacks->connected)
        conn->callbacks->connected(conn->context);
}

ph_conn *ph_conn_connect(uv_loop_t *loop, const ph_addr *addrs, size_t count, const ph_addr *source,
                         const ph_conn_callbacks *callbacks, void *context) {
    ph_conn *conn = conn_new(loop, callbacks, context);
    conn->dial = ph_dial_new(loop, addrs, count, source, on_dialled, conn);
    return conn;
}

static void on_resolved(void *context, const ph_addr *addrs, size_t count, int status) {
    ph_conn *conn = context;
    conn->resolve = NULL;
    if (status)
        fail(conn, status);
    else
        conn->dial = ph_dial_new(conn->loop, addrs, count, NULL, on_dialled, conn);
}

ph_conn *ph_conn_connect_name(uv_loop_t *loop, const char *host, uint16_t port, const ph_conn_callbacks *callbacks,
                              void *context) {
    ph_conn *conn = conn_new(loop, callbacks, context);
    conn->resolve = ph_resolve_new(loop, host, port, on_resolved, conn);
    return conn;
}
