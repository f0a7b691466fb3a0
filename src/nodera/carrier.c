#include "nodera/carrier.h"

#include "io/timer.h"
#include "wire/message.h"
#include "wire/record.h"

#include <sodium.h>

enum {
    OPENING_MS = 10000,
    LINGER_MS = 500,
    MAX_BACKLOG_BYTES = 24 << 20,
    UNSENT_BYTES = 128 << 10,
    KEPT_BUFFER_BYTES = 2 << 20
};

typedef enum { AWAITING_FIRST, AWAITING_ANSWER, OPEN } phase;

struct ph_nodera_carrier {
    ph_conn *conn;
    ph_nodera_carrier_config config;
    ph_timer *deadline;
    phase phase;
    uint8_t challenge[PH_CHALLENGE_BYTES];
    ph_circuit circuit;
    ph_buf out, in;
    bool delivering, closed;
    const ph_nodera_carrier_callbacks *callbacks;
    void *context;
};

const ph_conn_callbacks ph_nodera_carrier_placeholder = {0};

static void destroy(ph_nodera_carrier *line) {
    ph_circuit_free(&line->circuit);
    ph_buf_free(&line->out);
    ph_buf_free(&line->in);
    free(line);
}

void ph_nodera_carrier_close(ph_nodera_carrier *line) {
    if (!line)
        return;
    if (line->phase == OPEN)
        ph_conn_finish(line->conn, LINGER_MS);
    else
        ph_conn_close(line->conn);
    ph_timer_close(line->deadline);
    line->closed = true;
    if (!line->delivering)
        destroy(line);
}

static void on_deadline(void *context) {
    const ph_nodera_carrier *line = context;
    line->callbacks->ended(line->context);
}

static size_t begin(ph_nodera_carrier *line) {
    line->out.len = 0;
    return ph_record_begin(&line->out);
}

static void send_record(ph_nodera_carrier *line, size_t begun) {
    ph_record_end(&line->out, begun);
    if (!ph_conn_write(line->conn, ph_buf_bytes(&line->out))) {
        ph_conn_end(line->conn); /* nothing may follow a frame that was dropped */
        ph_timer_after(line->deadline, 0);
    }
    if (line->out.capacity > KEPT_BUFFER_BYTES)
        ph_buf_free(&line->out);
}

void ph_nodera_carrier_send(ph_nodera_carrier *line, ph_bytes frame) {
    size_t begun = begin(line);
    if (line->config.is_circuit)
        ph_circuit_seal(&line->circuit, frame, &line->out);
    else
        ph_buf_put(&line->out, frame.data, frame.len);
    send_record(line, begun);
}

static bool take_opening(ph_nodera_carrier *line, ph_bytes record) {
    const ph_nodera_carrier_config *config = &line->config;
    ph_answer peer = {.id = config->peer};
    if (!config->is_circuit && line->phase == AWAITING_FIRST) {
        const uint8_t *theirs = ph_challenge_parse(record);
        if (!theirs || memcmp(theirs, line->challenge, sizeof line->challenge) == 0)
            return false;
        size_t begun = begin(line);
        ph_answer_put(&line->out, theirs, &config->self, ph_text_bytes(config->route), config->keypair);
        send_record(line, begun);
        line->phase = AWAITING_ANSWER;
        return true;
    }
    if (!(config->is_circuit ? (peer.key = ph_circuit_take_hello(&line->circuit, record)) != NULL
                             : ph_answer_parse(record, line->challenge, &peer)) ||
        ph_node_id_equal(&peer.id, &config->self))
        return false;
    line->phase = OPEN;
    ph_timer_at(line->deadline, PH_NEVER);
    ph_conn_limit(line->conn, PH_FRAME_MAX_BYTES + PH_CONN_MAX_KEPT_BYTES, MAX_BACKLOG_BYTES);
    line->callbacks->ready(line->context, &peer);
    return true;
}

static bool take_record(ph_nodera_carrier *line, ph_bytes record) {
    if (line->phase != OPEN)
        return take_opening(line, record);
    line->in.len = 0;
    if (line->config.is_circuit && !ph_circuit_open(&line->circuit, record, &line->in))
        return false;
    line->callbacks->frame(line->context, line->config.is_circuit ? ph_buf_bytes(&line->in) : record);
    return true;
}

static size_t on_input(void *context, ph_bytes input) {
    ph_nodera_carrier *line = context;
    size_t used = 0;
    ph_bytes record;
    ph_record_state state = PH_RECORD_WHOLE;
    line->delivering = true;
    while (!line->closed && state == PH_RECORD_WHOLE) {
        state = ph_record_take(input, &used, line->phase == OPEN ? PH_FRAME_MAX_BYTES : PH_CARRIER_MAX_OPENING_BYTES,
                               &record);
        if (state == PH_RECORD_WHOLE && !take_record(line, record))
            state = PH_RECORD_TOO_LARGE;
    }
    if (!line->closed && state == PH_RECORD_TOO_LARGE)
        line->callbacks->ended(line->context);
    line->delivering = false;
    if (line->closed)
        destroy(line);
    return used;
}

static void on_drained(void *context) {
    const ph_nodera_carrier *line = context;
    if (line->phase == OPEN)
        line->callbacks->drained(line->context);
}

static void on_failed(void *context, int status PH_UNUSED) {
    on_deadline(context);
}

ph_nodera_carrier *ph_nodera_carrier_new(uv_loop_t *loop, ph_conn *conn, const ph_nodera_carrier_config *config,
                                         const ph_nodera_carrier_callbacks *callbacks, void *context) {
    static const ph_conn_callbacks on_conn = {.input = on_input, .drained = on_drained, .failed = on_failed};
    ph_nodera_carrier *line = ph_alloc(sizeof *line);
    *line = (ph_nodera_carrier){.conn = conn,
                                .config = *config,
                                .deadline = ph_timer_new(loop, on_deadline, line),
                                .callbacks = callbacks,
                                .context = context};
    ph_timer_after(line->deadline, OPENING_MS);
    ph_conn_hand_over(conn, &on_conn, line);
    ph_conn_limit_unsent(conn, UNSENT_BYTES);
    ph_conn_resume(conn);
    randombytes_buf(line->challenge, sizeof line->challenge);
    randombytes_buf(line->circuit.secret, sizeof line->circuit.secret);
    size_t begun = begin(line);
    if (config->is_circuit)
        ph_circuit_put_hello(&line->out, &line->circuit, config->keypair);
    else
        ph_challenge_put(&line->out, line->challenge);
    send_record(line, begun);
    return line;
}

void ph_nodera_carrier_hand_over(ph_nodera_carrier *line, const ph_nodera_carrier_callbacks *callbacks, void *context) {
    line->callbacks = callbacks;
    line->context = context;
}

size_t ph_nodera_carrier_backlog(const ph_nodera_carrier *line) {
    return ph_conn_backlog(line->conn);
}

ph_addr ph_nodera_carrier_address(const ph_nodera_carrier *line) {
    return ph_conn_peer(line->conn);
}
