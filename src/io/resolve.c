#include "io/resolve.h"

#include "io/timer.h"

#include <strings.h>

struct ph_resolve {
    uv_getaddrinfo_t request;
    ph_timer *timer;          /* in place of the request, where the answer is known at once */
    ph_resolve_done_fn *done; /* NULL once closed */
    void *context;
    ph_addr addrs[PH_RESOLVE_MAX_ADDRS];
    size_t count;
    uint16_t port;
    int status;
};

static void conclude(void *context) {
    ph_resolve *resolve = context;
    if (resolve->done)
        resolve->done(resolve->context, resolve->addrs, resolve->count, resolve->status);
    ph_timer_close(resolve->timer);
    free(resolve);
}

/* Adds the next address of `family` from *list on, and moves *list past it. */
static void take_next(ph_resolve *resolve, const struct addrinfo **list, int family) {
    while (*list && (*list)->ai_family != family)
        *list = (*list)->ai_next;
    if (!*list)
        return;
    ph_addr addr = ph_addr_from((*list)->ai_addr);
    resolve->addrs[resolve->count++] = ph_addr_with_port(&addr, resolve->port);
    *list = (*list)->ai_next;
}

static void on_answer(uv_getaddrinfo_t *request, int status, struct addrinfo *list) {
    ph_resolve *resolve = PH_OWNER(request, ph_resolve, request);
    const struct addrinfo *favourite = list, *other = list;
    while (list && (favourite || other) && resolve->count + 2 <= PH_RESOLVE_MAX_ADDRS) {
        take_next(resolve, &favourite, list->ai_family);
        take_next(resolve, &other, list->ai_family == AF_INET ? AF_INET6 : AF_INET);
    }
    uv_freeaddrinfo(list);
    resolve->status = status;
    conclude(resolve);
}

ph_resolve *ph_resolve_new(uv_loop_t *loop, const char *host, uint16_t port, ph_resolve_done_fn *done, void *context) {
    ph_resolve *resolve = ph_alloc(sizeof *resolve);
    *resolve = (ph_resolve){.done = done, .context = context, .port = port};
    if (ph_addr_parse(&resolve->addrs[0], host, port)) {
        resolve->count = 1;
        if (strcasecmp(host, "localhost") == 0)
            resolve->addrs[resolve->count++] = ph_addr_loopback(AF_INET6, port);
    } else {
        const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
        resolve->status = uv_getaddrinfo(loop, &resolve->request, on_answer, host, NULL, &hints);
        if (resolve->status == 0)
            return resolve;
    }
    resolve->timer = ph_timer_new(loop, conclude, resolve);
    ph_timer_after(resolve->timer, 0);
    return resolve;
}

void ph_resolve_close(ph_resolve *resolve) {
    if (!resolve)
        return;
    resolve->done = NULL;
    if (!resolve->timer)
        uv_cancel((uv_req_t *)&resolve->request);
}
