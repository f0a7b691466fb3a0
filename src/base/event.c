#include "base/event.h"

#include "base/text.h"

void ph_emit(const ph_events *events, const char *name, json_t *fields, const char *format, ...) {
    json_t *event = json_pack("{ss}", "event", name);
    if (fields)
        json_object_update_new(event, fields);
    if (format) {
        va_list args;
        va_start(args, format);
        char *message = ph_vformat(format, args);
        va_end(args);
        json_object_set_new(event, "message", ph_json_text(message));
        free(message);
    }
    if (events && events->receive)
        events->receive(events->context, event);
    json_decref(event);
}

void ph_emit_error(const ph_events *events, const ph_error *error) {
    ph_emit(events, "error", ph_json_reason(ph_error_reason(error->code), error->cause), "%s", error->message);
}

void ph_emit_progress(const ph_events *events, const char *task, uint64_t done, uint64_t total) {
    json_t *fields =
        json_pack("{so sI sI}", "task", ph_json_text(task), "done", (json_int_t)done, "total", (json_int_t)total);
    ph_emit(events, "progress", fields, NULL);
}

json_t *ph_json_reason(const char *reason, const char *cause) {
    return json_pack("{ss ss*}", "reason", reason, "cause", *cause ? cause : NULL);
}

json_t *ph_json_text(const char *text) {
    json_t *string = json_string(text);
    if (!string) {
        char *clean = ph_strdup(text);
        string = json_string(ph_text_clean(clean, strlen(text) + 1, ph_text_bytes(text)));
        free(clean);
    }
    return string;
}

json_t *ph_json_hex(const void *bytes, size_t len) {
    char *hex = ph_alloc(2 * len + 1);
    json_t *string = json_string(ph_hex(hex, bytes, len));
    free(hex);
    return string;
}
