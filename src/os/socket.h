/* The system's TCP calls, for io/tcp.h to build on. Sockets never block, and children do not inherit them. Failures
 * are libuv's codes, with UV_EAGAIN for "not now". */
#pragma once

#include "base/addr.h"

#include <uv.h>

/* Either wildcard address means both families. Fills in the port. The port can be had again at once after a close, but
 * never while another socket listens on it. */
int ph_socket_listen(ph_addr *addr, uv_os_sock_t *listener);
int ph_socket_accept(uv_os_sock_t listener, uv_os_sock_t *socket, ph_addr *peer);
/* Begins to connect, from `from` unless that is no address. The socket turns writable or fails when that is decided. */
int ph_socket_connect(const ph_addr *to, const ph_addr *from, uv_os_sock_t *connecting);
/* Takes the failure that is pending, or 0. */
int ph_socket_failure(uv_os_sock_t socket);

/* Each returns the number of bytes; the first two 0 at the end of input. */
ssize_t ph_socket_read(uv_os_sock_t socket, const uv_buf_t *parts, size_t count);
ssize_t ph_socket_peek(uv_os_sock_t socket, uint8_t *byte);
ssize_t ph_socket_write(uv_os_sock_t socket, const uv_buf_t *parts, size_t count);
/* Half-closes. */
int ph_socket_end(uv_os_sock_t socket);
/* With `reset`, the other side gets an error and not an orderly end. */
void ph_socket_close(uv_os_sock_t socket, bool reset);

/* No address where there is none. */
ph_addr ph_socket_local(uv_os_sock_t socket);
ph_addr ph_socket_peer(uv_os_sock_t socket);

/* These do nothing where the system lacks the option. */
void ph_socket_no_delay(uv_os_sock_t socket);
void ph_socket_limit_unsent(uv_os_sock_t socket, int bytes);
void ph_socket_keep_alive(uv_os_sock_t socket, int idle_s);

/* Blocks until a library's socket, of any kind, is readable. False if the time ran out. */
bool ph_socket_await(uv_os_sock_t socket, int timeout_ms);
