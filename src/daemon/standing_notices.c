#include "daemon/standing_notices.h"

#include "base/json.h"

static const struct {
    const char *reason;
    const char *ended_by[2]; /* events' names or reasons */
    const char *phase;       /* the one in which it holds; NULL for any */
} rules[] = {
    {"copy_failed", {"synced"}, "guest"},
    {"folder_busy", {"game_starting"}, NULL},
    {"game_not_started", {"game_listening"}, "serving"},
    {"game_slow", {"hosting", "game_starting"}, "starting"},
    {"game_still_stopping", {"game_starting"}, "stopping_game"},
    {"new_folder", {"taking_over"}, NULL},
    {"no_dht", {"peer", "reach"}, "guest"},
    {"no_path", {"path"}, NULL},
    {"nothing_listening", {"game_listening", "wrong_protocol"}, "serving"},
    {"reach", {0}, "serving"},
    {"server_lost", {"server_back"}, NULL},
    {"stray_answer", {"game_starting"}, "serving"},
    {"switching", {"game_starting"}, "stopping_game"},
    {"wrong_protocol", {"game_listening", "nothing_listening"}, "serving"},
};

static bool is_called(const json_t *event, const char *name) {
    return name && (ph_field_is(event, "event", name) || ph_field_is(event, "reason", name));
}

void ph_standing_notices_take(json_t *standing, json_t *event) {
    bool is_good_news = ph_field_is(event, "reason", "reach") && !json_object_get(event, "cause");
    for (size_t i = 0; i < PH_COUNT(rules); i++) {
        bool is_this = ph_field_is(event, "event", "notice") && ph_field_is(event, "reason", rules[i].reason);
        if (is_this && !is_good_news)
            json_object_set_new(standing, rules[i].reason, json_copy(event));
        else if (is_this || is_called(event, rules[i].ended_by[0]) || is_called(event, rules[i].ended_by[1]))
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
