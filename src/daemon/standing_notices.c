#include "daemon/standing_notices.h"

#include "base/json.h"

static const struct {
    const char *reason;
    const char *ended_by; /* an event's name or reason; NULL for none */
    const char *phase;    /* the one in which it holds; NULL for any */
} rules[] = {
    {"server_lost", "server_back", NULL}, {"nothing_listening", "game_listening", "serving"},
    {"stray_answer", NULL, "serving"},    {"reach", NULL, "serving"},
    {"game_slow", "hosting", "starting"}, {"folder_busy", "game_starting", NULL},
    {"copy_failed", "synced", "guest"},
};

void ph_standing_notices_take(json_t *standing, json_t *event) {
    bool is_good_news = ph_field_is(event, "reason", "reach") && !json_object_get(event, "cause");
    for (size_t i = 0; i < PH_COUNT(rules); i++) {
        const char *end = rules[i].ended_by;
        bool is_this = ph_field_is(event, "event", "notice") && ph_field_is(event, "reason", rules[i].reason);
        if (is_this && !is_good_news)
            json_object_set_new(standing, rules[i].reason, json_copy(event));
        else if (is_this || (end && (ph_field_is(event, "event", end) || ph_field_is(event, "reason", end))))
            json_object_del(standing, rules[i].reason);
    }
}

static bool has_reason(const json_t *conditions, const char *reason) {
    for (size_t i = 0; i < json_array_size(conditions); i++)
        if (ph_field_is(json_array_get(conditions, i), "reason", reason))
            return true;
    return false;
}

void ph_standing_notices_describe(json_t *standing, json_t *room) {
    json_t *conditions = json_object_get(room, "conditions");
    for (size_t i = 0; i < PH_COUNT(rules); i++) {
        json_t *notice = json_object_get(standing, rules[i].reason);
        json_object_del(notice, "event");
        if (notice && (!rules[i].phase || ph_field_is(room, "phase", rules[i].phase)) &&
            !has_reason(conditions, rules[i].reason))
            json_array_append(conditions, notice);
    }
}
