#include "os/socket.h"

#include "os/unix/descriptor.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/uio.h>
#include <unistd.h>

static int last_failure(void) {
    return errno == EINTR ? UV_EAGAIN : uv_translate_sys_error(errno);
}

static int give_up(int fd) {
    int cause = last_failure();
    close(fd);
    return cause;
}

int ph_socket_listen(ph_addr *addr, uv_os_sock_t *listener) {
    ph_addr local = *addr;
    int fd = ph_descriptor_open_socket(&local, SOCK_STREAM, true);
    if (fd < 0)
        return last_failure();
    ph_descriptor_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (local.any.sa_family == AF_INET6)
        ph_descriptor_set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind(fd, &local.any, ph_addr_len(&local)) || listen(fd, SOMAXCONN))
        return give_up(fd);
    local = ph_socket_local(fd);
    *addr = ph_addr_with_port(addr, ph_addr_port(&local));
    *listener = fd;
    return 0;
}

int ph_socket_accept(uv_os_sock_t listener, uv_os_sock_t *socket, ph_addr *peer) {
    ph_addr from = {0};
    if ((*socket = ph_descriptor_prepare(accept(listener, &from.any, &(socklen_t){sizeof from}))) < 0)
        return last_failure();
    *peer = ph_addr_from(&from.any);
    return 0;
}

int ph_socket_connect(const ph_addr *to, const ph_addr *from, uv_os_sock_t *connecting) {
    ph_addr target = *to;
    int fd = ph_descriptor_open_socket(&target, SOCK_STREAM, false);
    if (fd < 0)
        return last_failure();
#ifdef IP_BIND_ADDRESS_NO_PORT
    /* The port is then chosen at connect, which never takes the target's own, and so cannot connect to itself. */
    ph_descriptor_set_option(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
#endif
    if ((ph_addr_is_set(from) && ph_descriptor_bind(fd, from)) ||
        (connect(fd, &to->any, ph_addr_len(to)) && errno != EINPROGRESS))
        return give_up(fd);
    *connecting = fd;
    return 0;
}

int ph_socket_failure(uv_os_sock_t socket) {
    int cause = 0;
    getsockopt(socket, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    return uv_translate_sys_error(cause);
}

static ssize_t or_failure(ssize_t result) {
    return result < 0 ? last_failure() : result;
}

/* libuv lays out its buffers as an iovec. */
ssize_t ph_socket_read(uv_os_sock_t socket, const uv_buf_t *parts, size_t count) {
    return or_failure(readv(socket, (const struct iovec *)parts, (int)count));
}

ssize_t ph_socket_peek(uv_os_sock_t socket, uint8_t *byte) {
    return or_failure(recv(socket, byte, 1, MSG_PEEK));
}

ssize_t ph_socket_write(uv_os_sock_t socket, const uv_buf_t *parts, size_t count) {
    return or_failure(writev(socket, (const struct iovec *)parts, (int)count));
}

int ph_socket_end(uv_os_sock_t socket) {
    return (int)or_failure(shutdown(socket, SHUT_WR));
}

void ph_socket_close(uv_os_sock_t socket, bool reset) {
    if (reset)
        setsockopt(socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(socket);
}

ph_addr ph_socket_local(uv_os_sock_t socket) {
    ph_addr addr = {0};
    getsockname(socket, &addr.any, &(socklen_t){sizeof addr});
    return ph_addr_from(&addr.any);
}

ph_addr ph_socket_peer(uv_os_sock_t socket) {
    ph_addr addr = {0};
    getpeername(socket, &addr.any, &(socklen_t){sizeof addr});
    return ph_addr_from(&addr.any);
}

void ph_socket_no_delay(uv_os_sock_t socket) {
    ph_descriptor_set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
}

void ph_socket_limit_unsent(uv_os_sock_t socket, int bytes) {
    ph_descriptor_set_option(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, bytes);
}

void ph_socket_keep_alive(uv_os_sock_t socket, int idle_s) {
    ph_descriptor_set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
#ifdef TCP_KEEPIDLE
    ph_descriptor_set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, idle_s);
#else
    ph_descriptor_set_option(socket, IPPROTO_TCP, TCP_KEEPALIVE, idle_s);
#endif
}

bool ph_socket_await(uv_os_sock_t socket, int timeout_ms) {
    return poll(&(struct pollfd){socket, POLLIN, 0}, 1, timeout_ms) > 0;
}
