#include "server/service/port.h"

#include "io/listener.h"
#include "io/timer.h"
#include "server/address_counts.h"
#include "wire/record.h"

#include <sys/queue.h>

#define IDLE_CHECK_MS 5000
#define LINGER_MS 1000 /* for the last reply to leave */
/* Replies to requests that came together go out together, up to about this much. */
#define BATCH_BYTES (64 << 10)
/* For unfinished frames and unread replies of all callers together; whoever adds to it then is hung up on. */
#define MAX_HELD_BYTES (128 << 20)
#define KEEPALIVE_SECONDS 60

struct ph_caller {
    LIST_ENTRY(ph_caller) link;
    ph_port *port;
    ph_conn *conn; /* NULL once detached */
    ph_addr addr;
    void *data;
    uint64_t deadline_ms;
    size_t held_bytes;
    bool kept, mid_frame;
};

struct ph_port {
    uv_loop_t *loop;
    const ph_service_settings *settings;
    const ph_port_callbacks *callbacks;
    void *context;
    ph_listener *listener;
    ph_timer *idle_timer;
    LIST_HEAD(, ph_caller) callers;
    size_t caller_count, held_bytes;
    ph_address_counts by_address;
    ph_buf replies; /* to the caller that is being served */
    ph_caller *serving;
};

static void hold(ph_caller *caller, size_t bytes) {
    caller->port->held_bytes += bytes - caller->held_bytes;
    caller->held_bytes = bytes;
}

void ph_caller_hang_up(ph_caller *caller) {
    ph_port *port = caller->port;
    if (port->callbacks->gone)
        port->callbacks->gone(port->context, caller);
    if (caller->conn && ph_conn_backlog(caller->conn))
        ph_conn_finish(caller->conn, LINGER_MS);
    else
        ph_conn_close(caller->conn);
    hold(caller, 0);
    LIST_REMOVE(caller, link);
    port->caller_count--;
    ph_address_counts_add(&port->by_address, &caller->addr, -1);
    free(caller);
}

static bool send_replies(ph_caller *caller) {
    ph_buf *replies = &caller->port->replies;
    bool sent = !replies->len || ph_conn_write(caller->conn, ph_buf_bytes(replies));
    replies->len = 0;
    return sent;
}

/* Serves whole frames until they run out, the caller is detached, or it has replies to read first. */
static bool serve(ph_caller *caller, ph_bytes input, size_t *used) {
    ph_port *port = caller->port;
    ph_buf *replies = &port->replies;
    while (caller->conn && replies->len < BATCH_BYTES) {
        ph_bytes frame;
        ph_record_state state = ph_record_take(input, used, port->settings->max_frame_bytes, &frame);
        if (state != PH_RECORD_WHOLE)
            return state == PH_RECORD_PARTIAL;
        size_t begun = ph_record_begin(replies);
        bool welcome = port->callbacks->request(port->context, caller, frame, replies);
        if (caller->conn)
            ph_record_end(replies, begun);
        if (!welcome)
            return false;
    }
    return true;
}

static size_t on_input(void *context, ph_bytes input) {
    ph_caller *caller = context;
    ph_port *port = caller->port;
    size_t used = 0;
    port->serving = caller;
    bool welcome = serve(caller, input, &used);
    port->serving = NULL;
    if (!caller->conn)
        return used;
    bool more = port->replies.len >= BATCH_BYTES;
    welcome &= send_replies(caller);
    size_t backlog = ph_conn_backlog(caller->conn);
    hold(caller, input.len - used + backlog);
    if (!welcome || (caller->held_bytes && port->held_bytes > MAX_HELD_BYTES)) {
        ph_caller_hang_up(caller);
        return used;
    }
    if (used || !caller->mid_frame) {
        caller->mid_frame = used < input.len;
        caller->deadline_ms = uv_now(port->loop) + (caller->held_bytes ? PH_PORT_FRAME_MS : PH_PORT_IDLE_MS);
    }
    if (backlog)
        ph_conn_pause(caller->conn);
    else if (more)
        ph_conn_resume(caller->conn); /* after the other callers have had a turn */
    return used;
}

static void on_drained(void *context) {
    ph_caller *caller = context;
    if (!caller->mid_frame) {
        hold(caller, 0);
        caller->deadline_ms = uv_now(caller->port->loop) + PH_PORT_IDLE_MS;
    }
    ph_conn_resume(caller->conn);
}

static void on_failed(void *context, int status PH_UNUSED) {
    ph_caller_hang_up(context);
}

