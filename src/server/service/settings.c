#include "server/service/settings.h"

#include "base/text.h"
#include "config/config_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

typedef enum { NUMBER, SWITCH, TEXT, HEX, ADDRESS, ENDPOINTS, UNUSED } setting_type;

typedef struct {
    const char *key;
    uint16_t kind; /* 0 for both */
    setting_type type;
    size_t offset;
    const char *fallback;
    uint64_t min, max; /* a max of 0 is INT32_MAX, the most that stock peers read in a u32 */
} setting;

#define AT(member) .offset = offsetof(ph_service_settings, member)
#define TRACKER PH_SERVICE_TRACKER
#define RENDEZVOUS PH_SERVICE_RENDEZVOUS

/* In the order of their variables. */
static const setting table[] = {
    {"advertised_routes", 0, ENDPOINTS, AT(advertised_routes)},
    {"announce_clock_skew_seconds", TRACKER, NUMBER, AT(skew_seconds), "300", 0, INT64_MAX},
    {"announce_interval_seconds", TRACKER, NUMBER, AT(interval_seconds), "120", 1},
    {"bind_addr", TRACKER, ADDRESS, AT(bind_addr), "0.0.0.0:25600"},
    {"bind_addr", RENDEZVOUS, ADDRESS, AT(bind_addr), "0.0.0.0:25601"},
    {"circuit_bytes_per_second", RENDEZVOUS, NUMBER, AT(circuit_bytes_per_second), "0"},
    {"circuit_idle_timeout_seconds", RENDEZVOUS, NUMBER, AT(circuit_idle_seconds), "60", 1},
    {"clock_skew_seconds", RENDEZVOUS, NUMBER, AT(skew_seconds), "300", 0, INT64_MAX},
    {"discover_page_limit", RENDEZVOUS, NUMBER, AT(page_limit), "50", 1},
    {"drain_grace_seconds", TRACKER, NUMBER, AT(drain_grace_seconds), "30"},
    {"drain_grace_seconds", RENDEZVOUS, NUMBER, AT(drain_grace_seconds), "30", 1},
    {"healthy_seeder_floor", TRACKER, NUMBER, AT(healthy_seeder_floor), "5", 1},
    {"identity_file", TRACKER, TEXT, AT(identity_file), "nodera-tracker-identity.bin", 1},
    {"identity_file", RENDEZVOUS, TEXT, AT(identity_file), "nodera-rendezvous-identity.bin", 1},
    {"listing_ttl_seconds", TRACKER, NUMBER, AT(listing_ttl_seconds), "2592000", 1},
    {"max_concurrent_circuits", RENDEZVOUS, NUMBER, AT(max_circuits), "0"},
    {"max_connections", 0, NUMBER, AT(max_connections), "16384", 1},
    {"max_frame_bytes", 0, NUMBER, AT(max_frame_bytes), "262144", 1, PH_FRAME_MAX_BYTES},
    {"max_namespaces", RENDEZVOUS, NUMBER, AT(max_groups), "10000", 1},
    {"max_peers_per_world", TRACKER, NUMBER, AT(max_group_peers), "5000", 1},
    {"max_records_per_namespace", RENDEZVOUS, NUMBER, AT(max_group_peers), "5000", 1},
    {"max_record_bytes", 0, NUMBER, AT(max_record_bytes), "268435456", 1, INT64_MAX},
    {"max_services", TRACKER, NUMBER, AT(max_services), "256", 1},
    {"max_worlds", TRACKER, NUMBER, AT(max_groups), "10000", 1},
    {"peer_tracker_endpoints", TRACKER, ENDPOINTS, AT(trackers)},
    {"peer_ttl_seconds", TRACKER, NUMBER, AT(ttl_seconds), "300"},
    {"persist_dir", 0, TEXT, AT(persist_dir)},
    {"per_ip_announce_quota", TRACKER, NUMBER, AT(per_ip_quota), "60", 0, UINT32_MAX},
    {"per_ip_report_quota", TRACKER, NUMBER, AT(per_ip_report_quota), "30", 0, UINT32_MAX},
    {"per_ip_request_quota", RENDEZVOUS, NUMBER, AT(per_ip_quota), "120", 0, UINT32_MAX},
    {"refresh_interval_seconds", RENDEZVOUS, NUMBER, AT(interval_seconds), "120", 1},
    {"registration_ttl_seconds", RENDEZVOUS, NUMBER, AT(ttl_seconds), "300"},
    {"reservation_hmac_key_hex", RENDEZVOUS, HEX, AT(hmac_key_hex)},
    {"reservation_max_bytes", RENDEZVOUS, NUMBER, AT(circuit_max_bytes), "67108864", 1, INT64_MAX},
    {"reservation_max_duration_seconds", RENDEZVOUS, NUMBER, AT(circuit_max_seconds), "600", 1},
    {"reservation_ttl_seconds", RENDEZVOUS, NUMBER, AT(reservation_ttl_seconds), "300", 1},
    {"sample_size", TRACKER, NUMBER, AT(sample_size), "50", 1},
    {"seeder_floor", TRACKER, NUMBER, AT(seeder_floor), "10"},
    {"service_directory_page_limit", TRACKER, NUMBER, AT(page_limit), "32", 1},
    {"service_report_max_age_seconds", TRACKER, NUMBER, AT(report_max_age_seconds), "900", 1},
    {"service_report_max_reporters", TRACKER, NUMBER, AT(report_max_reporters), "32", 1},
    {"telemetry_endpoint", .type = UNUSED},
    {"telemetry_interval_seconds", .type = UNUSED},
    {"tracker_endpoints", RENDEZVOUS, ENDPOINTS, AT(trackers)},
    {"udp_enabled", TRACKER, SWITCH, AT(udp_enabled), "true"},
    {"udp_max_amplification", TRACKER, NUMBER, AT(udp_max_amplification), "4"},
    {"udp_max_reply_bytes", TRACKER, NUMBER, AT(udp_max_reply_bytes), "32768"},
    {"udp_max_request_bytes", TRACKER, NUMBER, AT(udp_max_request_bytes), "8192"},
    {"update_channel", .type = UNUSED},
    {"update_check_interval_seconds", .type = UNUSED},
    {"update_feed_base_url", .type = UNUSED},
    {"update_release_public_key", .type = UNUSED},
};

