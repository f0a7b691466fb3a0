#include "nodera/multi_request.h"

#include "io/timer.h"

#include <sys/queue.h>

typedef struct question {
    ph_canvass *canvass;
    ph_service_addr service;
    ph_exchange *exchange;
    LIST_ENTRY(question) entry;
} question;

struct ph_canvass {
    uv_loop_t *loop;
    uint64_t timeout_ms;
    ph_timer *timer;
    LIST_HEAD(, question) open;
    ph_canvass_callbacks callbacks;
    void *context;
};

void ph_canvass_close(ph_canvass *canvass) {
    if (!canvass)
        return;
    for (question *q = LIST_FIRST(&canvass->open), *next; q; q = next) {
        next = LIST_NEXT(q, entry);
        ph_exchange_close(q->exchange);
        free(q);
    }
    ph_timer_close(canvass->timer);
    free(canvass);
}

static void check_done(void *context) {
    ph_canvass *canvass = context;
    if (!LIST_EMPTY(&canvass->open))
        return;
    if (canvass->callbacks.done)
        canvass->callbacks.done(canvass->context);
    ph_canvass_close(canvass);
}

static void on_answer(void *context, const ph_exchange_result *result) {
    question *q = context;
    LIST_REMOVE(q, entry);
    if (q->canvass->callbacks.answered)
        q->canvass->callbacks.answered(q->canvass->context, &q->service, result);
    ph_timer_after(q->canvass->timer, 0);
    free(q);
}

ph_canvass *ph_canvass_new(uv_loop_t *loop, uint64_t timeout_ms, const ph_canvass_callbacks *callbacks, void *context) {
    ph_canvass *canvass = ph_alloc(sizeof *canvass);
    *canvass = (ph_canvass){.loop = loop,
                            .timeout_ms = timeout_ms,
                            .timer = ph_timer_new(loop, check_done, canvass),
                            .callbacks = *callbacks,
                            .context = context};
    ph_timer_after(canvass->timer, 0);
    return canvass;
}

void ph_canvass_ask(ph_canvass *canvass, const ph_service_addr *service, ph_bytes request) {
    question *q = ph_memdup(&(question){.canvass = canvass, .service = *service}, sizeof *q);
    q->exchange = ph_exchange_new(canvass->loop, service, request, canvass->timeout_ms, on_answer, q);
    LIST_INSERT_HEAD(&canvass->open, q, entry);
}

void ph_canvass_ask_all(ph_canvass *canvass, const ph_service_list *services, ph_buf *request) {
    for (size_t i = 0; i < services->count; i++)
        ph_canvass_ask(canvass, &services->items[i], ph_buf_bytes(request));
    ph_buf_free(request);
}
