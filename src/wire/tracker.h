/* The bodies of the NDR2 messages to and from a tracker, its directory of services included. Times are Unix ms. */
#pragma once

#include "wire/peer.h"

#define PH_TRACKER_PORT 25600
#define PH_RELIABILITY_MAX_BPS 10000

/* Not a world: stock workers announce it so as to find each other. */
extern const uint8_t ph_commons_id[PH_HASH_BYTES];

enum { PH_ANNOUNCE_STARTED = 1, PH_ANNOUNCE_HEARTBEAT, PH_ANNOUNCE_STOPPED };
enum { PH_HEALTH_HEALTHY = 1, PH_HEALTH_DEGRADED, PH_HEALTH_DEAD };
enum { PH_SERVICE_RENDEZVOUS = 1, PH_SERVICE_TRACKER };
enum { PH_LIFECYCLE_STARTING = 1, PH_LIFECYCLE_SERVING, PH_LIFECYCLE_DRAINING, PH_LIFECYCLE_STOPPED };

/* "host:port", or "mc/host:port" for a game's own port. */
#define PH_ROUTE_FIELDS(F) F(1, TEXT, route)
PH_STRUCT(ph_route, PH_ROUTE_FIELDS);

/* Whether it names a peer's port: not empty, and not a game's. */
bool ph_route_is_peer(ph_bytes route);

#define PH_ANNOUNCE_FIELDS(F)                                                                                          \
    F(1, BYTES, world)                                                                                                 \
    F(2, ID, peer)                                                                                                     \
    F(3, BYTES, public_key)                                                                                            \
    F(4, ENUM, event, .max = PH_ANNOUNCE_STOPPED)                                                                      \
    F(5, LIST(ph_route), routes)                                                                                       \
    F(6, NESTED(ph_caps), caps)                                                                                        \
    F(7, LIST(ph_holding), holdings)                                                                                   \
    F(8, TEXT, name)                                                                                                   \
    F(9, U64, retention_deadline)                                                                                      \
    F(10, U32, reliability_bps)                                                                                        \
    F(11, U64, players_plus_one) /* 0 if unknown */                                                                    \
    F(12, U64, time)                                                                                                   \
    F(13, SIGNATURE, signature)
PH_STRUCT(ph_announce, PH_ANNOUNCE_FIELDS);

/* Porthole's own, which stock services and peers skip. They are not signed, and only shown to people. */
#define PH_WORLD_DETAIL_FIELDS(F)                                                                                      \
    F(0x5000, U64, world_bytes, .optional = true) F(0x5001, BOOL, has_password, .optional = true)

#define PH_TRACKER_ANNOUNCE_FIELDS(F) F(1, SEALED(ph_announce), announce) PH_WORLD_DETAIL_FIELDS(F)
PH_STRUCT(ph_tracker_announce, PH_TRACKER_ANNOUNCE_FIELDS);

#define PH_ANNOUNCE_ACK_FIELDS(F)                                                                                      \
    F(1, BOOL, accepted)                                                                                               \
    F(2, U32, next_seconds)                                                                                            \
    F(3, TEXT, reason)
PH_STRUCT(ph_announce_ack, PH_ANNOUNCE_ACK_FIELDS);

#define PH_SEEDER_FIELDS(F) F(1, ID, id)
PH_STRUCT(ph_seeder, PH_SEEDER_FIELDS);

#define PH_SEEDERS_FIELDS(F)                                                                                           \
    F(1, BYTES, root)                                                                                                  \
    F(2, LIST(ph_seeder), seeders)
PH_STRUCT(ph_seeders, PH_SEEDERS_FIELDS);

