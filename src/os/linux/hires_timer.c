#include "os/hires_timer.h"

#include "base/util.h"
#include "os/poll.h"

#include <sys/timerfd.h>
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
    ph_hires_timer *hires_timer = idle->data;
    uv_idle_stop(idle);
    hires_timer->ring(hires_timer->context);
}

void ph_hires_timer_soon(ph_hires_timer *hires_timer) {
    uv_idle_start(&hires_timer->soon, on_soon);
}

static void on_expired(uv_poll_t *poll, int status PH_UNUSED, int events PH_UNUSED) {
    ph_hires_timer *hires_timer = poll->data;
    uint64_t times;
    if (read(hires_timer->fd, &times, sizeof times) < 0)
        return;
    hires_timer->armed_ns = UINT64_MAX;
    ph_hires_timer_soon(hires_timer);
}

ph_hires_timer *ph_hires_timer_new(uv_loop_t *loop, void (*ring)(void *context), void *context) {
    int fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (fd < 0)
        return NULL;
    ph_hires_timer *hires_timer = ph_alloc(sizeof *hires_timer);
    *hires_timer =
        (ph_hires_timer){.fd = fd, .open_handles = 2, .armed_ns = UINT64_MAX, .ring = ring, .context = context};
    ph_poll_init(loop, &hires_timer->poll, fd, hires_timer);
    uv_idle_init(loop, &hires_timer->soon);
    hires_timer->soon.data = hires_timer;
    uv_poll_start(&hires_timer->poll, UV_READABLE, on_expired);
    return hires_timer;
}

/* An earlier time is left standing: ringing once for nothing costs less than a system call per packet. */
void ph_hires_timer_by(ph_hires_timer *hires_timer, uint64_t due_ns) {
    enum { NS_PER_S = 1000000000 };
    if (due_ns >= hires_timer->armed_ns)
        return;
    hires_timer->armed_ns = due_ns;
    struct itimerspec when = {.it_value = {(time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S)}};
    timerfd_settime(hires_timer->fd, TFD_TIMER_ABSTIME, &when, NULL);
}

static void on_closed(uv_handle_t *handle) {
    ph_hires_timer *hires_timer = handle->data;
    if (--hires_timer->open_handles == 0)
        free(hires_timer);
}

void ph_hires_timer_close(ph_hires_timer *hires_timer) {
    uv_close((uv_handle_t *)&hires_timer->poll, on_closed);
    uv_close((uv_handle_t *)&hires_timer->soon, on_closed);
    close(hires_timer->fd);
}
