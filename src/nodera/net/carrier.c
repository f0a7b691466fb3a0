#include "nodera/net/carrier.h"

#include "io/timer.h"
#include "wire/message.h"
#include "wire/record.h"

#include <sodium.h>

enum {
    OPENING_MS = 10000, /* a stock peer's one thread can be busy for seconds */
    LINGER_MS = 500,    /* for our goodbye to leave */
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

static void destroy(ph_nodera_carrier *carrier) {
    ph_circuit_free(&carrier->circuit);
    ph_buf_free(&carrier->out);
    ph_buf_free(&carrier->in);
    free(carrier);
}

void ph_nodera_carrier_close(ph_nodera_carrier *carrier) {
    if (!carrier)
        return;
    if (carrier->phase == OPEN)
        ph_conn_finish(carrier->conn, LINGER_MS);
    else
        ph_conn_close(carrier->conn);
    ph_timer_close(carrier->deadline);
    carrier->closed = true;
    if (!carrier->delivering)
        destroy(carrier);
}

static void on_deadline(void *context) {
    const ph_nodera_carrier *carrier = context;
    carrier->callbacks->ended(carrier->context);
}

static size_t begin(ph_nodera_carrier *carrier) {
    carrier->out.len = 0;
    return ph_record_begin(&carrier->out);
}

static void send_record(ph_nodera_carrier *carrier, size_t begun) {
    ph_record_end(&carrier->out, begun);
    if (!ph_conn_write(carrier->conn, ph_buf_bytes(&carrier->out))) {
        ph_conn_end(carrier->conn); /* nothing may follow a frame that was dropped */
        ph_timer_after(carrier->deadline, 0);
    }
    if (carrier->out.capacity > KEPT_BUFFER_BYTES)
        ph_buf_free(&carrier->out);
}

void ph_nodera_carrier_send(ph_nodera_carrier *carrier, ph_bytes frame) {
    size_t begun = begin(carrier);
    if (carrier->config.is_circuit)
        ph_circuit_seal(&carrier->circuit, frame, &carrier->out);
    else
        ph_buf_put(&carrier->out, frame.data, frame.len);
    send_record(carrier, begun);
}

static bool take_opening(ph_nodera_carrier *carrier, ph_bytes record) {
    const ph_nodera_carrier_config *config = &carrier->config;
    ph_answer peer = {.id = config->peer};
    if (!config->is_circuit && carrier->phase == AWAITING_FIRST) {
        const uint8_t *theirs = ph_challenge_parse(record);
        if (!theirs || memcmp(theirs, carrier->challenge, sizeof carrier->challenge) == 0)
            return false;
        size_t begun = begin(carrier);
        ph_answer_put(&carrier->out, theirs, &config->self, ph_text_bytes(config->route), config->keypair);
        send_record(carrier, begun);
        carrier->phase = AWAITING_ANSWER;
        return true;
    }
    if (!(config->is_circuit ? (peer.key = ph_circuit_take_hello(&carrier->circuit, record)) != NULL
                             : ph_answer_parse(record, carrier->challenge, &peer)) ||
        ph_node_id_equal(&peer.id, &config->self))
        return false;
    carrier->phase = OPEN;
    ph_timer_at(carrier->deadline, PH_NEVER);
    ph_conn_limit(carrier->conn, PH_FRAME_MAX_BYTES + PH_CONN_MAX_KEPT_BYTES, MAX_BACKLOG_BYTES);
    carrier->callbacks->ready(carrier->context, &peer);
    return true;
}

static bool take_record(ph_nodera_carrier *carrier, ph_bytes record) {
    if (carrier->phase != OPEN)
        return take_opening(carrier, record);
    carrier->in.len = 0;
    if (carrier->config.is_circuit && !ph_circuit_open(&carrier->circuit, record, &carrier->in))
        return false;
    carrier->callbacks->frame(carrier->context, carrier->config.is_circuit ? ph_buf_bytes(&carrier->in) : record);
    return true;
}

static size_t on_input(void *context, ph_bytes input) {
    ph_nodera_carrier *carrier = context;
    size_t used = 0;
    ph_bytes record;
    ph_record_state state = PH_RECORD_WHOLE;
    carrier->delivering = true;
    while (!carrier->closed && state == PH_RECORD_WHOLE) {
        state = ph_record_take(input, &used, carrier->phase == OPEN ? PH_FRAME_MAX_BYTES : PH_CARRIER_MAX_OPENING_BYTES,
                               &record);
        if (state == PH_RECORD_WHOLE && !take_record(carrier, record))
            state = PH_RECORD_TOO_LARGE;
    }
    if (!carrier->closed && state == PH_RECORD_TOO_LARGE)
        carrier->callbacks->ended(carrier->context);
    carrier->delivering = false;
    if (carrier->closed)
        destroy(carrier);
    return used;
}

static void on_drained(void *context) {
    const ph_nodera_carrier *carrier = context;
    if (carrier->phase == OPEN)
        carrier->callbacks->drained(carrier->context);
}

static void on_failed(void *context, int status PH_UNUSED) {
    on_deadline(context);
}

ph_nodera_carrier *ph_nodera_carrier_new(uv_loop_t *loop, ph_conn *conn, const ph_nodera_carrier_config *config,
                                         const ph_nodera_carrier_callbacks *callbacks, void *context) {
    static const ph_conn_callbacks on_conn = {.input = on_input, .drained = on_drained, .failed = on_failed};
    ph_nodera_carrier *carrier = ph_alloc(sizeof *carrier);
    *carrier = (ph_nodera_carrier){.conn = conn,
                                   .config = *config,
                                   .deadline = ph_timer_new(loop, on_deadline, carrier),
                                   .callbacks = callbacks,
                                   .context = context};
    ph_timer_after(carrier->deadline, OPENING_MS);
    ph_conn_hand_over(conn, &on_conn, carrier);
    ph_conn_limit_unsent(conn, UNSENT_BYTES);
    ph_conn_resume(conn);
    randombytes_buf(carrier->challenge, sizeof carrier->challenge);
    randombytes_buf(carrier->circuit.secret, sizeof carrier->circuit.secret);
    size_t begun = begin(carrier);
    if (config->is_circuit)
        ph_circuit_put_hello(&carrier->out, &carrier->circuit, config->keypair);
    else
        ph_challenge_put(&carrier->out, carrier->challenge);
    send_record(carrier, begun);
    return carrier;
}

void ph_nodera_carrier_hand_over(ph_nodera_carrier *carrier, const ph_nodera_carrier_callbacks *callbacks,
                                 void *context) {
    carrier->callbacks = callbacks;
    carrier->context = context;
}

size_t ph_nodera_carrier_backlog(const ph_nodera_carrier *carrier) {
    return ph_conn_backlog(carrier->conn);
}

ph_addr ph_nodera_carrier_address(const ph_nodera_carrier *carrier) {
    return ph_conn_peer(carrier->conn);
}