#define PH_TRACKER_RESPONSE_FIELDS(F)                                                                                  \
    F(1, BYTES, world)                                                                                                 \
    F(2, TEXT, name)                                                                                                   \
    F(3, LIST(ph_peer_entry), peers)                                                                                   \
    F(4, LIST(ph_seeders), seeders)                                                                                    \
    F(5, U64, players)                                                                                                 \
    F(6, U64, stored_pieces)                                                                                           \
    F(7, U32, reliability_bps)                                                                                         \
    F(8, ENUM, health, .max = PH_HEALTH_DEAD, .fallback = PH_HEALTH_DEGRADED)                                          \
    F(9, U64, retention_deadline)
PH_STRUCT(ph_tracker_response, PH_TRACKER_RESPONSE_FIELDS);

#define PH_CATALOG_QUERY_FIELDS(F) F(1, U32, limit)
PH_STRUCT(ph_catalog_query, PH_CATALOG_QUERY_FIELDS);

#define PH_CATALOG_ENTRY_FIELDS(F)                                                                                     \
    F(1, BYTES, world)                                                                                                 \
    F(2, TEXT, name)                                                                                                   \
    F(3, U64, players)                                                                                                 \
    F(4, U64, stored_pieces)                                                                                           \
    F(5, U32, reliability_bps)                                                                                         \
    F(6, ENUM, health, .max = PH_HEALTH_DEAD, .fallback = PH_HEALTH_DEGRADED)                                          \
    F(7, U64, retention_deadline)                                                                                      \
    PH_WORLD_DETAIL_FIELDS(F)
PH_STRUCT(ph_catalog_entry, PH_CATALOG_ENTRY_FIELDS);

#define PH_CATALOG_FIELDS(F) F(1, LIST(ph_catalog_entry), worlds)
PH_STRUCT(ph_catalog, PH_CATALOG_FIELDS);

#define PH_PEER_ROUTES_FIELDS(F)                                                                                       \
    F(1, ID, peer)                                                                                                     \
    F(2, LIST(ph_route), routes)
PH_STRUCT(ph_peer_routes, PH_PEER_ROUTES_FIELDS);

#define PH_ROUTES_RESPONSE_FIELDS(F)                                                                                   \
    F(1, BYTES, world)                                                                                                 \
    F(2, LIST(ph_peer_routes), peers)
PH_STRUCT(ph_routes_response, PH_ROUTES_RESPONSE_FIELDS);

#define PH_SERVICE_RECORD_FIELDS(F)                                                                                    \
    F(1, ID, service)                                                                                                  \
    F(2, BYTES, public_key)                                                                                            \
    F(3, ENUM, kind, .max = PH_SERVICE_TRACKER)                                                                        \
    F(4, ENUM, lifecycle, .max = PH_LIFECYCLE_STOPPED)                                                                 \
    F(5, UUID, network)                                                                                                \
    F(6, LIST(ph_route), routes)                                                                                       \
    F(7, TEXT, version)                                                                                                \
    F(8, U32, active_sessions)                                                                                         \
    F(9, U32, max_sessions)                                                                                            \
    F(10, U32, active_circuits)                                                                                        \
    F(11, U32, max_circuits)                                                                                           \
    F(12, U32, rejected)                                                                                               \
    F(13, U64, issued_at)                                                                                              \
    F(14, U64, expires_at)                                                                                             \
    F(15, U64, drain_deadline)
PH_STRUCT(ph_service_record, PH_SERVICE_RECORD_FIELDS);

#define PH_SERVICE_ANNOUNCE_FIELDS(F)                                                                                  \
    F(1, SEALED(ph_service_record), record)                                                                            \
    F(2, SIGNATURE, signature)
PH_STRUCT(ph_service_announce, PH_SERVICE_ANNOUNCE_FIELDS);

/* In thousandths, but for the times and the count of reporters. */
#define PH_SCORE_FIELDS(F)                                                                                             \
    F(1, U32, availability)                                                                                            \
    F(2, U32, rtt_p50_ms)                                                                                              \
    F(3, U32, rtt_p95_ms)                                                                                              \
    F(4, U32, capacity)                                                                                                \
    F(5, U32, freshness)                                                                                               \
    F(6, U32, reporters)                                                                                               \
    F(7, U32, composite)