const char *ph_service_program(uint16_t kind) {
    return kind == TRACKER ? "nodera-tracker" : "nodera-rendezvous";
}

static const char *variable_prefix(uint16_t kind) {
    return kind == TRACKER ? "NODERA_TRACKER_" : "NODERA_RENDEZVOUS_";
}

/* The setting after `after`, or the first after NULL, that this kind of service has. */
static const setting *next_setting(uint16_t kind, const setting *after) {
    for (const setting *row = after ? after + 1 : table; row < table + PH_COUNT(table); row++)
        if (row->kind == 0 || row->kind == kind)
            return row;
    return NULL;
}

static void free_list(ph_setting_list *list) {
    while (list->count)
        free(list->items[--list->count]);
}

static int set_endpoints(ph_setting_list *list, const char *name, char *value, ph_error *error) {
    free_list(list);
    for (char *item; (item = strsep(&value, ","));) {
        if (!*(item = ph_text_trim(item)))
            continue;
        if (!ph_service_addr_parse(&(ph_service_addr){0}, ph_text_bytes(item), PH_TRACKER_PORT))
            return ph_fail(error, PH_ERR_BAD_CONFIG, "%s: \"%s\" is not a host and port, such as example.org:25600.",
                           name, item);
        if (list->count == PH_SETTING_MAX_ITEMS)
            return ph_fail(error, PH_ERR_BAD_CONFIG, "%s can have at most %d items.", name, PH_SETTING_MAX_ITEMS);
        list->items[list->count++] = ph_strdup(item);
    }
    return 0;
}

static int set_value(ph_service_settings *settings, const setting *row, const char *name, char *value,
                     ph_error *error) {
    void *member = (char *)settings + row->offset;
    uint64_t max = row->max ? row->max : INT32_MAX;
    uint16_t port = settings->kind == TRACKER ? PH_TRACKER_PORT : PH_RENDEZVOUS_PORT;
    if (row->type == ENDPOINTS)
        return set_endpoints(member, name, value, error);
    if (row->type == NUMBER && (!ph_text_number(value, max, member) || *(uint64_t *)member < row->min))
        return ph_fail(error, PH_ERR_BAD_CONFIG,
                       "%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\".", name, row->min, max,
                       value);
    if (row->type == SWITCH && !ph_text_bool(value, member))
        return ph_fail(error, PH_ERR_BAD_CONFIG, "%s must be true or false, not \"%s\".", name, value);
    if (row->type == ADDRESS && !ph_addr_parse(member, value, port))
        return ph_fail(error, PH_ERR_BAD_CONFIG, "%s must be an IP address and a port, such as 0.0.0.0:%u, not \"%s\".",
                       name, port, value);
    if (row->type == HEX && (strlen(value) % 2 || value[strspn(value, "0123456789abcdefABCDEF")]))
        return ph_fail(error, PH_ERR_BAD_CONFIG, "%s must be an even number of hex digits.", name);
    if (row->type == TEXT && strlen(value) < row->min)
        return ph_fail(error, PH_ERR_BAD_CONFIG, "%s cannot be empty.", name);
    if (row->type == TEXT || row->type == HEX) {
        free(*(char **)member);
        *(char **)member = *value ? ph_strdup(value) : NULL;
    }
    return 0;
}

