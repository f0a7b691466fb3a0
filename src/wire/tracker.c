#include "wire/tracker.h"

const uint8_t ph_commons_id[PH_HASH_BYTES] = "nodera:mobile-commons:v1";

PH_SCHEMA(ph_route, PH_ROUTE_FIELDS)
PH_TAGGED_SCHEMA(ph_announce, PH_ANNOUNCE_FIELDS, 33)
PH_SCHEMA(ph_tracker_announce, PH_TRACKER_ANNOUNCE_FIELDS)
PH_SCHEMA(ph_announce_ack, PH_ANNOUNCE_ACK_FIELDS)
PH_SCHEMA(ph_seeder, PH_SEEDER_FIELDS)
PH_SCHEMA(ph_seeders, PH_SEEDERS_FIELDS)
PH_SCHEMA(ph_tracker_response, PH_TRACKER_RESPONSE_FIELDS)
PH_SCHEMA(ph_catalog_query, PH_CATALOG_QUERY_FIELDS)
PH_SCHEMA(ph_catalog_entry, PH_CATALOG_ENTRY_FIELDS)
PH_SCHEMA(ph_catalog, PH_CATALOG_FIELDS)
PH_SCHEMA(ph_peer_routes, PH_PEER_ROUTES_FIELDS)
PH_SCHEMA(ph_routes_response, PH_ROUTES_RESPONSE_FIELDS)
PH_TAGGED_SCHEMA(ph_service_record, PH_SERVICE_RECORD_FIELDS, 115)
PH_SCHEMA(ph_service_announce, PH_SERVICE_ANNOUNCE_FIELDS)
PH_SCHEMA(ph_score, PH_SCORE_FIELDS)
PH_SCHEMA(ph_directory_entry, PH_DIRECTORY_ENTRY_FIELDS)
PH_SCHEMA(ph_service_ack, PH_SERVICE_ACK_FIELDS)
PH_SCHEMA(ph_directory_query, PH_DIRECTORY_QUERY_FIELDS)
PH_SCHEMA(ph_directory_response, PH_DIRECTORY_RESPONSE_FIELDS)
PH_TAGGED_SCHEMA(ph_observation, PH_OBSERVATION_FIELDS, 117)
PH_TAGGED_SCHEMA(ph_score_report, PH_SCORE_REPORT_FIELDS, 71)
PH_SCHEMA(ph_service_report, PH_SERVICE_REPORT_FIELDS)
PH_SCHEMA(ph_drain_notice, PH_DRAIN_NOTICE_FIELDS)

bool ph_route_is_peer(ph_bytes route) {
    return route.len && !(route.len >= 3 && memcmp(route.data, "mc/", 3) == 0);
}

uint32_t ph_score_composite(const ph_score *score) {
    const uint32_t hopeless_ms = 1500, rtt_ms = score->rtt_p95_ms;
    uint32_t latency = rtt_ms && rtt_ms < hopeless_ms ? 1000 * (hopeless_ms - rtt_ms) / hopeless_ms : 0;
    return (40 * PH_MIN(score->availability, 1000) + 30 * latency + 20 * PH_MIN(score->capacity, 1000) +
            10 * PH_MIN(score->freshness, 1000)) /
           100;
}

bool ph_announce_verify(const ph_announce *announce) {
    return ph_signature_holds(announce->signature, ph_signed_range(announce->raw, announce->signature),
                              ph_key_raw(announce->public_key));
}

bool ph_score_report_verify(const ph_score_report *report) {
    return ph_signature_holds(report->signature, ph_signed_range(report->raw, report->signature),
                              ph_key_raw(report->public_key));
}

bool ph_service_record_verify(const ph_service_record *record, ph_bytes signature) {
    return ph_signature_holds(signature, record->raw, ph_key_raw(record->public_key));
}
