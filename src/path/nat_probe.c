#include "path/nat_probe.h"

#include "base/text.h"
#include "io/timer.h"
#include "wire/probe.h"
#include "wire/stun.h"

#include <sodium.h>

enum {
    REPEAT_MS = 150,
    GIVE_UP_MS = 1200,
    STRAGGLER_MS = 300, /* after the first answer */
    MAX_QUESTIONS = 4,
    SMALL_STEP = 16,
};

typedef struct {
    ph_addr to, mapped;
    bool is_stun;
    uint8_t id[PH_STUN_TRANSACTION_BYTES];
} question;

struct ph_survey {
    uv_loop_t *loop;
    /* The first question goes from a socket of its own, so that a NAT that counts shows its step twice. */
    ph_udp *forerunner, *socket;
    question questions[MAX_QUESTIONS];
    size_t count, answers;
    ph_timer *timer;
    uint64_t started_ns, end_ms;
    double rtt_ms;
    void (*done)(void *context, const ph_survey_result *result);
    void *context;
};

static uint16_t step_between(const ph_addr *from, const ph_addr *to) {
    return (uint16_t)((ph_addr_port(to) + PH_PORT_CYCLE - ph_addr_port(from)) % PH_PORT_CYCLE);
}

static ph_survey_result conclude(const ph_survey *survey) {
    const ph_addr *seen[MAX_QUESTIONS];
    ph_survey_result result = {.rtt_ms = survey->rtt_ms};
    for (size_t i = 1; i < survey->count; i++)
        if (ph_addr_is_set(&survey->questions[i].mapped))
            seen[result.answers++] = &survey->questions[i].mapped;
    if (!result.answers)
        return result;
    const ph_addr *last = seen[result.answers - 1], *before = &survey->questions[0].mapped;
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

static void ask(ph_survey *survey, size_t index) {
    const question *q = &survey->questions[index];
    ph_udp *socket = index ? survey->socket : survey->forerunner;
    if (q->is_stun) {
        ph_buf request = {0};
        ph_stun_put_request(&request, q->id);
        ph_udp_send_to(socket, &q->to, ph_buf_bytes(&request));
        ph_buf_free(&request);
    } else {
        char token[PH_PROBE_TOKEN_BYTES];
        uint8_t echo[PH_PROBE_MAX_BYTES];
        ph_udp_send_to(socket, &q->to, ph_probe_put_echo(echo, ph_hex(token, q->id, sizeof q->id)));
    }
}

static void on_timer(void *context) {
    ph_survey *survey = context;
    uint64_t now_ms = uv_now(survey->loop);
    if (survey->answers == survey->count || now_ms >= survey->end_ms) {
        ph_survey_result result = conclude(survey);
        survey->count = 0;
        survey->done(survey->context, &result);
        return;
    }
    if (!survey->started_ns)
        survey->started_ns = uv_hrtime();
    for (size_t i = 0; i < survey->count; i++)
        if (!ph_addr_is_set(&survey->questions[i].mapped))
            ask(survey, i);
    ph_timer_at(survey->timer, PH_MIN(now_ms + REPEAT_MS, survey->end_ms));
}

static void take_answer(ph_survey *survey, ph_bytes datagram) {
    uint8_t id[PH_STUN_TRANSACTION_BYTES];
    char token[PH_PROBE_TOKEN_BYTES];
    ph_addr mapped;
    if (!ph_stun_parse_response(datagram, id, &mapped) &&
        !(ph_probe_parse_addr(datagram, token, &mapped) && ph_unhex(id, sizeof id, token)))
        return;
    for (question *q = survey->questions; q < survey->questions + survey->count; q++) {
        if (memcmp(q->id, id, sizeof id) != 0 || ph_addr_is_set(&q->mapped))
            continue;
        q->mapped = mapped;
        if (survey->answers++ == 0) {
            survey->rtt_ms = (double)(uv_hrtime() - survey->started_ns) / 1e6;
            survey->end_ms = PH_MIN(survey->end_ms, uv_now(survey->loop) + STRAGGLER_MS + (uint64_t)survey->rtt_ms);
        }
        if (survey->answers == survey->count)
            ph_timer_after(survey->timer, 0);
    }
}

static void on_received(void *context, ph_udp *udp PH_UNUSED, ph_udp_batch *batch) {
    for (ph_bytes datagram = {0}; ph_udp_next(batch, &datagram);)
        take_answer(context, datagram);
}

static void add_question(ph_survey *survey, const ph_addr *to, bool is_stun) {
    /* Answers of two families would say nothing about one NAT. */
    if (!ph_addr_port(to) || (survey->count && to->any.sa_family != survey->questions[0].to.any.sa_family))
        return;
    do {
        question *q = &survey->questions[survey->count++];
        *q = (question){.to = *to, .is_stun = is_stun};
        randombytes_buf(q->id, sizeof q->id);
    } while (survey->count == 1);
}

ph_survey *ph_survey_new(uv_loop_t *loop, const ph_survey_targets *targets,
                         void (*done)(void *context, const ph_survey_result *result), void *context) {
    static const ph_udp_callbacks callbacks = {.received = on_received};
    static const ph_addr anywhere;
    ph_survey *survey = ph_alloc(sizeof *survey);
    *survey = (ph_survey){.loop = loop,
                          .timer = ph_timer_new(loop, on_timer, survey),
                          .end_ms = uv_now(loop) + GIVE_UP_MS,
                          .done = done,
                          .context = context};
    if (!ph_udp_open(loop, &anywhere, 0, &callbacks, survey, &survey->forerunner, NULL) &&
        !ph_udp_open(loop, &anywhere, PH_UDP_DONT_FRAGMENT, &callbacks, survey, &survey->socket, NULL)) {
        ph_addr second = ph_addr_with_port(&targets->probe, targets->second_probe_port);
        add_question(survey, &targets->probe, false);
        add_question(survey, &second, false);
        add_question(survey, &targets->stun, true);
    }
    ph_timer_after(survey->timer, 0);
    return survey;
}

ph_udp *ph_survey_take_socket(ph_survey *survey, const ph_udp_callbacks *callbacks, void *context) {
    ph_udp *socket = survey->socket;
    survey->socket = NULL;
    if (socket)
        ph_udp_set_callbacks(socket, callbacks, context);
    return socket;
}

void ph_survey_close(ph_survey *survey) {
    if (!survey)
        return;
    ph_udp_close(survey->forerunner);
    ph_udp_close(survey->socket);
    ph_timer_close(survey->timer);
    free(survey);
}
