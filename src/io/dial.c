#include "io/dial.h"

#include "io/timer.h"

#define HEAD_START_MS 200

struct ph_dial {
    uv_loop_t *loop;
    ph_dial_done_fn *done;
    void *context;
    ph_timer *timer;
    ph_addr addrs[PH_DIAL_MAX_ADDRS], source;
    uv_tcp_t *attempts[PH_DIAL_MAX_ADDRS];
    size_t count, started, pending;
    int status;
};

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

void ph_dial_close(ph_dial *dial) {
    if (!dial)
        return;
    for (size_t i = 0; i < dial->started; i++)
        if (dial->attempts[i])
            uv_close((uv_handle_t *)dial->attempts[i], free_handle);
    ph_timer_close(dial->timer);
    free(dial);
}

static void conclude(ph_dial *dial, uv_tcp_t *tcp, int status) {
    ph_dial_done_fn *done = dial->done;
    void *context = dial->context;
    ph_dial_close(dial);
    done(context, tcp, status);
}

static void discard(ph_dial *dial, uv_tcp_t *tcp, int status) {
    /* A refusal says more than the other family's want of a route. */
    if (dial->status != UV_ECONNREFUSED)
        dial->status = status;
    uv_close((uv_handle_t *)tcp, free_handle);
}

static void advance(void *context);

static void on_connected(uv_connect_t *request, int status) {
    uv_tcp_t *tcp = (uv_tcp_t *)request->handle;
    free(request);
    if (uv_is_closing((uv_handle_t *)tcp))
        return;
    ph_dial *dial = tcp->data;
    for (size_t i = 0; i < dial->started; i++)
        if (dial->attempts[i] == tcp)
            dial->attempts[i] = NULL;
    dial->pending--;
    if (status == 0) {
        conclude(dial, tcp, 0);
        return;
    }
    discard(dial, tcp, status);
    advance(dial);
}

/* False if every address that was left failed at once. */
static bool start_next(ph_dial *dial) {
    while (dial->started < dial->count) {
        size_t index = dial->started++;
        uv_tcp_t *tcp = ph_alloc(sizeof *tcp);
        uv_connect_t *request = ph_alloc(sizeof *request);
        uv_tcp_init(dial->loop, tcp);
        tcp->data = dial;
        if (dial->source.any.sa_family == dial->addrs[index].any.sa_family)
            uv_tcp_bind(tcp, &dial->source.any, 0);
        int status = uv_tcp_connect(request, tcp, &dial->addrs[index].any, on_connected);
        if (status == 0) {
            dial->attempts[index] = tcp;
            dial->pending++;
            if (dial->started < dial->count)
                ph_timer_after(dial->timer, HEAD_START_MS);
            return true;
        }
        free(request);
        discard(dial, tcp, status);
    }
    return false;
}

static void advance(void *context) {
    ph_dial *dial = context;
    if (!start_next(dial) && dial->pending == 0)
        conclude(dial, NULL, dial->status);
}

ph_dial *ph_dial_new(uv_loop_t *loop, const ph_addr *addrs, size_t count, const ph_addr *source, ph_dial_done_fn *done,
                     void *context) {
    ph_dial *dial = ph_alloc(sizeof *dial);
    *dial = (ph_dial){.loop = loop, .done = done, .context = context, .status = UV_EADDRNOTAVAIL};
    dial->timer = ph_timer_new(loop, advance, dial);
    for (; dial->count < PH_MIN(count, PH_DIAL_MAX_ADDRS); dial->count++)
        dial->addrs[dial->count] = addrs[dial->count];
    if (source)
        dial->source = *source;
    if (!start_next(dial))
        ph_timer_after(dial->timer, 0);
    return dial;
}
