#include "server/protocol_sniffer.h"

#include "io/timer.h"

#include <errno.h>
#include <sys/queue.h>
#include <unistd.h>

enum { PATIENCE_MS = 10000, SWEEP_MS = 1000 };

typedef struct visitor {
    uv_poll_t poll;
    ph_lobby *lobby;
    int fd;
    ph_addr peer;
    uint64_t came_ms;
    TAILQ_ENTRY(visitor) entry;
} visitor;

struct ph_lobby {
    uv_loop_t *loop;
    ph_tally *connections;
    TAILQ_HEAD(, visitor) visitors;
    ph_timer *sweep;
    ph_lobby_spoke_fn *spoke;
    void *context;
};

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

static int let_go(visitor *v) {
    TAILQ_REMOVE(&v->lobby->visitors, v, entry);
    ph_tally_add(v->lobby->connections, &v->peer, -1);
    uv_close((uv_handle_t *)&v->poll, on_closed);
    return v->fd;
}

static void on_readable(uv_poll_t *poll, int status, int events PH_UNUSED) {
    visitor *v = poll->data;
    uint8_t first;
    ssize_t got = status ? 0 : recv(v->fd, &first, 1, MSG_PEEK);
    if (got > 0)
        v->lobby->spoke(v->lobby->context, let_go(v), &v->peer, first);
    else if (got == 0 || errno != EAGAIN)
        close(let_go(v));
}

static void sweep(void *context) {
    ph_lobby *lobby = context;
    for (visitor *v; (v = TAILQ_FIRST(&lobby->visitors)) && uv_now(lobby->loop) - v->came_ms >= PATIENCE_MS;)
        close(let_go(v));
}

void ph_lobby_adopt(ph_lobby *lobby, int fd, const ph_addr *peer) {
    visitor *v = ph_alloc(sizeof *v);
    *v = (visitor){.lobby = lobby, .fd = fd, .peer = *peer, .came_ms = uv_now(lobby->loop)};
    if (uv_poll_init(lobby->loop, &v->poll, fd) != 0) {
        close(fd);
        free(v);
        return;
    }
    v->poll.data = v;
    uv_poll_start(&v->poll, UV_READABLE, on_readable);
    TAILQ_INSERT_TAIL(&lobby->visitors, v, entry);
    ph_tally_add(lobby->connections, peer, 1);
}

ph_lobby *ph_lobby_new(uv_loop_t *loop, ph_tally *connections, ph_lobby_spoke_fn *spoke, void *context) {
    ph_lobby *lobby = ph_alloc(sizeof *lobby);
    *lobby = (ph_lobby){.loop = loop, .connections = connections, .spoke = spoke, .context = context};
    TAILQ_INIT(&lobby->visitors);
    lobby->sweep = ph_timer_new(loop, sweep, lobby);
    ph_timer_every(lobby->sweep, SWEEP_MS);
    return lobby;
}

void ph_lobby_close(ph_lobby *lobby) {
    if (!lobby)
        return;
    for (visitor *v; (v = TAILQ_FIRST(&lobby->visitors));)
        close(let_go(v));
    ph_timer_close(lobby->sweep);
    free(lobby);
}
