#include "io/tcp.h"

#include "os/peer_user.h"
#include "os/poll.h"
#include "os/socket.h"

struct ph_tcp {
    uv_poll_t poll; /* set up by the first watch, which a socket that is refused or passed on never needs */
    uv_loop_t *loop;
    uv_os_sock_t socket;
    int events;
    int failure; /* the system tells it only once, and after that reports an orderly end */
    ph_tcp_ready_fn *ready;
    void *context;
};

ph_tcp *ph_tcp_adopt(uv_loop_t *loop, uv_os_sock_t socket) {
    ph_tcp *tcp = ph_alloc(sizeof *tcp);
    *tcp = (ph_tcp){.loop = loop, .socket = socket};
    ph_socket_no_delay(socket);
    return tcp;
}

int ph_tcp_connect(uv_loop_t *loop, const ph_addr *to, const ph_addr *from, ph_tcp **tcp) {
    uv_os_sock_t socket;
    int status = ph_socket_connect(to, from, &socket);
    *tcp = status ? NULL : ph_tcp_adopt(loop, socket);
    return status;
}

int ph_tcp_connect_result(ph_tcp *tcp) {
    tcp->failure = ph_socket_failure(tcp->socket);
    return tcp->failure == UV_ECONNRESET || tcp->failure == UV_EPIPE ? 0 : tcp->failure;
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

uv_os_sock_t ph_tcp_release(ph_tcp *tcp) {
    uv_os_sock_t socket = tcp->socket;
    if (tcp->poll.data)
        uv_close((uv_handle_t *)&tcp->poll, on_closed);
    else
        free(tcp);
    return socket;
}

void ph_tcp_close(ph_tcp *tcp) {
    if (tcp)
        ph_socket_close(ph_tcp_release(tcp), false);
}

void ph_tcp_reset(ph_tcp *tcp) {
    if (tcp)
        ph_socket_close(ph_tcp_release(tcp), true);
}

static void on_poll(uv_poll_t *poll, int status, int events) {
    ph_tcp *tcp = poll->data;
    if (status < 0) { /* libuv has stopped watching, but there may be more to read than the owner takes at once */
        uv_poll_start(poll, tcp->events, on_poll);
        events = tcp->events | PH_TCP_FAILED;
    }
    tcp->ready(tcp->context, events);
}

void ph_tcp_watch(ph_tcp *tcp, int events, ph_tcp_ready_fn *ready, void *context) {
    tcp->ready = ready;
    tcp->context = context;
    if (events == tcp->events)
        return;
    if (!tcp->poll.data)
        ph_poll_init(tcp->loop, &tcp->poll, tcp->socket, tcp);
    uv_poll_start(&tcp->poll, tcp->events = events, on_poll);
}

ssize_t ph_tcp_read(ph_tcp *tcp, const uv_buf_t *parts, size_t count) {
    ssize_t got = ph_socket_read(tcp->socket, parts, count);
    return got ? got : tcp->failure;
}

ssize_t ph_tcp_peek(ph_tcp *tcp, uint8_t *byte) {
    return ph_socket_peek(tcp->socket, byte);
}

ssize_t ph_tcp_write(ph_tcp *tcp, const uv_buf_t *parts, size_t count) {
    return ph_socket_write(tcp->socket, parts, count);
}

int ph_tcp_end(ph_tcp *tcp) {
    return ph_socket_end(tcp->socket);
}

uv_loop_t *ph_tcp_loop(const ph_tcp *tcp) {
    return tcp->loop;
}

ph_addr ph_tcp_local(const ph_tcp *tcp) {
    return ph_socket_local(tcp->socket);
}

ph_addr ph_tcp_peer(const ph_tcp *tcp) {
    return ph_socket_peer(tcp->socket);
}

bool ph_tcp_peer_is_ours(const ph_tcp *tcp) {
    ph_addr local = ph_tcp_local(tcp), peer = ph_tcp_peer(tcp);
    return ph_addr_is_set(&peer) && ph_peer_user_is_ours(&local, &peer);
}

void ph_tcp_limit_unsent(ph_tcp *tcp, int bytes) {
    ph_socket_limit_unsent(tcp->socket, bytes);
}

void ph_tcp_keep_alive(ph_tcp *tcp, int idle_s) {
    ph_socket_keep_alive(tcp->socket, idle_s);
}
