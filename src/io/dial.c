#include "io/dial.h"

#include "io/timer.h"

#define HEAD_START_MS 200 /* within what RFC 8305 advises */

typedef struct {
    ph_dial *dial;
    ph_addr to;
    ph_tcp *tcp;
} attempt;

struct ph_dial {
    uv_loop_t *loop;
    ph_dial_done_fn *done;
    void *context;
    ph_timer *timer;
    ph_addr source;
    attempt attempts[PH_DIAL_MAX_ADDRS];
    size_t count, started, pending;
    int status;
};

void ph_dial_close(ph_dial *dial) {
    if (!dial)
        return;
    for (size_t i = 0; i < dial->started; i++)
        ph_tcp_close(dial->attempts[i].tcp);
    ph_timer_close(dial->timer);
    free(dial);
}

static void conclude(ph_dial *dial, ph_tcp *tcp, int status) {
    ph_dial_done_fn *done = dial->done;
    void *context = dial->context;
    ph_dial_close(dial);
    done(context, tcp, status);
}

/* A refusal says more than the other family's want of a route. */
static void note_failure(ph_dial *dial, int status) {
    if (dial->status != UV_ECONNREFUSED)
        dial->status = status;
}

static void advance(void *context);

static void on_decided(void *context, int events PH_UNUSED) {
    attempt *decided = context;
    ph_dial *dial = decided->dial;
    ph_tcp *tcp = decided->tcp;
    int status = ph_tcp_connect_result(tcp);
    decided->tcp = NULL;
    dial->pending--;
    if (status == 0) {
        ph_tcp_watch(tcp, 0, NULL, NULL);
        conclude(dial, tcp, 0);
        return;
    }
    ph_tcp_close(tcp);
    note_failure(dial, status);
    advance(dial);
}

/* False if every address that was left failed at once. */
static bool start_next(ph_dial *dial) {
    while (dial->started < dial->count) {
        attempt *next = &dial->attempts[dial->started++];
        ph_addr from = dial->source.any.sa_family == next->to.any.sa_family ? dial->source : (ph_addr){0};
        int status = ph_tcp_connect(dial->loop, &next->to, &from, &next->tcp);
        if (status == 0) {
            ph_tcp_watch(next->tcp, PH_TCP_WRITABLE, on_decided, next);
            dial->pending++;
            if (dial->started < dial->count)
                ph_timer_after(dial->timer, HEAD_START_MS);
            return true;
        }
        note_failure(dial, status);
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
        dial->attempts[dial->count] = (attempt){.dial = dial, .to = addrs[dial->count]};
    if (source)
        dial->source = *source;
    if (!start_next(dial))
        ph_timer_after(dial->timer, 0);
    return dial;
}
