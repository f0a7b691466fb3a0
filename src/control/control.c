/* Takes one line from each connection, runs its verb, and sends the answer. */
#include "base/text.h"
#include "control/request.h"
#include "nodera/nodera_home.h"
#include "os/socket_table.h"

#include <errno.h>
#include <unistd.h>

enum { MAX_REQUESTS = 128, LINE_MS = 3000, LINGER_MS = 500 };

static void let_go(ph_request *r) {
    ph_conn_finish(r->conn, LINGER_MS);
    ph_timer_close(r->timer);
    r->conn = NULL;
    r->timer = NULL;
    if (r->control) {
        LIST_REMOVE(r, entry);
        r->control->request_count--;
    }
    r->control = NULL;
    if (r->working)
        return;
    free(r->line.words);
    ph_buf_free(&r->input);
    for (size_t i = 0; i < PH_COUNT(r->decoded); i++)
        ph_buf_free(&r->decoded[i]);
    free(r);
}

void ph_request_say(ph_request *r, const char *line) {
    char *whole = ph_format("%s\n", line);
    if (r->conn && !ph_conn_write(r->conn, ph_text_bytes(whole))) {
        r->stream = NULL;
        ph_timer_after(r->timer, 0);
    }
    free(whole);
}

void ph_request_say_json(ph_request *r, const json_t *object) {
    char *text = json_dumps(object, JSON_COMPACT);
    ph_request_say(r, text);
    free(text);
}

static int answer(ph_request *r, const char *word, const char *text) {
    char *line = ph_format("NODERA-%s%s%s", word, *text ? " " : "", text);
    ph_request_say(r, ph_text_clean(line, strlen(line) + 1, ph_text_bytes(line)));
    free(line);
    let_go(r);
    return 0;
}

int ph_reply(ph_request *r, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = ph_vformat(format, args);
    va_end(args);
    answer(r, "OK", text);
    free(text);
    return 0;
}

int ph_reply_ok(ph_request *r) {
    return answer(r, "OK", "");
}

int ph_reply_json(ph_request *r, json_t *object) {
    ph_request_say_json(r, object);
    json_decref(object);
    let_go(r);
    return 0;
}

static void on_outcome(void *context, json_t *result, const ph_error *error) {
    ph_request *r = context;
    r->working = false;
    if (error)
        answer(r, "ERR", error->message);
    else
        r->then(r, result);
}

ph_outcome ph_request_await(ph_request *r, void (*then)(ph_request *request, json_t *result)) {
    r->working = true;
    r->then = then;
    return (ph_outcome){on_outcome, r, r->progress.receive ? &r->progress : NULL};
}

ph_bytes ph_arg_bytes(ph_request *r, size_t index) {
    r->decoded[index].len = 0;
    ph_base64_decode(&r->decoded[index], r->line.args[index]);
    return ph_buf_bytes(&r->decoded[index]);
}

int64_t ph_arg_number(const ph_request *r, size_t index, int64_t fallback) {
    char *end;
    errno = 0;
    int64_t number = strtoll(r->line.args[index], &end, 10);
    return errno || *end || end == r->line.args[index] ? fallback : number;
}

int ph_arg_world(ph_request *r, ph_error *error) {
    if (!*r->line.args[0])
        return ph_refuse(error, "missing worldId");
    return ph_unhex(&r->world, sizeof r->world, r->line.args[0]) ? 0 : ph_refuse(error, "malformed worldId");
}

json_t *ph_json_base64(ph_bytes bytes) {
    ph_buf text = {0};
    ph_base64_encode(&text, bytes);
    json_t *string = json_string((const char *)text.data);
    ph_buf_free(&text);
    return string;
}

static const ph_verb *find_verb(const char *word) {
    static const ph_verb *const tables[] = {ph_world_verbs, ph_key_verbs,     ph_content_verbs,
                                            ph_state_verbs, ph_setting_verbs, ph_stream_verbs};
    for (size_t i = 0; i < PH_COUNT(tables) && strncmp(word, "NODERA-", 7) == 0; i++)
        for (const ph_verb *verb = tables[i]; verb->name; verb++)
            if (strcmp(verb->name, word + 7) == 0)
                return verb;
    return NULL;
}

static void serve(ph_request *r) {
    ph_timer_at(r->timer, PH_NEVER);
    const ph_verb *verb = ph_control_line_parse(&r->line, ph_buf_bytes(&r->input)) ? find_verb(r->line.verb) : NULL;
    ph_error error = {PH_ERR_USAGE, "unknown verb"};
    if (!verb || verb->run(r, &error))
        answer(r, "ERR", error.message);
}

static size_t on_input(void *context, ph_bytes input) {
    ph_request *r = context;
    size_t len = 0;
    if (r->line.words)
        return input.len;
    while (len < input.len && input.data[len] != '\n' && input.data[len] != '\r')
        len++;
    ph_buf_put(&r->input, input.data, len);
    if (r->input.len > PH_CONTROL_MAX_LINE_BYTES)
        answer(r, "ERR", "line too long");
    else if (len < input.len)
        serve(r);
    return input.len;
}

static void on_ended(void *context) {
    ph_request *r = context;
    if (!r->line.words)
        serve(r);
}

static void on_failed(void *context, int status PH_UNUSED) {
    let_go(context);
}

static void on_timer(void *context) {
    ph_request *r = context;
    if (r->stream)
        r->stream(r);
    else
        let_go(r);
}

static void on_accepted(void *context, int fd, const ph_addr *peer PH_UNUSED) {
    static const ph_conn_callbacks on_conn = {.input = on_input, .ended = on_ended, .failed = on_failed};
    ph_control *control = context;
    if (control->request_count >= MAX_REQUESTS || !ph_socket_table_peer_is_ours(fd)) {
        close(fd);
        return;
    }
    ph_request *r = ph_memdup(&(ph_request){.control = control, .nodera = control->nodera}, sizeof *r);
    r->conn = ph_conn_accept(control->loop, fd, &on_conn, r);
    r->timer = ph_timer_new(control->loop, on_timer, r);
    ph_timer_after(r->timer, LINE_MS);
    LIST_INSERT_HEAD(&control->requests, r, entry);
    control->request_count++;
}

int ph_control_open(uv_loop_t *loop, ph_nodera_node *nodera, const char *test_role, ph_control **opened,
                    ph_error *error) {
    ph_addr addr;
    const char *host = ph_nodera_variable("CONTROL_HOST", "127.0.0.1");
    if (!ph_addr_parse(&addr, host, (uint16_t)ph_nodera_number("CONTROL_PORT", UINT16_MAX, PH_CONTROL_PORT)) ||
        !ph_addr_is_loopback(&addr))
        return ph_fail(error, PH_ERR_BAD_CONFIG, "NODERA_CONTROL_HOST must be a loopback address, not \"%s\".", host);
    ph_control *control = ph_alloc(sizeof *control);
    *control = (ph_control){.loop = loop,
                            .nodera = nodera,
                            .test_role = test_role,
                            .events = json_array(),
                            .first_replication_bytes = nodera->config.replication_bytes};
    int status = ph_listener_new(loop, &addr, on_accepted, control, &control->listener, error);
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
    for (ph_request *r = LIST_FIRST(&control->requests), *next; r; r = next) {
        next = LIST_NEXT(r, entry);
        let_go(r);
    }
    ph_listener_close(control->listener);
    json_decref(control->events);
    free(control);
}
