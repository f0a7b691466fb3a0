#include "base/conditions.h"

void ph_conditions_raise(ph_conditions *conditions, const char *reason, json_t *fields, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *message = ph_vformat(format, args);
    va_end(args);
    json_t *condition = json_pack("{ss so}", "reason", reason, "message", ph_json_text(message));
    free(message);
    if (fields)
        json_object_update_new(condition, fields);
    if (!conditions->by_reason)
        conditions->by_reason = json_object();
    if (!json_equal(condition, json_object_get(conditions->by_reason, reason)))
        ph_emit(conditions->events, "notice", json_incref(condition), NULL);
    json_object_set_new(conditions->by_reason, reason, condition);
}

void ph_conditions_clear(ph_conditions *conditions, const char *reason) {
    json_object_del(conditions->by_reason, reason);
}

bool ph_conditions_hold(const ph_conditions *conditions, const char *reason) {
    return json_object_get(conditions->by_reason, reason) != NULL;
}

json_t *ph_conditions_json(const ph_conditions *conditions) {
    json_t *list = json_array(), *condition;
    const char *reason;
    json_object_foreach (conditions->by_reason, reason, condition)
        json_array_append_new(list, json_deep_copy(condition));
    return list;
}

void ph_conditions_free(ph_conditions *conditions) {
    json_decref(conditions->by_reason);
    conditions->by_reason = NULL;
}
