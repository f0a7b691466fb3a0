#include "path/nat_probe.h"

#include "base/text.h"
#include "io/timer.h"
#include "wire/krpc.h"
#include "wire/probe.h"
#include "wire/stun.h"

#include <sodium.h>

enum {
    REPEAT_MS = 150,
    GIVE_UP_MS = 1200,
    STRAGGLER_MS = 300, /* after the first answer */
    MAX_QUESTIONS = 5,
    SMALL_STEP = 16,
};

typedef enum { BY_ECHO, BY_STUN, BY_DHT } protocol;

typedef struct {
    ph_addr to, mapped;
    protocol protocol;
    uint8_t id[PH_STUN_TRANSACTION_BYTES];
} question;

struct ph_nat_probe {
    uv_loop_t *loop;
    /* The first question goes from a socket of its own, so that a NAT that counts shows its step twice. */
    ph_udp *forerunner, *socket;
    question questions[MAX_QUESTIONS];
    size_t count, answers;
    ph_timer *timer;
    uint64_t started_ns, end_ms;
    double rtt_ms;
    void (*done)(void *context, const ph_nat_probe_result *result);
    void *context;
};

static uint16_t step_between(const ph_addr *from, const ph_addr *to) {
    return (uint16_t)((ph_addr_port(to) + PH_PORT_CYCLE - ph_addr_port(from)) % PH_PORT_CYCLE);
}

static ph_nat_probe_result conclude(const ph_nat_probe *nat_probe) {
    const ph_addr *seen[MAX_QUESTIONS];
    ph_nat_probe_result result = {.rtt_ms = nat_probe->rtt_ms};
    for (size_t i = 1; i < nat_probe->count; i++)
        if (ph_addr_is_set(&nat_probe->questions[i].mapped))
            seen[result.answers++] = &nat_probe->questions[i].mapped;
    if (!result.answers)
        return result;
    const ph_addr *last = seen[result.answers - 1], *before = &nat_probe->questions[0].mapped;
    result.nat = (ph_nat){.kind = PH_NAT_CONE, .mapped = *last};
    if (result.answers < 2 || ph_addr_port(seen[0]) == ph_addr_port(last))
        return result;
    uint16_t step = step_between(seen[result.answers - 2], last);
    uint16_t first_step = ph_addr_is_set(before) ? step_between(before, seen[0]) : 0;
    /* Another program may have taken a port between two of ours. */
    if (first_step && step % first_step == 0 && step / first_step <= SMALL_STEP)
        step = first_step;
    bool counts = first_step % PH_MAX(step, 1) == 0 && first_step && first_step / PH_MAX(step, 1) <= SMALL_STEP;
    bool small = step <= SMALL_STEP || step >= PH_PORT_CYCLE - SMALL_STEP;
    result.nat.kind = step && (counts || small) ? PH_NAT_SEQUENTIAL : PH_NAT_RANDOM;
    result.nat.step = step;
    return result;
}

static void ask(ph_nat_probe *nat_probe, size_t index) {
    const question *q = &nat_probe->questions[index];
    ph_udp *socket = index ? nat_probe->socket : nat_probe->forerunner;
    if (q->protocol != BY_ECHO) {
        ph_buf request = {0};
        uint8_t node[PH_KRPC_ID_BYTES];
        randombytes_buf(node, sizeof node);
        if (q->protocol == BY_STUN)
            ph_stun_put_request(&request, q->id);
        else
            ph_krpc_put_query(&request, &(ph_krpc_query){.method = PH_KRPC_PING, .transaction = q->id, .id = node});
        ph_udp_send_to(socket, &q->to, ph_buf_bytes(&request));
        ph_buf_free(&request);
    } else {
        char token[PH_PROBE_TOKEN_BYTES];
        uint8_t echo[PH_PROBE_MAX_BYTES];
        ph_udp_send_to(socket, &q->to, ph_probe_put_echo(echo, ph_hex(token, q->id, sizeof q->id)));
    }
}

static void on_timer(void *context) {
    ph_nat_probe *nat_probe = context;
    uint64_t now_ms = uv_now(nat_probe->loop);
    if (nat_probe->answers == nat_probe->count || now_ms >= nat_probe->end_ms) {
        ph_nat_probe_result result = conclude(nat_probe);
        nat_probe->count = 0;
        nat_probe->done(nat_probe->context, &result);
        return;
    }
    if (!nat_probe->started_ns)
        nat_probe->started_ns = uv_hrtime();
    for (size_t i = 0; i < nat_probe->count; i++)
        if (!ph_addr_is_set(&nat_probe->questions[i].mapped))
            ask(nat_probe, i);
    ph_timer_at(nat_probe->timer, PH_MIN(now_ms + REPEAT_MS, nat_probe->end_ms));
}

