#include "server/protocol_sniffer.h"

#include "io/timer.h"

#include <errno.h>
#include <sys/queue.h>
#include <unistd.h>

enum { PATIENCE_MS = 10000, SWEEP_MS = 1000 };

typedef struct visitor {
    uv_poll_t poll;
    ph_protocol_sniffer *sniffer;
    int fd;
    ph_addr peer;
    uint64_t came_ms;
    TAILQ_ENTRY(visitor) entry;
} visitor;

struct ph_protocol_sniffer {
    uv_loop_t *loop;
    ph_address_counts *connections;
    TAILQ_HEAD(, visitor) visitors;
    ph_timer *sweep;
    ph_protocol_sniffer_spoke_fn *spoke;
    void *context;
};

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

static int let_go(visitor *v) {
    TAILQ_REMOVE(&v->sniffer->visitors, v, entry);
    ph_address_counts_add(v->sniffer->connections, &v->peer, -1);
    uv_close((uv_handle_t *)&v->poll, on_closed);
    return v->fd;
}

static void on_readable(uv_poll_t *poll, int status, int events PH_UNUSED) {
    visitor *v = poll->data;
    uint8_t first;
    ssize_t got = status ? 0 : recv(v->fd, &first, 1, MSG_PEEK);
    if (got > 0)
        v->sniffer->spoke(v->sniffer->context, let_go(v), &v->peer, first);
    else if (got == 0 || errno != EAGAIN)
        close(let_go(v));
}

static void sweep(void *context) {
    ph_protocol_sniffer *sniffer = context;
    for (visitor *v; (v = TAILQ_FIRST(&sniffer->visitors)) && uv_now(sniffer->loop) - v->came_ms >= PATIENCE_MS;)
        close(let_go(v));
}

void ph_protocol_sniffer_adopt(ph_protocol_sniffer *sniffer, int fd, const ph_addr *peer) {
    visitor *v = ph_alloc(sizeof *v);
    *v = (visitor){.sniffer = sniffer, .fd = fd, .peer = *peer, .came_ms = uv_now(sniffer->loop)};
    if (uv_poll_init(sniffer->loop, &v->poll, fd) != 0) {
        close(fd);
        free(v);
        return;
    }
    v->poll.data = v;
    uv_poll_start(&v->poll, UV_READABLE, on_readable);
    TAILQ_INSERT_TAIL(&sniffer->visitors, v, entry);
    ph_address_counts_add(sniffer->connections, peer, 1);
}

ph_protocol_sniffer *ph_protocol_sniffer_new(uv_loop_t *loop, ph_address_counts *connections,
                                             ph_protocol_sniffer_spoke_fn *spoke, void *context) {
    ph_protocol_sniffer *sniffer = ph_alloc(sizeof *sniffer);
    *sniffer = (ph_protocol_sniffer){.loop = loop, .connections = connections, .spoke = spoke, .context = context};
    TAILQ_INIT(&sniffer->visitors);
    sniffer->sweep = ph_timer_new(loop, sweep, sniffer);
    ph_timer_every(sniffer->sweep, SWEEP_MS);
    return sniffer;
}

void ph_protocol_sniffer_close(ph_protocol_sniffer *sniffer) {
    if (!sniffer)
        return;
    for (visitor *v; (v = TAILQ_FIRST(&sniffer->visitors));)
        close(let_go(v));
    ph_timer_close(sniffer->sweep);
    free(sniffer);
}
