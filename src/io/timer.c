#include "io/timer.h"

#include "base/util.h"

struct ph_timer {
    uv_timer_t handle;
    void (*fire)(void *context);
    void *context;
    bool firing;
};

static void on_due(uv_timer_t *handle) {
    ph_timer *timer = handle->data;
    timer->firing = true;
    timer->fire(timer->context);
    timer->firing = false;
}

ph_timer *ph_timer_new(uv_loop_t *loop, void (*fire)(void *context), void *context) {
    ph_timer *timer = ph_alloc(sizeof *timer);
    uv_timer_init(loop, &timer->handle);
    timer->handle.data = timer;
    timer->fire = fire;
    timer->context = context;
    return timer;
}

void ph_timer_after(ph_timer *timer, uint64_t delay_ms) {
    /* libuv 1.44 runs a timer that sets itself to 0 again without polling, for ever. */
    uv_timer_start(&timer->handle, on_due, timer->firing ? PH_MAX(delay_ms, 1) : delay_ms, 0);
}

void ph_timer_at(ph_timer *timer, uint64_t due_ms) {
    uint64_t now_ms = uv_now(timer->handle.loop);
    if (due_ms == PH_NEVER)
        uv_timer_stop(&timer->handle);
    else
        ph_timer_after(timer, due_ms > now_ms ? due_ms - now_ms : 0);
}

void ph_timer_every(ph_timer *timer, uint64_t period_ms) {
    uv_timer_start(&timer->handle, on_due, period_ms, period_ms);
}

bool ph_timer_is_set(const ph_timer *timer) {
    return uv_is_active((const uv_handle_t *)&timer->handle);
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

void ph_timer_close(ph_timer *timer) {
    if (timer)
        uv_close((uv_handle_t *)&timer->handle, on_closed);
}
