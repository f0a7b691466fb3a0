#include "server/protocol_sniffer.h"

#include "io/timer.h"

#include <sys/queue.h>

enum { PATIENCE_MS = 10000, EXPIRY_MS = 1000 }; /* every protocol here speaks first, and at once */

typedef struct client {
    ph_protocol_sniffer *sniffer;
    ph_tcp *tcp;
    ph_addr peer;
    uint64_t came_ms;
    TAILQ_ENTRY(client) entry;
} client;

struct ph_protocol_sniffer {
    uv_loop_t *loop;
    ph_address_counts *connections;
    TAILQ_HEAD(, client) clients;
    ph_timer *expiry_timer;
    ph_protocol_sniffer_spoke_fn *spoke;
    void *context;
};

static ph_tcp *release(client *c) {
    ph_tcp *tcp = c->tcp;
    TAILQ_REMOVE(&c->sniffer->clients, c, entry);
    ph_address_counts_add(c->sniffer->connections, &c->peer, -1);
    ph_tcp_watch(tcp, 0, NULL, NULL);
    free(c);
    return tcp;
}

static void on_readable(void *context, int events PH_UNUSED) {
    client *c = context;
    const ph_protocol_sniffer *sniffer = c->sniffer;
    ph_addr peer = c->peer;
    uint8_t first;
    ssize_t got = ph_tcp_peek(c->tcp, &first);
    if (got > 0)
        sniffer->spoke(sniffer->context, release(c), &peer, first);
    else if (got != UV_EAGAIN)
        ph_tcp_close(release(c));
}

static void close_waiting(ph_protocol_sniffer *sniffer, uint64_t least_ms) {
    for (client *c = TAILQ_FIRST(&sniffer->clients), *next; c && uv_now(sniffer->loop) - c->came_ms >= least_ms;
         c = next) {
        next = TAILQ_NEXT(c, entry);
        ph_tcp_close(release(c));
    }
}

static void expire(void *context) {
    close_waiting(context, PATIENCE_MS);
}

void ph_protocol_sniffer_adopt(ph_protocol_sniffer *sniffer, ph_tcp *tcp, const ph_addr *peer) {
    client *c = ph_alloc(sizeof *c);
    *c = (client){.sniffer = sniffer, .tcp = tcp, .peer = *peer, .came_ms = uv_now(sniffer->loop)};
    ph_tcp_watch(tcp, PH_TCP_READABLE, on_readable, c);
    TAILQ_INSERT_TAIL(&sniffer->clients, c, entry);
    ph_address_counts_add(sniffer->connections, peer, 1);
}

ph_protocol_sniffer *ph_protocol_sniffer_new(uv_loop_t *loop, ph_address_counts *connections,
                                             ph_protocol_sniffer_spoke_fn *spoke, void *context) {
    ph_protocol_sniffer *sniffer = ph_alloc(sizeof *sniffer);
    *sniffer = (ph_protocol_sniffer){.loop = loop, .connections = connections, .spoke = spoke, .context = context};
    TAILQ_INIT(&sniffer->clients);
    sniffer->expiry_timer = ph_timer_new(loop, expire, sniffer);
    ph_timer_every(sniffer->expiry_timer, EXPIRY_MS);
    return sniffer;
}

void ph_protocol_sniffer_close(ph_protocol_sniffer *sniffer) {
    if (!sniffer)
        return;
    close_waiting(sniffer, 0);
    ph_timer_close(sniffer->expiry_timer);
    free(sniffer);
}
