/* A TCP socket with NODELAY, which says when it is ready and holds no buffer. io/conn.h adds buffers to it. Failures
 * are libuv's codes, with UV_EAGAIN for "not now". */
#pragma once

#include "base/addr.h"

#include <uv.h>

typedef struct ph_tcp ph_tcp;

enum {
    PH_TCP_READABLE = UV_READABLE,
    PH_TCP_WRITABLE = UV_WRITABLE,
    PH_TCP_FAILED = 1 << 8, /* comes with all that is watched for; reading still gives what had arrived */
};

/* May close the socket. */
typedef void ph_tcp_ready_fn(void *context, int events);

/* Takes a socket from os/socket.h. */
ph_tcp *ph_tcp_adopt(uv_loop_t *loop, uv_os_sock_t socket);
/* Begins to connect, from `from` unless that is no address. Once it is writable, ask ph_tcp_connect_result. */
int ph_tcp_connect(uv_loop_t *loop, const ph_addr *to, const ph_addr *from, ph_tcp **tcp);
/* 0 if the connection was made, even if it has been reset since. */
int ph_tcp_connect_result(ph_tcp *tcp);

/* Each of these three ends it, and no callback follows. NULL is fine for the first two. */
void ph_tcp_close(ph_tcp *tcp);
/* The other side gets an error, and not an orderly end. */
void ph_tcp_reset(ph_tcp *tcp);
/* Gives the socket to a library. */
uv_os_sock_t ph_tcp_release(ph_tcp *tcp);

/* Calls `ready` for as long as one of `events` holds. Replaces what was set before, at no cost if that is the same. */
void ph_tcp_watch(ph_tcp *tcp, int events, ph_tcp_ready_fn *ready, void *context);

/* Each returns the number of bytes; the first two 0 at the end of input. */
ssize_t ph_tcp_read(ph_tcp *tcp, const uv_buf_t *parts, size_t count);
ssize_t ph_tcp_peek(ph_tcp *tcp, uint8_t *byte);
ssize_t ph_tcp_write(ph_tcp *tcp, const uv_buf_t *parts, size_t count);
/* Half-closes. */
int ph_tcp_end(ph_tcp *tcp);

uv_loop_t *ph_tcp_loop(const ph_tcp *tcp);
ph_addr ph_tcp_local(const ph_tcp *tcp);
ph_addr ph_tcp_peer(const ph_tcp *tcp);
/* Whether the other end is a program of this very user's on this machine. */
bool ph_tcp_peer_is_ours(const ph_tcp *tcp);
/* Keeps the kernel from holding more than this unsent. */
void ph_tcp_limit_unsent(ph_tcp *tcp, int bytes);
/* Has the kernel probe the other side after that much silence. */
void ph_tcp_keep_alive(ph_tcp *tcp, int idle_s);
