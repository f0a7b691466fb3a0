#include "io/conn.h"

#include "base/queue.h"
#include "io/dial.h"
#include "io/resolve.h"

enum { READ_BYTES = 64 << 10, READS_PER_TURN = 32, MAX_PARTS = 32 };

struct ph_conn {
    uv_timer_t later; /* resumes input, reports a failure, or ends a finish; closing it frees the connection */
    const ph_conn_callbacks *callbacks;
    void *context;
    ph_resolve *resolve;
    ph_dial *dial;
    ph_tcp *tcp;
    ph_buf kept;
    ph_queue backlog;
    size_t max_kept_bytes, max_backlog_bytes;
    ph_addr peer;
    int unsent_limit_bytes;
    int status; /* the failure, once there is one */
    enum { OWNED, FAILED, FINISHING, CLOSED } life;
    enum { FLOWING, PAUSED, RESUMING } flow;
    enum { OPEN, ENDING, ENDED } output;
    bool input_ended, delivering;
};

static void on_closed(uv_handle_t *handle) {
    ph_conn *conn = handle->data;
    ph_buf_free(&conn->kept);
    ph_queue_free(&conn->backlog);
    free(conn);
}

static void close_with(ph_conn *conn, void (*close_tcp)(ph_tcp *tcp)) {
    if (!conn || conn->life == CLOSED)
        return;
    conn->life = CLOSED;
    ph_resolve_close(conn->resolve);
    ph_dial_close(conn->dial);
    close_tcp(conn->tcp);
    conn->tcp = NULL;
    uv_close((uv_handle_t *)&conn->later, on_closed);
}

void ph_conn_close(ph_conn *conn) {
    close_with(conn, ph_tcp_close);
}

void ph_conn_reset(ph_conn *conn) {
    close_with(conn, ph_tcp_reset);
}

static bool wants_input(const ph_conn *conn) {
    return conn->tcp && !conn->status && conn->flow == FLOWING && !conn->input_ended;
}

static bool has_output(const ph_conn *conn) {
    return conn->tcp && !conn->status && (conn->backlog.len || conn->output == ENDING);
}

static void on_ready(void *context, int events);

static void watch(ph_conn *conn) {
    if (conn->tcp)
        ph_tcp_watch(conn->tcp, (wants_input(conn) ? PH_TCP_READABLE : 0) | (has_output(conn) ? PH_TCP_WRITABLE : 0),
                     on_ready, conn);
}

static void fail(ph_conn *conn, int status) {
    conn->status = status;
    watch(conn);
    if (conn->life == FINISHING) {
        ph_conn_close(conn);
    } else if (conn->life == OWNED) {
        conn->life = FAILED;
        conn->callbacks->failed(conn->context, status);
    }
}

