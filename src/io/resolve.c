#include "io/resolve.h"

#include "io/blocking.h"
#include "io/timer.h"

#include <stdio.h>
#include <strings.h>

typedef struct {
    char host[PH_HOST_BYTES];
    uint16_t port;
    ph_addr addrs[PH_RESOLVE_MAX_ADDRS];
    size_t count;
    int status;
} query;

struct ph_resolve {
    ph_blocking *lookup;
    ph_timer *timer; /* in place of the look-up, where the answer is known at once */
    query known;
    ph_resolve_done_fn *done;
    void *context;
};

void ph_resolve_close(ph_resolve *resolve) {
    if (!resolve)
        return;
    ph_blocking_close(resolve->lookup);
    ph_timer_close(resolve->timer);
    free(resolve);
}

static void on_answer(void *context, void *data) {
    ph_resolve *resolve = context;
    const query *q = data;
    resolve->lookup = NULL;
    resolve->done(resolve->context, q->addrs, q->count, q->status);
    ph_resolve_close(resolve);
}

static void on_known(void *context) {
    on_answer(context, &((ph_resolve *)context)->known);
}

/* Adds the next address of `family` from *list on, and moves *list past it. */
static void take_next(query *q, const struct addrinfo **list, int family) {
    while (*list && (*list)->ai_family != family)
        *list = (*list)->ai_next;
    if (!*list)
        return;
    ph_addr addr = ph_addr_from((*list)->ai_addr);
    q->addrs[q->count++] = ph_addr_with_port(&addr, q->port);
    *list = (*list)->ai_next;
}

static void look_up(void *data) {
    query *q = data;
    uv_loop_t own; /* even without a callback, libuv counts the request in a loop, which is not safe across threads */
    uv_getaddrinfo_t request = {0};
    if ((q->status = uv_loop_init(&own)))
        return;
    q->status = uv_getaddrinfo(&own, &request, NULL, q->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM});
    const struct addrinfo *list = request.addrinfo, *favourite = list, *other = list;
    while (list && (favourite || other) && q->count + 2 <= PH_RESOLVE_MAX_ADDRS) {
        take_next(q, &favourite, list->ai_family);
        take_next(q, &other, list->ai_family == AF_INET ? AF_INET6 : AF_INET);
    }
    uv_freeaddrinfo(request.addrinfo);
    uv_loop_close(&own);
}

ph_resolve *ph_resolve_new(uv_loop_t *loop, const char *host, uint16_t port, ph_resolve_done_fn *done, void *context) {
    ph_resolve *resolve = ph_alloc(sizeof *resolve);
    *resolve = (ph_resolve){.done = done, .context = context, .known.port = port};
    query *q = &resolve->known;
    if (!ph_addr_parse(&q->addrs[0], host, port)) {
        snprintf(q->host, sizeof q->host, "%s", host);
        resolve->lookup = ph_blocking_start(
            loop, &(ph_blocking_task){.work = look_up, .done = on_answer, .context = resolve}, q, sizeof *q);
        return resolve;
    }
    q->count = 1;
    if (strcasecmp(host, "localhost") == 0)
        q->addrs[q->count++] = ph_addr_loopback(AF_INET6, port);
    resolve->timer = ph_timer_new(loop, on_known, resolve);
    ph_timer_after(resolve->timer, 0);
    return resolve;
}
