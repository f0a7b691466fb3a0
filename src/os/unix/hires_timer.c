#include "os/hires_timer.h"

#include "base/util.h"
#include "os/poll.h"
#include "os/unix/timer_descriptor.h"

#include <unistd.h>

struct ph_hires_timer {
    uv_poll_t poll;
    uv_idle_t soon;
    int fd, open_handles;
    uint64_t armed_ns;
    void (*ring)(void *context);
    void *context;
};

static void on_soon(uv_idle_t *idle) {
    ph_hires_timer *timer = idle->data;
    uv_idle_stop(idle);
    timer->ring(timer->context);
}

void ph_hires_timer_soon(ph_hires_timer *timer) {
    uv_idle_start(&timer->soon, on_soon);
}

static void on_expired(uv_poll_t *poll, int status PH_UNUSED, int events PH_UNUSED) {
    ph_hires_timer *timer = poll->data;
    if (!ph_timer_descriptor_take(timer->fd))
        return;
    timer->armed_ns = UINT64_MAX;
    ph_hires_timer_soon(timer);
}

ph_hires_timer *ph_hires_timer_new(uv_loop_t *loop, void (*ring)(void *context), void *context) {
    int fd = ph_timer_descriptor_open();
    if (fd < 0)
        return NULL;
    ph_hires_timer *timer = ph_alloc(sizeof *timer);
    *timer = (ph_hires_timer){.fd = fd, .open_handles = 2, .armed_ns = UINT64_MAX, .ring = ring, .context = context};
    ph_poll_init(loop, &timer->poll, fd, timer);
    uv_idle_init(loop, &timer->soon);
    timer->soon.data = timer;
    uv_poll_start(&timer->poll, UV_READABLE, on_expired);
    return timer;
}

/* An earlier time is left standing: ringing once for nothing costs less than a system call per packet. */
void ph_hires_timer_by(ph_hires_timer *timer, uint64_t due_ns) {
    if (due_ns >= timer->armed_ns)
        return;
    timer->armed_ns = due_ns;
    ph_timer_descriptor_set(timer->fd, due_ns);
}

static void on_closed(uv_handle_t *handle) {
    ph_hires_timer *timer = handle->data;
    if (--timer->open_handles == 0)
        free(timer);
}

void ph_hires_timer_close(ph_hires_timer *timer) {
    uv_close((uv_handle_t *)&timer->poll, on_closed);
    uv_close((uv_handle_t *)&timer->soon, on_closed);
    close(timer->fd);
}
