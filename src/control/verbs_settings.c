/* CONFIG, which lasts until the daemon stops, and TELEMETRY, which is always denied. */
#include "control/internal.h"

#include <strings.h>

typedef enum { UPLOAD, DOWNLOAD, PAUSED, CONNECTIONS, BUDGET, PERIOD, TRACKERS, NEEDS_RESTART, NOT_ENFORCED } effect;

static const struct {
    const char *key;
    effect effect;
    const char *why_not;
} settings[] = {
    {"network.max_upload_bytes_per_sec", UPLOAD, NULL},
    {"network.max_download_bytes_per_sec", DOWNLOAD, NULL},
    {"behavior.transfers_paused", PAUSED, NULL},
    {"network.max_connections", CONNECTIONS, NULL},
    {"storage.replication_budget_bytes", BUDGET, NULL},
    {"storage.replication_sweep_seconds", PERIOD, NULL},
    {"network.default_trackers", TRACKERS, NULL},
    {"network.port_range", NEEDS_RESTART, NULL},
    {"network.rendezvous_endpoints", NEEDS_RESTART, NULL},
    {"network.p2p_port", NEEDS_RESTART, NULL},
    {"network.max_upload_slots_per_world", NOT_ENFORCED, "peers are served in turn, within the upload limit"},
    {"network.max_connections_per_world", NOT_ENFORCED, "one connection serves every world"},
    {"network.unlimited_connections_only", NOT_ENFORCED, "peers do not say what their limits are"},
    {"storage.peer_worlds_dir", NOT_ENFORCED, "worlds are kept in Porthole's store, which PORTHOLE_HOME moves"},
};

static json_t *read_settings(const ph_nodera_node *node) {
    const ph_service_list *list = &ph_nodera_node_services(node)->trackers;
    const ph_budget *budget = ph_nodera_node_budget(node);
    ph_nodera_limits limits = ph_nodera_node_limits(node);
    char text[PH_SERVICE_ADDR_TEXT_BYTES];
    json_t *trackers = json_array();
    for (const ph_service_addr *each = list->items; each < list->items + list->count; each++)
        json_array_append_new(trackers,
                              json_sprintf("%s://%s", each->udp ? "udp" : "tcp", ph_service_addr_text(text, each)));
    return json_pack("{sI sI sb sI sI sI so}", settings[UPLOAD].key, (json_int_t)budget->upload_bytes_per_second,
                     settings[DOWNLOAD].key, (json_int_t)budget->download_bytes_per_second, settings[PAUSED].key,
                     budget->paused, settings[CONNECTIONS].key, (json_int_t)limits.max_peers, settings[BUDGET].key,
                     (json_int_t)limits.replication_bytes, settings[PERIOD].key,
                     (json_int_t)limits.replication_period_s, settings[TRACKERS].key, trackers);
}

static int set_trackers(ph_nodera_node *node, const json_t *value, const char *text, ph_error *error) {
    ph_service_list list = {0};
    for (size_t i = 0; i < (json_is_array(value) ? json_array_size(value) : 1); i++) {
        const char *item = json_string_value(json_is_array(value) ? json_array_get(value, i) : value);
        if (!item || ph_service_list_parse(&list, ph_text_bytes(item), 0))
            return ph_refuse(error, "malformed tracker endpoint: %s", item ? item : text);
    }
    ph_nodera_node_add_trackers(node, &list);
    return 0;
}

static int apply(ph_nodera_node *node, effect what, const json_t *value, const char *text, ph_error *error) {
    ph_budget *budget = ph_nodera_node_budget(node);
    ph_nodera_limits limits = ph_nodera_node_limits(node);
    if (what == TRACKERS)
        return set_trackers(node, value, text, error);
    if (what == PAUSED) {
        if (strcasecmp(text, "true") != 0 && strcasecmp(text, "false") != 0)
            return ph_refuse(error, "expected true/false, got '%s'", text);
        budget->paused = strcasecmp(text, "true") == 0;
        return 0;
    }
    char *end;
    long long given = strtoll(text, &end, 10);
    uint64_t number = given > 0 ? (uint64_t)given : 0;
    if (*end || end == text)
        return ph_refuse(error, "expected a number, got '%s'", text);
    if (what == UPLOAD)
        budget->upload_bytes_per_second = number;
    else if (what == DOWNLOAD)
        budget->download_bytes_per_second = number;
    else if (what == CONNECTIONS)
        limits.max_peers = number;
    else if (what == BUDGET)
        limits.replication_bytes = number;
    else
        limits.replication_period_s = number;
    ph_nodera_node_set_limits(node, limits);
    return 0;
}

static void take_setting(ph_nodera_node *node, const char *key, const json_t *value, json_t *answer) {
    size_t i = 0;
    while (i < PH_COUNT(settings) && strcmp(settings[i].key, key) != 0)
        i++;
    char *text = json_is_string(value) ? ph_strdup(json_string_value(value)) : json_dumps(value, JSON_ENCODE_ANY);
    ph_error error;
    const char *why_not = i == PH_COUNT(settings) ? "unknown setting" : settings[i].why_not;
    bool is_later = !why_not && settings[i].effect == NEEDS_RESTART;
    if (!why_not && !is_later && apply(node, settings[i].effect, value, text, &error))
        why_not = error.message;
    if (why_not)
        json_object_set_new(json_object_get(answer, "rejected"), key, ph_json_text(why_not));
    else
        json_array_append_new(json_object_get(answer, is_later ? "restart_required" : "applied"), json_string(key));
    free(text);
}

static int config(ph_control_request *r, ph_error *error) {
    if (!*r->line.args[0])
        return ph_reply_json(r, read_settings(r->node));
    ph_bytes payload = ph_arg_bytes(r, 0);
    if (!payload.len)
        return ph_refuse(error, "malformed base64 config payload");
    json_t *given = json_loadb((const char *)payload.data, payload.len, 0, NULL), *value;
    if (!json_is_object(given)) {
        json_decref(given);
        return ph_refuse(error, "config payload is not a flat JSON object");
    }
    json_t *answer = json_pack("{s[] s[] s{}}", "applied", "restart_required", "rejected");
    const char *key;
    json_object_foreach (given, key, value)
        take_setting(r->node, key, value, answer);
    json_decref(given);
    return ph_reply_json(r, answer);
}

json_t *ph_control_telemetry(void) {
    return json_pack("{ss ss si si si si ss}", "consent", "denied", "endpoint", "", "queued", 0, "dropped", 0, "sent",
                     0, "last_attempt", 0, "last_error", "");
}

static int telemetry(ph_control_request *r, ph_error *error) {
    const char *action = r->line.args[0], *value = r->line.args[1];
    if (strcasecmp(action, "GET") == 0)
        return ph_reply_json(r, ph_control_telemetry());
    if (strcasecmp(action, "SET") == 0)
        return strcasecmp(value, "granted") == 0 || strcasecmp(value, "denied") == 0
                   ? ph_reply_ok(r)
                   : ph_refuse(error, "decision must be granted or denied");
    if (strcasecmp(action, "EVENT") != 0)
        return ph_refuse(error, "unknown telemetry action");
    return ph_arg_bytes(r, 1).len ? ph_reply_ok(r)
                                  : ph_refuse(error, *value ? "event payload is not base64" : "empty event");
}

const ph_verb ph_setting_verbs[] = {{"CONFIG", config}, {"TELEMETRY", telemetry}, {0}};
