#include "nodera/multi_request.h"

#include "io/timer.h"

#include <sys/queue.h>

typedef struct question {
    ph_multi_request *multi;
    ph_service_addr service;
    ph_exchange *exchange;
    LIST_ENTRY(question) entry;
} question;

struct ph_multi_request {
    uv_loop_t *loop;
    uint64_t timeout_ms;
    ph_timer *timer;
    LIST_HEAD(, question) open;
    ph_multi_request_callbacks callbacks;
    void *context;
};

void ph_multi_request_close(ph_multi_request *multi) {
    if (!multi)
        return;
    for (question *q = LIST_FIRST(&multi->open), *next; q; q = next) {
        next = LIST_NEXT(q, entry);
        ph_exchange_close(q->exchange);
        free(q);
    }
    ph_timer_close(multi->timer);
    free(multi);
}

static void check_done(void *context) {
    ph_multi_request *multi = context;
    if (!LIST_EMPTY(&multi->open))
        return;
    if (multi->callbacks.done)
        multi->callbacks.done(multi->context);
    ph_multi_request_close(multi);
}

static void on_answer(void *context, const ph_exchange_result *result) {
    question *q = context;
    LIST_REMOVE(q, entry);
    if (q->multi->callbacks.answered)
        q->multi->callbacks.answered(q->multi->context, &q->service, result);
    ph_timer_after(q->multi->timer, 0);
    free(q);
}

ph_multi_request *ph_multi_request_new(uv_loop_t *loop, uint64_t timeout_ms,
                                       const ph_multi_request_callbacks *callbacks, void *context) {
    ph_multi_request *multi = ph_alloc(sizeof *multi);
    *multi = (ph_multi_request){.loop = loop,
                                .timeout_ms = timeout_ms,
                                .timer = ph_timer_new(loop, check_done, multi),
                                .callbacks = *callbacks,
                                .context = context};
    ph_timer_after(multi->timer, 0);
    return multi;
}

void ph_multi_request_ask(ph_multi_request *multi, const ph_service_addr *service, ph_bytes request) {
    question *q = ph_memdup(&(question){.multi = multi, .service = *service}, sizeof *q);
    q->exchange = ph_exchange_new(multi->loop, service, request, multi->timeout_ms, on_answer, q);
    LIST_INSERT_HEAD(&multi->open, q, entry);
}

void ph_multi_request_ask_all(ph_multi_request *multi, const ph_service_list *services, ph_buf *request) {
    for (size_t i = 0; i < services->count; i++)
        ph_multi_request_ask(multi, &services->items[i], ph_buf_bytes(request));
    ph_buf_free(request);
}
