/* The verbs whose answers go on, and the events that they carry. */
#include "control/internal.h"
#include "os/clock.h"

#include <strings.h>

enum { KEPT_EVENTS = 256, KEEPALIVE_MS = 15000, DEFAULT_WATCH_MS = 250, MIN_WATCH_MS = 50, MAX_WATCH_MS = 10000 };

static void sample(ph_control_request *r) {
    json_t *state = ph_control_state(r->control);
    char *text = json_dumps(state, JSON_COMPACT);
    ph_hash hash = ph_hash_of(ph_text_bytes(text));
    if (!ph_hash_equal(&hash, &r->world))
        ph_control_say(r, text);
    r->world = hash;
    free(text);
    json_decref(state);
}

static int watch(ph_control_request *r, ph_error *error PH_UNUSED) {
    int64_t every_ms = ph_arg_number(r, 0, 0);
    r->stream = sample;
    ph_timer_every(r->timer,
                   every_ms > 0 ? (uint64_t)PH_MIN(PH_MAX(every_ms, MIN_WATCH_MS), MAX_WATCH_MS) : DEFAULT_WATCH_MS);
    sample(r);
    return 0;
}

/* Takes `attributes`. */
static json_t *event_json(const ph_control *control, const char *name, json_t *attributes) {
    return json_pack("{sI ss sI so}", "seq", (json_int_t)control->sequence, "event", name, "at",
                     (json_int_t)ph_unix_ms(), "attributes", attributes);
}

static void keep_alive(ph_control_request *r) {
    json_t *event = event_json(r->control, "keepalive", json_object());
    ph_control_say_json(r, event);
    json_decref(event);
}

static int events(ph_control_request *r, ph_error *error PH_UNUSED) {
    int64_t seen = ph_arg_number(r, 0, 0);
    if (seen > (int64_t)r->control->sequence) /* the caller's cursor is from before a restart */
        r->control->sequence = (uint64_t)PH_MIN(seen, INT32_MAX);
    r->stream = keep_alive;
    ph_timer_every(r->timer, KEEPALIVE_MS);
    size_t i;
    json_t *event;
    json_array_foreach (r->control->events, i, event)
        if (json_integer_value(json_object_get(event, "seq")) > seen)
            ph_control_say_json(r, event);
    return 0;
}

void ph_control_tell(ph_control *control, json_t *event) {
    const char *name = json_string_value(json_object_get(event, "event"));
    if (!control || !strchr(name, '.'))
        return;
    json_t *attributes = json_copy(event);
    json_object_del(attributes, "event");
    json_object_del(attributes, "message");
    control->sequence++;
    json_t *told = event_json(control, name, attributes);
    if (json_array_size(control->events) == KEPT_EVENTS)
        json_array_remove(control->events, 0);
    json_array_append_new(control->events, told);
    ph_control_request *r;
    LIST_FOREACH (r, &control->requests, entry)
        if (r->stream == keep_alive)
            ph_control_say_json(r, told);
}

static int test(ph_control_request *r, ph_error *error) {
    const char *role = r->control->test_role, *action = r->line.args[0];
    if (!role)
        return ph_refuse(error, "unsupported");
    if (strcasecmp(action, "ROLE") == 0 || strcasecmp(action, "READY") == 0)
        return ph_reply(r, "%s%s", strcasecmp(action, "ROLE") == 0 ? "" : "ready ", role);
    if (strcasecmp(action, "DRIVE") != 0)
        return ph_refuse(error, "unknown test action '%s' (ROLE|READY|DRIVE)", action);
    if (!*r->line.args[1])
        return ph_refuse(error, "drive needs an action");
    ph_buf words = {0};
    for (size_t i = 1; i < PH_CONTROL_MAX_ARGS && *r->line.args[i]; i++)
        ph_buf_printf(&words, "%s%s", i > 1 ? " " : "",
                      (i + 1 < PH_CONTROL_MAX_ARGS ? r->line.args : r->line.rests)[i]);
    json_t *event =
        json_pack("{ss ss so}", "event", "test.drive", "role", role, "action", ph_json_text((char *)words.data));
    ph_control_tell(r->control, event);
    json_decref(event);
    ph_buf_free(&words);
    return ph_reply(r, "%llu", (unsigned long long)r->control->sequence);
}

const ph_verb ph_stream_verbs[] = {{"WATCH", watch}, {"EVENTS", events}, {"TEST", test}, {0}};
