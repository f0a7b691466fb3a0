#include "server/service/pair.h"

static void keep_in(ph_service_settings *settings, const char *folder) {
    char *key_path = ph_format("%s/%s", folder, settings->identity_file);
    ph_service_settings_set(settings, "identity_file", key_path, NULL);
    ph_service_settings_set(settings, "persist_dir", folder, NULL);
    free(key_path);
}

static void list_at(ph_service_settings *settings, const ph_service *tracker) {
    char text[PH_ADDR_TEXT_BYTES];
    ph_addr addr = ph_service_address(tracker);
    if (ph_addr_is_wildcard(&addr))
        addr = ph_addr_loopback(AF_INET, ph_addr_port(&addr));
    ph_service_settings_set(settings, "tracker_endpoints", ph_addr_text(text, &addr), NULL);
}

static int start(uv_loop_t *loop, uint16_t kind, const ph_service_pair_config *config, const ph_events *events,
                 ph_service_pair *pair, ph_error *error) {
    bool is_tracker = kind == PH_SERVICE_TRACKER;
    const ph_addr *addr = is_tracker ? &config->tracker_addr : &config->rendezvous_addr;
    if (!ph_addr_is_set(addr))
        return 0;
    ph_service_settings settings;
    ph_service_settings_init(&settings, kind);
    keep_in(&settings, config->folder);
    if (pair->tracker)
        list_at(&settings, pair->tracker);
    int status =
        ph_service_settings_load(&settings, is_tracker ? config->tracker_config : config->rendezvous_config, error);
    settings.bind_addr = *addr;
    if (!status)
        status = ph_service_start(loop, &settings, events, is_tracker ? &pair->tracker : &pair->rendezvous, error);
    ph_service_settings_free(&settings);
    return status;
}

int ph_service_pair_start(uv_loop_t *loop, const ph_service_pair_config *config, const ph_events *events,
                          ph_service_pair *pair, ph_error *error) {
    *pair = (ph_service_pair){0};
    int status = start(loop, PH_SERVICE_TRACKER, config, events, pair, error);
    return status ? status : start(loop, PH_SERVICE_RENDEZVOUS, config, events, pair, error);
}

void ph_service_pair_stop(ph_service_pair *pair) {
    ph_service_stop(pair->rendezvous);
    ph_service_stop(pair->tracker);
}

void ph_service_pair_metrics(const ph_service_pair *pair, ph_buf *out) {
    ph_service_metrics(pair->tracker, out);
    ph_service_metrics(pair->rendezvous, out);
}
