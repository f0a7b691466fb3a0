#include "server/splice.h"

#include "base/rate.h"
#include "io/timer.h"

enum { LINGER_MS = 2000, MIN_BURST_BYTES = 64 << 10 };

typedef struct side {
    ph_splice *splice;
    ph_conn *conn;
    struct side *other;
    bool ended;
} side;

struct ph_splice {
    uv_loop_t *loop;
    side sides[2];
    ph_splice_limits limits;
    ph_rate rate;
    ph_timer *deadline, *throttle;
    uint64_t started_ms, active_ms, bytes;
    ph_splice_ended_fn *ended;
    void *context;
};

/* How many of the bytes may pass now. */
static size_t meter(ph_splice *splice, size_t len) {
    const ph_splice_limits *limits = &splice->limits;
    if (limits->max_bytes)
        len = PH_MIN(len, limits->max_bytes - splice->bytes);
    if (!limits->bytes_per_second)
        return len;
    len = PH_MIN(len, MIN_BURST_BYTES);
    double rate = (double)limits->bytes_per_second, burst = PH_MAX(rate, MIN_BURST_BYTES);
    if (ph_rate_take(&splice->rate, (double)len, rate, burst, uv_now(splice->loop)))
        return len;
    ph_timer_after(splice->throttle, ph_rate_wait_ms(&splice->rate, (double)len, rate, burst, uv_now(splice->loop)));
    return 0;
}

static size_t on_input(void *context, ph_bytes bytes) {
    side *from = context;
    ph_splice *splice = from->splice;
    size_t len = meter(splice, bytes.len);
    ph_conn_write(from->other->conn, (ph_bytes){bytes.data, len});
    splice->bytes += len;
    splice->active_ms = uv_now(splice->loop);
    if (splice->limits.max_bytes && splice->bytes == splice->limits.max_bytes)
        splice->ended(splice->context, "byte-limit");
    else if (!len || ph_conn_backlog(from->other->conn))
        ph_conn_pause(from->conn);
    else if (len < bytes.len)
        ph_conn_resume(from->conn);
    return len;
}

static void on_drained(void *context) {
    const side *to = context;
    ph_conn_resume(to->other->conn);
}

static void on_throttle(void *context) {
    ph_splice *splice = context;
    for (side *s = splice->sides; s < splice->sides + 2; s++)
        if (!ph_conn_backlog(s->conn))
            on_drained(s);
}

static void on_ended(void *context) {
    side *from = context;
    from->ended = true;
    if (from->other->ended)
        from->splice->ended(from->splice->context, "remote-closed");
    else
        ph_conn_end(from->other->conn);
}

static void on_failed(void *context, int status PH_UNUSED) {
    const side *from = context;
    from->splice->ended(from->splice->context, from->ended ? "remote-closed" : "error");
}

static uint64_t due_ms(uint64_t since_ms, uint64_t limit_ms) {
    return limit_ms ? since_ms + limit_ms : PH_NEVER;
}

static void on_deadline(void *context) {
    ph_splice *splice = context;
    uint64_t old_ms = due_ms(splice->started_ms, splice->limits.max_ms);
    uint64_t idle_ms = due_ms(splice->active_ms, splice->limits.idle_ms);
    if (uv_now(splice->loop) >= PH_MIN(old_ms, idle_ms))
        splice->ended(splice->context, old_ms <= idle_ms ? "duration-limit" : "idle-timeout");
    else
        ph_timer_at(splice->deadline, PH_MIN(old_ms, idle_ms));
}

ph_splice *ph_splice_new(uv_loop_t *loop, ph_conn *a, ph_conn *b, const ph_splice_limits *limits,
                         ph_splice_ended_fn *ended, void *context) {
    static const ph_conn_callbacks callbacks = {
        .input = on_input, .ended = on_ended, .drained = on_drained, .failed = on_failed};
    ph_splice *splice = ph_alloc(sizeof *splice);
    *splice = (ph_splice){.loop = loop,
                          .sides = {{splice, a, &splice->sides[1], false}, {splice, b, &splice->sides[0], false}},
                          .limits = *limits,
                          .deadline = ph_timer_new(loop, on_deadline, splice),
                          .throttle = ph_timer_new(loop, on_throttle, splice),
                          .started_ms = uv_now(loop),
                          .active_ms = uv_now(loop),
                          .ended = ended,
                          .context = context};
    for (side *s = splice->sides; s < splice->sides + 2; s++) {
        ph_conn_hand_over(s->conn, &callbacks, s);
        ph_conn_limit(s->conn, PH_CONN_MAX_KEPT_BYTES, PH_CONN_MAX_BACKLOG_BYTES);
        ph_conn_resume(s->conn);
    }
    ph_timer_after(splice->deadline, 0);
    return splice;
}

void ph_splice_close(ph_splice *splice) {
    if (!splice)
        return;
    for (side *s = splice->sides; s < splice->sides + 2; s++)
        ph_conn_finish(s->conn, LINGER_MS);
    ph_timer_close(splice->deadline);
    ph_timer_close(splice->throttle);
    free(splice);
}

uint64_t ph_splice_bytes(const ph_splice *splice) {
    return splice->bytes;
}