PH_STRUCT(ph_score, PH_SCORE_FIELDS);

/* What `composite` should be, given the rest. */
uint32_t ph_score_composite(const ph_score *score);

#define PH_DIRECTORY_ENTRY_FIELDS(F)                                                                                   \
    F(1, SEALED(ph_service_record), record)                                                                            \
    F(2, SIGNATURE, signature)                                                                                         \
    F(3, NESTED(ph_score), score, .required = true)
PH_STRUCT(ph_directory_entry, PH_DIRECTORY_ENTRY_FIELDS);

#define PH_SERVICE_ACK_FIELDS(F)                                                                                       \
    F(1, BOOL, accepted)                                                                                               \
    F(2, U32, next_seconds)                                                                                            \
    F(3, TEXT, reason)                                                                                                 \
    F(4, LIST(ph_directory_entry), directory)
PH_STRUCT(ph_service_ack, PH_SERVICE_ACK_FIELDS);

#define PH_DIRECTORY_QUERY_FIELDS(F)                                                                                   \
    F(1, ENUM, kind, .max = PH_SERVICE_TRACKER)                                                                        \
    F(2, UUID, network)                                                                                                \
    F(3, U32, limit)
PH_STRUCT(ph_directory_query, PH_DIRECTORY_QUERY_FIELDS);

#define PH_DIRECTORY_RESPONSE_FIELDS(F) F(1, LIST(ph_directory_entry), entries)
PH_STRUCT(ph_directory_response, PH_DIRECTORY_RESPONSE_FIELDS);

#define PH_OBSERVATION_FIELDS(F)                                                                                       \
    F(1, ID, service)                                                                                                  \
    F(2, ENUM, kind, .max = PH_SERVICE_TRACKER)                                                                        \
    F(3, U32, probes)                                                                                                  \
    F(4, U32, successes)                                                                                               \
    F(5, U32, rtt_p50_ms)                                                                                              \
    F(6, U32, rtt_p95_ms)                                                                                              \
    F(7, U64, observed_at)
PH_STRUCT(ph_observation, PH_OBSERVATION_FIELDS);

#define PH_SCORE_REPORT_FIELDS(F)                                                                                      \
    F(1, ID, reporter)                                                                                                 \
    F(2, BYTES, public_key)                                                                                            \
    F(3, UUID, network)                                                                                                \
    F(4, LIST(ph_observation), observations)                                                                           \
    F(5, U64, time)                                                                                                    \
    F(6, SIGNATURE, signature)
PH_STRUCT(ph_score_report, PH_SCORE_REPORT_FIELDS);

#define PH_SERVICE_REPORT_FIELDS(F) F(1, SEALED(ph_score_report), report)
PH_STRUCT(ph_service_report, PH_SERVICE_REPORT_FIELDS);

#define PH_DRAIN_NOTICE_FIELDS(F)                                                                                      \
    F(1, SEALED(ph_service_record), record)                                                                            \
    F(2, SIGNATURE, signature)                                                                                         \
    F(3, LIST(ph_directory_entry), replacements)                                                                       \
    F(4, TEXT, reason)
PH_STRUCT(ph_drain_notice, PH_DRAIN_NOTICE_FIELDS);

/* Whether a decoded structure is signed by the key inside it. */
bool ph_announce_verify(const ph_announce *announce);
bool ph_score_report_verify(const ph_score_report *report);
bool ph_service_record_verify(const ph_service_record *record, ph_bytes signature);

/* These append a whole frame, filling in the key and the signature. */
void ph_put_signed_announce(ph_buf *out, ph_tracker_announce message, const ph_keypair *pair);
void ph_put_signed_report(ph_buf *out, ph_score_report report, const ph_keypair *pair);
void ph_put_signed_service(ph_buf *out, ph_service_record record, const ph_keypair *pair);