static void deliver(ph_conn *conn, ph_bytes fresh) {
    bool from_kept = conn->kept.len > 0;
    if (from_kept)
        ph_buf_put(&conn->kept, fresh.data, fresh.len);
    conn->delivering = true;
    size_t used = conn->callbacks->input(conn->context, from_kept ? ph_buf_bytes(&conn->kept) : fresh);
    conn->delivering = false;
    if (conn->life != OWNED)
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

static void on_input_ended(ph_conn *conn) {
    conn->input_ended = true;
    if (conn->life == FINISHING) {
        if (conn->output == ENDED)
            ph_conn_close(conn);
    } else if (conn->callbacks->ended) {
        conn->callbacks->ended(conn->context);
    } else {
        fail(conn, UV_EOF);
    }
}

static void read_input(ph_conn *conn) {
    static char shared[READ_BYTES];
    uv_buf_t room = uv_buf_init(shared, sizeof shared);
    ssize_t len = READ_BYTES;
    for (int i = 0; i < READS_PER_TURN && len == READ_BYTES && wants_input(conn); i++) {
        len = ph_tcp_read(conn->tcp, &room, 1);
        if (len == 0)
            on_input_ended(conn);
        else if (len < 0 && len != UV_EAGAIN)
            fail(conn, (int)len);
        else if (len > 0 && conn->life == OWNED)
            deliver(conn, (ph_bytes){(const uint8_t *)shared, (size_t)len});
    }
}

/* 0 once all is with the kernel, the end included. */
static int flush(ph_conn *conn) {
    uv_buf_t parts[MAX_PARTS];
    for (size_t count; (count = ph_queue_peek(&conn->backlog, 0, parts, MAX_PARTS));) {
        ssize_t wrote = ph_tcp_write(conn->tcp, parts, count);
        if (wrote < 0)
            return (int)wrote;
        ph_queue_consume(&conn->backlog, (size_t)wrote);
    }
    ph_queue_free(&conn->backlog);
    if (conn->output != ENDING)
        return 0;
    conn->output = ENDED;
    return ph_tcp_end(conn->tcp);
}

static void write_output(ph_conn *conn) {
    int status = flush(conn);
    if (status == UV_EAGAIN)
        return;
    if (status)
        fail(conn, status);
    else if (conn->life == FINISHING && conn->input_ended)
        ph_conn_close(conn);
    else if (conn->life == OWNED && conn->callbacks->drained)
        conn->callbacks->drained(conn->context);
}

static void on_ready(void *context, int events) {
    ph_conn *conn = context;
    if (events & PH_TCP_READABLE)
        read_input(conn);
    if (events & PH_TCP_WRITABLE && has_output(conn))
        write_output(conn);
    watch(conn);
}

static void on_later(uv_timer_t *timer) {
    ph_conn *conn = timer->data;
    if (conn->life == FINISHING) {
        ph_conn_close(conn);
    } else if (conn->status) {
        fail(conn, conn->status);
    } else if (conn->flow == RESUMING) {
        conn->flow = FLOWING;
        if (conn->kept.len)
            deliver(conn, (ph_bytes){conn->kept.data, 0});
        watch(conn);
    }
}

void ph_conn_pause(ph_conn *conn) {
    conn->flow = PAUSED;
    watch(conn);
}

void ph_conn_resume(ph_conn *conn) {
    /* Kept input must go before an end that is already waiting in the kernel. */
    conn->flow = conn->kept.len || conn->delivering ? RESUMING : FLOWING;
    /* libuv 1.44 runs a timer that sets itself to 0 again without polling, which would starve the other sockets. */
    if (conn->flow == RESUMING)
        uv_timer_start(&conn->later, on_later, conn->delivering && conn->kept.len ? 1 : 0, 0);
    watch(conn);
}

size_t ph_conn_backlog(const ph_conn *conn) {
    return conn->backlog.len;
}

bool ph_conn_write(ph_conn *conn, ph_bytes bytes) {
    if (conn->status || conn->output != OPEN || bytes.len == 0)
        return true;
    if (conn->backlog.len + bytes.len > conn->max_backlog_bytes)
        return false;
    uv_buf_t part = uv_buf_init((char *)bytes.data, (unsigned)bytes.len);
    ssize_t wrote = conn->tcp && !conn->backlog.len ? ph_tcp_write(conn->tcp, &part, 1) : 0;
    size_t sent = (size_t)PH_MAX(wrote, 0);
    if (wrote < 0 && wrote != UV_EAGAIN) {
        conn->status = (int)wrote;
        uv_timer_start(&conn->later, on_later, 0, 0);
    } else if (sent < bytes.len) {
        ph_queue_put(&conn->backlog, bytes.data + sent, bytes.len - sent);
    }
    watch(conn);
    return true;
}

void ph_conn_end(ph_conn *conn) {
    if (conn->output == OPEN)
        conn->output = ENDING;
    watch(conn);
}

void ph_conn_finish(ph_conn *conn, uint64_t timeout_ms) {
    if (!conn || conn->life == CLOSED)
        return;
    if (conn->status || (conn->output == ENDED && conn->input_ended)) {
        ph_conn_close(conn);
        return;
    }
    conn->life = FINISHING;
    conn->flow = FLOWING;
    uv_timer_start(&conn->later, on_later, timeout_ms, 0);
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
    if (conn->tcp)
        ph_tcp_limit_unsent(conn->tcp, bytes);
}

void ph_conn_keep_alive(ph_conn *conn, int idle_s) {
    if (conn->tcp)
        ph_tcp_keep_alive(conn->tcp, idle_s);
}

ph_addr ph_conn_peer(const ph_conn *conn) {
    return conn->peer;
}

ph_addr ph_conn_local(const ph_conn *conn) {
    return conn->tcp ? ph_tcp_local(conn->tcp) : (ph_addr){0};
}

static ph_conn *conn_new(uv_loop_t *loop, const ph_conn_callbacks *callbacks, void *context) {
    ph_conn *conn = ph_alloc(sizeof *conn);
    uv_timer_init(loop, &conn->later);
    conn->later.data = conn;
    ph_conn_hand_over(conn, callbacks, context);
    ph_conn_limit(conn, PH_CONN_MAX_KEPT_BYTES, PH_CONN_MAX_BACKLOG_BYTES);
    return conn;
}

static void attach(ph_conn *conn, ph_tcp *tcp) {
    conn->tcp = tcp;
    conn->peer = ph_tcp_peer(tcp);
    if (conn->unsent_limit_bytes)
        ph_tcp_limit_unsent(tcp, conn->unsent_limit_bytes);
    watch(conn);
}

ph_conn *ph_conn_adopt(ph_tcp *tcp, const ph_conn_callbacks *callbacks, void *context) {
    ph_conn *conn = conn_new(ph_tcp_loop(tcp), callbacks, context);
    attach(conn, tcp);
    return conn;
}

static void on_dialled(void *context, ph_tcp *tcp, int status) {
    ph_conn *conn = context;
    conn->dial = NULL;
    if (!tcp) {
        fail(conn, status);
        return;
    }
    attach(conn, tcp);
    if (conn->life == OWNED && conn->callbacks->connected)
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
        conn->dial = ph_dial_new(conn->later.loop, addrs, count, NULL, on_dialled, conn);
}

ph_conn *ph_conn_connect_name(uv_loop_t *loop, const char *host, uint16_t port, const ph_conn_callbacks *callbacks,
                              void *context) {
    ph_conn *conn = conn_new(loop, callbacks, context);
    conn->resolve = ph_resolve_new(loop, host, port, on_resolved, conn);
    return conn;
}
