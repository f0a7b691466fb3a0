/* The settings of a tracker or a rendezvous, under Nodera's keys and variables. */
#pragma once

#include "base/addr.h"
#include "base/error.h"
#include "directory/exchange.h"

/* Of a list's items, and of the trackers that a service announces itself to. */
#define PH_SETTING_MAX_ITEMS 16

typedef struct {
    char *items[PH_SETTING_MAX_ITEMS];
    size_t count;
} ph_setting_list;

/* Where the two services have different keys for one idea, there is one member. */
typedef struct {
    uint16_t kind; /* PH_SERVICE_* */
    ph_addr bind_addr;
    uint64_t interval_seconds, ttl_seconds, skew_seconds;
    uint64_t max_groups, max_group_peers; /* worlds or namespaces, and the peers in one */
    uint64_t page_limit;                  /* of services, or of discovered peers */
    uint64_t per_ip_quota;                /* the other limits for an address follow from it; 0 turns them all off */
    uint64_t max_frame_bytes, max_connections, max_record_bytes, drain_grace_seconds;
    ph_setting_list trackers, advertised_routes;
    char *identity_file, *persist_dir; /* text is NULL where it is empty */

    uint64_t sample_size, seeder_floor, healthy_seeder_floor, listing_ttl_seconds, per_ip_report_quota;
    bool udp_enabled;
    uint64_t udp_max_request_bytes, udp_max_reply_bytes, udp_max_amplification;
    uint64_t max_services, report_max_age_seconds, report_max_reporters;

    uint64_t reservation_ttl_seconds, circuit_max_bytes, circuit_max_seconds, circuit_idle_seconds;
    uint64_t max_circuits, circuit_bytes_per_second;
    char *hmac_key_hex;
} ph_service_settings;

/* "nodera-tracker" or "nodera-rendezvous". */
const char *ph_service_program(uint16_t kind);

/* The defaults. Free them in the end, whatever fails. */
void ph_service_settings_init(ph_service_settings *settings, uint16_t kind);
int ph_service_settings_set(ph_service_settings *settings, const char *key, const char *value, ph_error *error);
/* Applies the file, which may be NULL, and then the environment; and checks that the settings agree. */
int ph_service_settings_load(ph_service_settings *settings, const char *path, ph_error *error);
void ph_service_settings_free(ph_service_settings *settings);

/* Appends the variables' names in order, one a line. */
void ph_service_variables(ph_buf *out, uint16_t kind);

/* Whether a signed time is close enough to ours. */
bool ph_service_is_fresh(const ph_service_settings *settings, uint64_t signed_ms, uint64_t now_ms);
