#include "server/protocol_sniffer.h"

#include "io/timer.h"

#include <sys/queue.h>

enum { PATIENCE_MS = 10000, SWEEP_MS = 1000 };

typedef struct visitor {
    ph_protocol_sniffer *sniffer;
    ph_tcp *tcp;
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

static ph_tcp *let_go(visitor *v) {
    ph_tcp *tcp = v->tcp;
    TAILQ_REMOVE(&v->sniffer->visitors, v, entry);
    ph_address_counts_add(v->sniffer->connections, &v->peer, -1);
    ph_tcp_watch(tcp, 0, NULL, NULL);
    free(v);
    return tcp;
}

static void on_readable(void *context, int events PH_UNUSED) {
    visitor *v = context;
    const ph_protocol_sniffer *sniffer = v->sniffer;
    ph_addr peer = v->peer;
    uint8_t first;
    ssize_t got = ph_tcp_peek(v->tcp, &first);
    if (got > 0)
        sniffer->spoke(sniffer->context, let_go(v), &peer, first);
    else if (got != UV_EAGAIN)
        ph_tcp_close(let_go(v));
}

static void sweep(void *context) {
    ph_protocol_sniffer *sniffer = context;
    for (visitor *v; (v = TAILQ_FIRST(&sniffer->visitors)) && uv_now(sniffer->loop) - v->came_ms >= PATIENCE_MS;)
        ph_tcp_close(let_go(v));
}

void ph_protocol_sniffer_adopt(ph_protocol_sniffer *sniffer, ph_tcp *tcp, const ph_addr *peer) {
    visitor *v = ph_alloc(sizeof *v);
    *v = (visitor){.sniffer = sniffer, .tcp = tcp, .peer = *peer, .came_ms = uv_now(sniffer->loop)};
    ph_tcp_watch(tcp, PH_TCP_READABLE, on_readable, v);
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
        ph_tcp_close(let_go(v));
    ph_timer_close(sniffer->sweep);
    free(sniffer);
}
