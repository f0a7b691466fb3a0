/* The fields of events and descriptions. A field that is missing, or of another type, reads as empty. */
#pragma once

#include "base/event.h"

static inline const char *ph_field_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline long long ph_field_number(const json_t *object, const char *key) {
    return (long long)json_number_value(json_object_get(object, key));
}

static inline bool ph_field_true(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static inline bool ph_field_is(const json_t *object, const char *key, const char *text) {
    return strcmp(ph_field_text(object, key), text) == 0;
}

/* {reason, cause, message} */
static inline json_t *ph_error_json(const ph_error *error) {
    json_t *fields = ph_json_reason(ph_error_reason(error->code), error->cause);
    json_object_set_new(fields, "message", ph_json_text(error->message));
    return fields;
}
