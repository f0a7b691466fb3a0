/* Takes one line from each connection, runs its verb, and sends the answer. */
#include "control/internal.h"
#include "nodera/nodera_home.h"

enum { MAX_REQUESTS = 128 };
enum { LINE_MS = 3000 }; /* a stock worker's wait for the line */

static const ph_verb *find_verb(const char *word) {
    static const ph_verb *const tables[] = {ph_world_verbs, ph_key_verbs,     ph_content_verbs,
                                            ph_state_verbs, ph_setting_verbs, ph_stream_verbs};
    for (size_t i = 0; i < PH_COUNT(tables) && strncmp(word, "NODERA-", 7) == 0; i++)
        for (const ph_verb *verb = tables[i]; verb->name; verb++)
            if (strcmp(verb->name, word + 7) == 0)
                return verb;
    return NULL;
}

static void serve(ph_control_request *r) {
    ph_timer_at(r->timer, PH_NEVER);
    const ph_verb *verb = ph_control_line_parse(&r->line, ph_buf_bytes(&r->input)) ? find_verb(r->line.verb) : NULL;
    ph_error error = {.code = PH_ERR_USAGE, .message = "unknown verb"};
    if (!verb || verb->run(r, &error))
        ph_reply_error(r, error.message);
}

static size_t on_input(void *context, ph_bytes input) {
    ph_control_request *r = context;
    size_t len = 0;
    if (r->line.words)
        return input.len;
    while (len < input.len && input.data[len] != '\n' && input.data[len] != '\r')
        len++;
    ph_buf_put(&r->input, input.data, len);
    if (r->input.len > PH_CONTROL_MAX_LINE_BYTES)
        ph_reply_error(r, "line too long");
    else if (len < input.len)
        serve(r);
    return input.len;
}

static void on_ended(void *context) {
    ph_control_request *r = context;
    if (!r->line.words)
        serve(r);
}

static void on_failed(void *context, int status PH_UNUSED) {
    ph_control_release(context);
}

static void on_timer(void *context) {
    ph_control_request *r = context;
    if (r->stream)
        r->stream(r);
    else
        ph_control_release(r);
}

static void on_accepted(void *context, ph_tcp *tcp, const ph_addr *peer PH_UNUSED) {
    static const ph_conn_callbacks on_conn = {.input = on_input, .ended = on_ended, .failed = on_failed};
    ph_control *control = context;
    if (control->request_count >= MAX_REQUESTS || !ph_tcp_peer_is_ours(tcp)) {
        ph_tcp_close(tcp);
        return;
    }
    ph_control_request *r = ph_memdup(&(ph_control_request){.control = control, .node = control->node}, sizeof *r);
    r->conn = ph_conn_adopt(tcp, &on_conn, r);
    r->timer = ph_timer_new(control->loop, on_timer, r);
    ph_timer_after(r->timer, LINE_MS);
    LIST_INSERT_HEAD(&control->requests, r, entry);
    control->request_count++;
}

int ph_control_open(uv_loop_t *loop, ph_nodera_node *node, const char *test_role, ph_control **opened,
                    ph_error *error) {
    ph_addr addr;
    const char *host = ph_nodera_variable("CONTROL_HOST", "127.0.0.1");
    if (!ph_addr_parse(&addr, host, (uint16_t)ph_nodera_number("CONTROL_PORT", UINT16_MAX, PH_CONTROL_PORT)) ||
        !ph_addr_is_loopback(&addr))
        return ph_fail(error, PH_ERR_BAD_CONFIG, "NODERA_CONTROL_HOST must be a loopback address, not \"%s\".", host);
    ph_control *control = ph_alloc(sizeof *control);
    *control = (ph_control){
        .loop = loop, .node = node, .test_role = test_role, .events = json_array(), .started_ms = uv_now(loop)};
    int status = ph_listener_open(loop, &addr, on_accepted, control, &control->listener, error);
    if (status == PH_ERR_PORT_IN_USE)
        ph_error_set(error, status,
                     "The control port, %u, is taken, perhaps by a Nodera worker or another user's daemon. Stop that, "
                     "or set NODERA_CONTROL_PORT.",
                     ph_addr_port(&addr));
    if (status)
        ph_control_close(control);
    else
        *opened = control;
    return status;
}

void ph_control_close(ph_control *control) {
    if (!control)
        return;
    for (ph_control_request *r = LIST_FIRST(&control->requests), *next; r; r = next) {
        next = LIST_NEXT(r, entry);
        ph_control_release(r);
    }
    ph_listener_close(control->listener);
    json_decref(control->events);
    free(control);
}