/* Messages call the setting `name`, which is how the user wrote it. */
static int set_as(ph_service_settings *settings, const char *key, const char *name, const char *value,
                  ph_error *error) {
    const setting *row = NULL;
    while ((row = next_setting(settings->kind, row)) && strcasecmp(row->key, key) != 0)
        ;
    if (!row)
        return ph_fail_because(error, PH_ERR_BAD_CONFIG, "unknown_service_setting", "%s is not a setting.", name);
    char *copy = ph_strdup(value);
    int status = set_value(settings, row, name, ph_text_trim(copy), error);
    free(copy);
    return status;
}

int ph_service_settings_set(ph_service_settings *settings, const char *key, const char *value, ph_error *error) {
    return set_as(settings, key, key, value, error);
}

void ph_service_settings_init(ph_service_settings *settings, uint16_t kind) {
    *settings = (ph_service_settings){.kind = kind};
    for (const setting *row = NULL; (row = next_setting(kind, row));)
        if (row->fallback)
            ph_service_settings_set(settings, row->key, row->fallback, NULL);
}

void ph_service_settings_free(ph_service_settings *settings) {
    free_list(&settings->trackers);
    free_list(&settings->advertised_routes);
    free(settings->identity_file);
    free(settings->persist_dir);
    free(settings->hmac_key_hex);
    *settings = (ph_service_settings){0};
}

static int on_file_entry(void *context, const char *key, const char *value, ph_error *error) {
    return ph_service_settings_set(context, key, value, error);
}

/* Some variables with a service's prefix are a peer's settings. */
static bool is_for_peers(uint16_t kind, const char *key) {
    return strcmp(key, "ENDPOINTS") == 0 ||
           (kind == RENDEZVOUS && (strcmp(key, "FANOUT") == 0 || strcmp(key, "SWEEP_SECONDS") == 0));
}

static int load_environment(ph_service_settings *settings, ph_error *error) {
    const char *prefix = variable_prefix(settings->kind);
    uv_env_item_t *variables = NULL;
    int status = 0, count = 0;
    uv_os_environ(&variables, &count);
    for (int i = 0; i < count && !status; i++) {
        const char *name = variables[i].name;
        if (strncmp(name, prefix, strlen(prefix)) == 0 && !is_for_peers(settings->kind, name + strlen(prefix)))
            status = set_as(settings, name + strlen(prefix), name, variables[i].value, error);
    }
    uv_os_free_environ(variables, count);
    return status;
}

static int check(const ph_service_settings *s, ph_error *error) {
    if (s->ttl_seconds < s->interval_seconds)
        return ph_fail(error, PH_ERR_BAD_CONFIG, "%s, or peers would expire before they are due again.",
                       s->kind == TRACKER ? "peer_ttl_seconds must be at least announce_interval_seconds"
                                          : "registration_ttl_seconds must be at least refresh_interval_seconds");
    if (s->udp_enabled && !(s->udp_max_request_bytes && s->udp_max_reply_bytes && s->udp_max_amplification))
        return ph_fail(error, PH_ERR_BAD_CONFIG,
                       "No udp_max_* setting can be 0. To do without UDP, set udp_enabled to false.");
    if (s->udp_enabled && s->udp_max_request_bytes > s->max_frame_bytes)
        return ph_fail(error, PH_ERR_BAD_CONFIG, "udp_max_request_bytes cannot be more than max_frame_bytes.");
    return 0;
}

int ph_service_settings_load(ph_service_settings *settings, const char *path, ph_error *error) {
    int status = path ? ph_config_file_read(path, on_file_entry, settings, error) : 0;
    if (!status)
        status = load_environment(settings, error);
    return status ? status : check(settings, error);
}

void ph_service_variables(ph_buf *out, uint16_t kind) {
    for (const setting *row = NULL; (row = next_setting(kind, row));) {
        ph_buf_printf(out, "%s%s", out->len ? "\n" : "", variable_prefix(kind));
        for (const char *letter = row->key; *letter; letter++)
            ph_buf_printf(out, "%c", toupper(*letter));
    }
}

bool ph_service_is_fresh(const ph_service_settings *settings, uint64_t signed_ms, uint64_t now_ms) {
    uint64_t apart_ms = PH_MAX(signed_ms, now_ms) - PH_MIN(signed_ms, now_ms);
    return apart_ms / 1000 + (apart_ms % 1000 != 0) <= settings->skew_seconds;
}
