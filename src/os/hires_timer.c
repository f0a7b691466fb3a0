#include "os/hires_timer.h"

#include "base/util.h"
#include "os/poll.h"

#include <sys/timerfd.h>
#include <unistd.h>

struct ph_alarm {
    uv_poll_t poll;
    uv_idle_t soon;
    int fd, open_handles;
    uint64_t armed_ns;
    void (*ring)(void *context);
    void *context;
};

static void on_soon(uv_idle_t *idle) {
    ph_alarm *alarm = idle->data;
    uv_idle_stop(idle);
    alarm->ring(alarm->context);
}

void ph_alarm_soon(ph_alarm *alarm) {
    uv_idle_start(&alarm->soon, on_soon);
}

static void on_expired(uv_poll_t *poll, int status PH_UNUSED, int events PH_UNUSED) {
    ph_alarm *alarm = poll->data;
    uint64_t times;
    if (read(alarm->fd, &times, sizeof times) < 0)
        return;
    alarm->armed_ns = UINT64_MAX;
    ph_alarm_soon(alarm);
}

ph_alarm *ph_alarm_new(uv_loop_t *loop, void (*ring)(void *context), void *context) {
    int fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (fd < 0)
        return NULL;
    ph_alarm *alarm = ph_alloc(sizeof *alarm);
    *alarm = (ph_alarm){.fd = fd, .open_handles = 2, .armed_ns = UINT64_MAX, .ring = ring, .context = context};
    ph_poll_init(loop, &alarm->poll, fd, alarm);
    uv_idle_init(loop, &alarm->soon);
    alarm->soon.data = alarm;
    uv_poll_start(&alarm->poll, UV_READABLE, on_expired);
    return alarm;
}

/* An earlier time is left standing: ringing once for nothing costs less than a system call per packet. */
void ph_alarm_by(ph_alarm *alarm, uint64_t due_ns) {
    enum { NS_PER_S = 1000000000 };
    if (due_ns >= alarm->armed_ns)
        return;
    alarm->armed_ns = due_ns;
    struct itimerspec when = {.it_value = {(time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S)}};
    timerfd_settime(alarm->fd, TFD_TIMER_ABSTIME, &when, NULL);
}

static void on_closed(uv_handle_t *handle) {
    ph_alarm *alarm = handle->data;
    if (--alarm->open_handles == 0)
        free(alarm);
}

void ph_alarm_close(ph_alarm *alarm) {
    uv_close((uv_handle_t *)&alarm->poll, on_closed);
    uv_close((uv_handle_t *)&alarm->soon, on_closed);
    close(alarm->fd);
}