static void take_answer(ph_nat_probe *nat_probe, ph_bytes datagram) {
    uint8_t id[PH_STUN_TRANSACTION_BYTES] = {0};
    char token[PH_PROBE_TOKEN_BYTES];
    ph_addr mapped;
    ph_krpc_reply reply;
    if (ph_krpc_parse_reply(datagram, &reply) && ph_addr_is_set(&reply.seen)) {
        memcpy(id, reply.transaction.data, reply.transaction.len);
        mapped = reply.seen;
    } else if (!ph_stun_parse_response(datagram, id, &mapped) &&
               !(ph_probe_parse_addr(datagram, token, &mapped) && ph_unhex(id, sizeof id, token))) {
        return;
    }
    for (question *q = nat_probe->questions; q < nat_probe->questions + nat_probe->count; q++) {
        if (memcmp(q->id, id, sizeof id) != 0 || ph_addr_is_set(&q->mapped))
            continue;
        q->mapped = mapped;
        if (nat_probe->answers++ == 0) {
            nat_probe->rtt_ms = (double)(uv_hrtime() - nat_probe->started_ns) / 1e6;
            nat_probe->end_ms =
                PH_MIN(nat_probe->end_ms, uv_now(nat_probe->loop) + STRAGGLER_MS + (uint64_t)nat_probe->rtt_ms);
        }
        if (nat_probe->answers == nat_probe->count)
            ph_timer_after(nat_probe->timer, 0);
    }
}

static void on_received(void *context, ph_udp *udp PH_UNUSED, ph_udp_batch *batch) {
    for (ph_bytes datagram = {0}; ph_udp_next(batch, &datagram);)
        take_answer(context, datagram);
}

static void add_question(ph_nat_probe *nat_probe, const ph_addr *to, protocol spoken) {
    /* Answers of two families would say nothing about one NAT. */
    if (!ph_addr_port(to) || nat_probe->count == MAX_QUESTIONS ||
        (nat_probe->count && to->any.sa_family != nat_probe->questions[0].to.any.sa_family))
        return;
    do {
        question *q = &nat_probe->questions[nat_probe->count++];
        *q = (question){.to = *to, .protocol = spoken};
        randombytes_buf(q->id, spoken == BY_DHT ? PH_KRPC_TRANSACTION_BYTES : sizeof q->id);
    } while (nat_probe->count == 1);
}

ph_nat_probe *ph_nat_probe_new(uv_loop_t *loop, const ph_nat_probe_targets *targets,
                               void (*done)(void *context, const ph_nat_probe_result *result), void *context) {
    static const ph_udp_callbacks callbacks = {.received = on_received};
    static const ph_addr anywhere;
    ph_nat_probe *nat_probe = ph_alloc(sizeof *nat_probe);
    *nat_probe = (ph_nat_probe){.loop = loop,
                                .timer = ph_timer_new(loop, on_timer, nat_probe),
                                .end_ms = uv_now(loop) + GIVE_UP_MS,
                                .done = done,
                                .context = context};
    if (!ph_udp_open(loop, &anywhere, 0, &callbacks, nat_probe, &nat_probe->forerunner, NULL) &&
        !ph_udp_open(loop, &anywhere, PH_UDP_DONT_FRAGMENT, &callbacks, nat_probe, &nat_probe->socket, NULL)) {
        ph_addr second = ph_addr_with_port(&targets->probe, targets->second_probe_port);
        add_question(nat_probe, &targets->probe, BY_ECHO);
        add_question(nat_probe, &second, BY_ECHO);
        add_question(nat_probe, &targets->stun, BY_STUN);
        for (size_t i = 0; i < PH_COUNT(targets->dht_nodes); i++)
            add_question(nat_probe, &targets->dht_nodes[i], BY_DHT);
    }
    ph_timer_after(nat_probe->timer, 0);
    return nat_probe;
}

ph_udp *ph_nat_probe_take_socket(ph_nat_probe *nat_probe, const ph_udp_callbacks *callbacks, void *context) {
    ph_udp *socket = nat_probe->socket;
    nat_probe->socket = NULL;
    if (socket)
        ph_udp_set_callbacks(socket, callbacks, context);
    return socket;
}

void ph_nat_probe_close(ph_nat_probe *nat_probe) {
    if (!nat_probe)
        return;
    ph_udp_close(nat_probe->forerunner);
    ph_udp_close(nat_probe->socket);
    ph_timer_close(nat_probe->timer);
    free(nat_probe);
}
