/* One request on the control port: its arguments, and its answer. */
#include "base/text.h"
#include "control/internal.h"

#include <errno.h>

enum { LINGER_MS = 500 }; /* for the answer to leave */

void ph_control_release(ph_control_request *r) {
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

void ph_control_say(ph_control_request *r, const char *line) {
    char *whole = ph_format("%s\n", line);
    if (r->conn && !ph_conn_write(r->conn, ph_text_bytes(whole))) {
        r->stream = NULL;
        ph_timer_after(r->timer, 0);
    }
    free(whole);
}

void ph_control_say_json(ph_control_request *r, const json_t *object) {
    char *text = json_dumps(object, JSON_COMPACT);
    ph_control_say(r, text);
    free(text);
}

static int answer(ph_control_request *r, const char *word, const char *text) {
    char *line = ph_format("NODERA-%s%s%s", word, *text ? " " : "", text);
    ph_control_say(r, ph_text_clean(line, strlen(line) + 1, ph_text_bytes(line)));
    free(line);
    ph_control_release(r);
    return 0;
}

int ph_reply(ph_control_request *r, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = ph_vformat(format, args);
    va_end(args);
    answer(r, "OK", text);
    free(text);
    return 0;
}

int ph_reply_error(ph_control_request *r, const char *message) {
    return answer(r, "ERR", message);
}

int ph_reply_ok(ph_control_request *r) {
    return answer(r, "OK", "");
}

int ph_reply_json(ph_control_request *r, json_t *object) {
    ph_control_say_json(r, object);
    json_decref(object);
    ph_control_release(r);
    return 0;
}

static void on_completed(void *context, json_t *result, const ph_error *error) {
    ph_control_request *r = context;
    r->working = false;
    if (error)
        answer(r, "ERR", error->message);
    else
        r->then(r, result);
}

ph_completion ph_control_await(ph_control_request *r, void (*then)(ph_control_request *request, json_t *result)) {
    r->working = true;
    r->then = then;
    return (ph_completion){on_completed, r, r->progress.receive ? &r->progress : NULL};
}

ph_bytes ph_arg_bytes(ph_control_request *r, size_t index) {
    r->decoded[index].len = 0;
    ph_base64_decode(&r->decoded[index], r->line.args[index]);
    return ph_buf_bytes(&r->decoded[index]);
}

int64_t ph_arg_number(const ph_control_request *r, size_t index, int64_t fallback) {
    char *end;
    errno = 0;
    int64_t number = strtoll(r->line.args[index], &end, 10);
    return errno || *end || end == r->line.args[index] ? fallback : number;
}

int ph_arg_world(ph_control_request *r, ph_error *error) {
    if (!*r->line.args[0])
        return ph_refuse(error, "missing worldId");
    return ph_unhex(&r->world, sizeof r->world, r->line.args[0]) ? 0 : ph_refuse(error, "malformed worldId");
}

const ph_public_world *ph_arg_known_world(ph_control_request *r) {
    return ph_arg_world(r, NULL) ? NULL : ph_registry_find(ph_nodera_node_registry(r->node), &r->world);
}

json_t *ph_json_base64(ph_bytes bytes) {
    ph_buf text = {0};
    ph_base64_encode(&text, bytes);
    json_t *string = json_string((const char *)text.data);
    ph_buf_free(&text);
    return string;
}
