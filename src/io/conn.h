/* A TCP connection that buffers what cannot be written or used yet. It holds no buffer while it is idle. */
#pragma once

#include "io/tcp.h"

typedef struct ph_conn ph_conn;

/* Any of these may close the connection. None is called from within a ph_conn_* function. Only `input` and `failed`
 * are required. */
typedef struct {
    void (*connected)(void *context);
    /* Returns how many bytes it used. The rest is kept, and offered again with what comes next, or after a resume. */
    size_t (*input)(void *context, ph_bytes bytes);
    /* The other side will send no more; writing still works. Without this callback, that is `failed` with UV_EOF. */
    void (*ended)(void *context);
    /* Bytes had to wait, and now all are with the kernel. Also called when ph_conn_end has been carried out. */
    void (*drained)(void *context);
    /* Nothing works any more, and the owner must close it. `status` is libuv's; UV_ENOBUFS is too much kept input. */
    void (*failed)(void *context, int status);
} ph_conn_callbacks;

/* Limits until ph_conn_limit sets others. */
#define PH_CONN_MAX_KEPT_BYTES (256 << 10)
#define PH_CONN_MAX_BACKLOG_BYTES (4 << 20)

/* `callbacks` must outlive the connection. Writes made before it is connected wait. */
/* Takes a socket from a listener. */
ph_conn *ph_conn_adopt(ph_tcp *tcp, const ph_conn_callbacks *callbacks, void *context);
/* Races the addresses, as io/dial.h says. `source` may be NULL. The owner sets its own time-out. */
ph_conn *ph_conn_connect(uv_loop_t *loop, const ph_addr *addrs, size_t count, const ph_addr *source,
                         const ph_conn_callbacks *callbacks, void *context);
/* The same for a name or a numeric address. A name that does not resolve fails with a UV_EAI_* status. */
ph_conn *ph_conn_connect_name(uv_loop_t *loop, const char *host, uint16_t port, const ph_conn_callbacks *callbacks,
                              void *context);

/* Each of these three ends the owner's use of it: no callback follows. NULL is fine. */
/* Drops the backlog. What the kernel has is still sent. */
void ph_conn_close(ph_conn *conn);
/* The other side sees a reset. */
void ph_conn_reset(ph_conn *conn);
/* Sends the backlog and waits for the other side's end, discarding input; keeps the loop alive for at most that long.
 */
void ph_conn_finish(ph_conn *conn, uint64_t timeout_ms);

/* Gives it a new owner. From within `input`, the unused bytes go to the new owner after its next ph_conn_resume. */
void ph_conn_hand_over(ph_conn *conn, const ph_conn_callbacks *callbacks, void *context);
void ph_conn_limit(ph_conn *conn, size_t max_kept_bytes, size_t max_backlog_bytes);
/* Keeps the kernel from holding more than this unsent, so that a slow reader shows in the backlog and not as lag. */
void ph_conn_limit_unsent(ph_conn *conn, int bytes);
/* As in io/tcp.h, once it is connected. */
void ph_conn_keep_alive(ph_conn *conn, int idle_s);

/* Writes what it can at once and copies the rest. False, with nothing written, if that could take the backlog past its
 * limit. After a failure or ph_conn_end the bytes are discarded. */
bool ph_conn_write(ph_conn *conn, ph_bytes bytes);
/* Bytes that the kernel has not taken yet. */
size_t ph_conn_backlog(const ph_conn *conn);
/* Half-closes, after the backlog. */
void ph_conn_end(ph_conn *conn);

/* No `input` or `ended` while paused. Resuming offers kept input again, from the loop. */
void ph_conn_pause(ph_conn *conn);
void ph_conn_resume(ph_conn *conn);

/* No address until it is connected. */
ph_addr ph_conn_peer(const ph_conn *conn);
ph_addr ph_conn_local(const ph_conn *conn);