static bool has_room_for(const ph_port *port, const ph_addr *addr) {
    uint64_t each = port->settings->per_ip_quota * PH_PORT_CONNECTIONS_PER_QUOTA;
    return port->caller_count < port->settings->max_connections &&
           (!each || ph_addr_is_loopback(addr) || ph_address_counts_get(&port->by_address, addr) < each);
}

static void on_accepted(void *context, ph_tcp *tcp, const ph_addr *peer) {
    static const ph_conn_callbacks callbacks = {.input = on_input, .drained = on_drained, .failed = on_failed};
    ph_port *port = context;
    if (!has_room_for(port, peer)) {
        ph_tcp_close(tcp);
        return;
    }
    ph_caller *caller = ph_alloc(sizeof *caller);
    *caller = (ph_caller){.port = port, .addr = *peer, .deadline_ms = uv_now(port->loop) + PH_PORT_FRAME_MS};
    caller->conn = ph_conn_adopt(tcp, &callbacks, caller);
    /* What is kept may be a whole frame and the start of the next read. */
    ph_conn_limit(caller->conn, port->settings->max_frame_bytes + PH_CONN_MAX_KEPT_BYTES, PH_FRAME_MAX_BYTES);
    LIST_INSERT_HEAD(&port->callers, caller, link);
    port->caller_count++;
    ph_address_counts_add(&port->by_address, peer, 1);
}

static void close_idle(void *context) {
    ph_port *port = context;
    for (ph_caller *caller = LIST_FIRST(&port->callers), *next; caller; caller = next) {
        next = LIST_NEXT(caller, link);
        if (caller->conn && (!caller->kept || caller->held_bytes) && uv_now(port->loop) >= caller->deadline_ms)
            ph_caller_hang_up(caller);
    }
}

int ph_port_open(uv_loop_t *loop, const ph_service_settings *settings, const ph_port_callbacks *callbacks,
                 void *context, ph_port **port, ph_error *error) {
    ph_port *made = ph_alloc(sizeof *made);
    *made = (ph_port){.loop = loop,
                      .settings = settings,
                      .callbacks = callbacks,
                      .context = context,
                      .by_address = ph_address_counts_make(),
                      .idle_timer = ph_timer_new(loop, close_idle, made)};
    ph_timer_every(made->idle_timer, IDLE_CHECK_MS);
    int status = ph_listener_open(loop, &settings->bind_addr, on_accepted, made, &made->listener, error);
    if (status)
        ph_port_close(made);
    *port = status ? NULL : made;
    return status;
}

void ph_port_close(ph_port *port) {
    if (!port)
        return;
    ph_listener_close(port->listener);
    ph_timer_close(port->idle_timer);
    for (ph_caller *caller = LIST_FIRST(&port->callers), *next; caller; caller = next) {
        next = LIST_NEXT(caller, link);
        ph_caller_hang_up(caller);
    }
    ph_address_counts_free(&port->by_address);
    ph_buf_free(&port->replies);
    free(port);
}

ph_addr ph_port_addr(const ph_port *port) {
    return ph_listener_addr(port->listener);
}

size_t ph_port_callers(const ph_port *port) {
    return port->caller_count;
}

const ph_addr *ph_caller_addr(const ph_caller *caller) {
    return &caller->addr;
}

ph_addr ph_caller_local_addr(const ph_caller *caller) {
    return ph_conn_local(caller->conn);
}

void **ph_caller_data(ph_caller *caller) {
    return &caller->data;
}

void ph_caller_keep(ph_caller *caller) {
    /* The kernel's probes hold its NAT open, and find out when it is gone. */
    ph_conn_keep_alive(caller->conn, KEEPALIVE_SECONDS);
    caller->kept = true;
}

void ph_caller_send(ph_caller *caller, ph_bytes frame) {
    if (ph_conn_backlog(caller->conn) > BATCH_BYTES)
        return;
    ph_buf record = {0};
    ph_buf_put_sized(&record, PH_RECORD_PREFIX_BYTES, frame);
    ph_conn_write(caller->conn, ph_buf_bytes(&record));
    ph_buf_free(&record);
}

ph_conn *ph_caller_detach(ph_caller *caller) {
    if (caller == caller->port->serving) {
        caller->port->replies.len -= PH_RECORD_PREFIX_BYTES; /* of the reply that it will not get */
        send_replies(caller);
    }
    ph_conn *conn = caller->conn;
    caller->conn = NULL;
    hold(caller, 0);
    return conn;
}
