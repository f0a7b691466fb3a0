#include "io/listener.h"

#include "base/log.h"
#include "io/timer.h"
#include "os/poll.h"
#include "os/socket.h"

/* A flood of newcomers must leave the loop time for everyone else. */
#define ACCEPTS_PER_TURN 32
#define REST_MS 100

struct ph_listener {
    uv_poll_t poll;
    ph_timer *rest;
    ph_listener_fn *accepted;
    void *context;
    ph_addr addr;
    uv_os_sock_t socket;
    bool paused;
};

static void on_readable(uv_poll_t *poll, int status, int events PH_UNUSED) {
    ph_listener *listener = poll->data;
    for (int i = 0; i < ACCEPTS_PER_TURN && !listener->paused; i++) {
        ph_addr peer;
        uv_os_sock_t socket;
        status = ph_socket_accept(listener->socket, &socket, &peer);
        if (!status) {
            listener->accepted(listener->context, ph_tcp_adopt(poll->loop, socket), &peer);
        } else if (status == UV_EAGAIN) {
            return;
        } else if (status != UV_ECONNABORTED && status != UV_ECONNRESET) {
            ph_log("cannot accept on port %u: %s", ph_addr_port(&listener->addr), uv_strerror(status));
            uv_poll_stop(poll);
            ph_timer_after(listener->rest, REST_MS);
            return;
        }
    }
}

static void watch(void *context) {
    ph_listener *listener = context;
    if (listener->paused)
        uv_poll_stop(&listener->poll);
    else
        uv_poll_start(&listener->poll, UV_READABLE, on_readable);
}

void ph_listener_pause(ph_listener *listener, bool paused) {
    listener->paused = paused;
    watch(listener);
}

static int explain(ph_error *error, const ph_addr *addr, int cause) {
    char text[PH_ADDR_TEXT_BYTES];
    ph_addr_text(text, addr);
    /* Windows says "access denied" of a port that is another's alone, or that the system has reserved. */
    if (cause == UV_EADDRINUSE || (cause == UV_EACCES && ph_addr_port(addr) > 1023))
        return ph_fail(error, PH_ERR_PORT_IN_USE,
                       "TCP %s is taken. Close the program that has it, or pick another port.", text);
    if (cause == UV_EACCES)
        return ph_fail(error, PH_ERR_REFUSED, "Only root may listen on %s. Pick a port above 1023.", text);
    if (cause == UV_EADDRNOTAVAIL || cause == UV_EAFNOSUPPORT)
        return ph_fail(error, PH_ERR_REFUSED, "%s is not an address of this machine. 0.0.0.0 stands for all of them.",
                       text);
    return ph_fail(error, PH_ERR_IO, "Cannot listen on %s: %s.", text, uv_strerror(cause));
}

int ph_listener_open(uv_loop_t *loop, const ph_addr *addr, ph_listener_fn *accepted, void *context,
                     ph_listener **listener, ph_error *error) {
    *listener = NULL;
    ph_addr bound = *addr;
    uv_os_sock_t socket;
    int cause = ph_socket_listen(&bound, &socket);
    if (cause)
        return explain(error, addr, cause);
    ph_listener *made = *listener = ph_alloc(sizeof *made);
    *made = (ph_listener){.rest = ph_timer_new(loop, watch, made),
                          .accepted = accepted,
                          .context = context,
                          .addr = bound,
                          .socket = socket};
    ph_poll_init(loop, &made->poll, socket, made);
    watch(made);
    return 0;
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

void ph_listener_close(ph_listener *listener) {
    if (!listener)
        return;
    listener->paused = true;
    ph_timer_close(listener->rest);
    uv_close((uv_handle_t *)&listener->poll, on_closed);
    ph_socket_close(listener->socket, false);
}

ph_addr ph_listener_addr(const ph_listener *listener) {
    return listener->addr;
}
