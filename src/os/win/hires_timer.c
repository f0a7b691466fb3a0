#include "os/hires_timer.h"

#include "os/win/system.h"

/* From mmsystem.h, which needs the words that prelude.h takes away. */
UINT WINAPI timeBeginPeriod(UINT ms);
UINT WINAPI timeEndPeriod(UINT ms);

#ifndef CREATE_WAITABLE_TIMER_HIGH_RESOLUTION
#define CREATE_WAITABLE_TIMER_HIGH_RESOLUTION 2
#endif

struct ph_hires_timer {
    uv_async_t expired;
    uv_idle_t soon;
    HANDLE timer, wait;
    int open_handles;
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

static void on_expired(uv_async_t *expired) {
    ph_hires_timer *hires_timer = expired->data;
    hires_timer->armed_ns = UINT64_MAX;
    ph_hires_timer_soon(hires_timer);
}

static void CALLBACK wake_loop(void *context, BOOLEAN timed_out PH_UNUSED) {
    uv_async_send(context);
}

ph_hires_timer *ph_hires_timer_new(uv_loop_t *loop, void (*ring)(void *context), void *context) {
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    if (!timer)
        return NULL;
    ph_hires_timer *hires_timer = ph_alloc(sizeof *hires_timer);
    *hires_timer =
        (ph_hires_timer){.timer = timer, .open_handles = 2, .armed_ns = UINT64_MAX, .ring = ring, .context = context};
    if (!RegisterWaitForSingleObject(&hires_timer->wait, timer, wake_loop, &hires_timer->expired, INFINITE,
                                     WT_EXECUTEINWAITTHREAD)) {
        CloseHandle(timer);
        free(hires_timer);
        return NULL;
    }
    uv_async_init(loop, &hires_timer->expired, on_expired);
    uv_idle_init(loop, &hires_timer->soon);
    hires_timer->expired.data = hires_timer->soon.data = hires_timer;
    timeBeginPeriod(1); /* the loop's own timers would otherwise tick every 16 ms */
    return hires_timer;
}

/* An earlier time is left standing: ringing once for nothing costs less than a system call per packet. */
void ph_hires_timer_by(ph_hires_timer *hires_timer, uint64_t due_ns) {
    enum { NS_PER_TICK = 100 };
    if (due_ns >= hires_timer->armed_ns)
        return;
    hires_timer->armed_ns = due_ns;
    uint64_t now_ns = uv_hrtime(), ticks = due_ns > now_ns ? (due_ns - now_ns) / NS_PER_TICK : 0;
    LARGE_INTEGER from_now = {.QuadPart = -(int64_t)PH_MAX(ticks, 1)};
    SetWaitableTimer(hires_timer->timer, &from_now, 0, NULL, NULL, FALSE);
}

static void on_closed(uv_handle_t *handle) {
    ph_hires_timer *hires_timer = handle->data;
    if (--hires_timer->open_handles == 0)
        free(hires_timer);
}

void ph_hires_timer_close(ph_hires_timer *hires_timer) {
    UnregisterWaitEx(hires_timer->wait, INVALID_HANDLE_VALUE); /* waits for a wake_loop that is under way */
    CloseHandle(hires_timer->timer);
    timeEndPeriod(1);
    uv_close((uv_handle_t *)&hires_timer->expired, on_closed);
    uv_close((uv_handle_t *)&hires_timer->soon, on_closed);
}
