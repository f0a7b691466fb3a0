/* The bodies of the NDR2 messages to and from a rendezvous. Times are Unix ms. */
#pragma once

#include "wire/peer.h"

#define PH_RENDEZVOUS_PORT 25601

enum { PH_VIA_HOST = 1, PH_VIA_PUBLIC, PH_VIA_REFLEXIVE, PH_VIA_MAPPED, PH_VIA_RELAY };
enum { PH_RECORD_REGISTER = 1, PH_RECORD_REFRESH, PH_RECORD_UNREGISTER };

/* The `network` that goes with a world in every message here. */
ph_node_id ph_world_network(ph_bytes world);

/* A way to reach a peer: what Nodera calls a candidate. */
#define PH_VIA_FIELDS(F)                                                                                               \
    F(1, ENUM, kind, .max = PH_VIA_RELAY)                                                                              \
    F(2, TEXT, address)                                                                                                \
    F(3, U32, priority)
PH_STRUCT(ph_via, PH_VIA_FIELDS);

#define PH_PEER_RECORD_FIELDS(F)                                                                                       \
    F(1, UUID, network)                                                                                                \
    F(2, BYTES, world)                                                                                                 \
    F(3, ID, peer)                                                                                                     \
    F(4, BYTES, public_key)                                                                                            \
    F(5, ENUM, event, .max = PH_RECORD_UNREGISTER)                                                                     \
    F(6, LIST(ph_via), candidates)                                                                                     \
    F(7, NESTED(ph_caps), caps)                                                                                        \
    F(8, U64, issued_at)                                                                                               \
    F(9, U64, expires_at)
PH_STRUCT(ph_peer_record, PH_PEER_RECORD_FIELDS);

#define PH_SIGNED_RECORD_FIELDS(F)                                                                                     \
    F(1, SEALED(ph_peer_record), record)                                                                               \
    F(2, SIGNATURE, signature)
PH_STRUCT(ph_signed_record, PH_SIGNED_RECORD_FIELDS);

#define PH_REGISTRATION_FIELDS(F) F(1, NESTED(ph_signed_record), entry)
PH_STRUCT(ph_registration, PH_REGISTRATION_FIELDS);

#define PH_OBSERVED_ADDRESS_FIELDS(F)                                                                                  \
    F(1, ID, peer)                                                                                                     \
    F(2, TEXT, route)
PH_STRUCT(ph_observed_address, PH_OBSERVED_ADDRESS_FIELDS);

#define PH_DISCOVER_FIELDS(F)                                                                                          \
    F(1, UUID, network)                                                                                                \
    F(2, BYTES, world)                                                                                                 \
    F(3, U32, cursor)                                                                                                  \
    F(4, U32, limit)
PH_STRUCT(ph_discover, PH_DISCOVER_FIELDS);

#define PH_DISCOVERED_FIELDS(F)                                                                                        \
    F(1, U32, next_cursor) /* 0 after the last page */                                                                 \
    F(2, LIST(ph_signed_record), records)
PH_STRUCT(ph_discovered, PH_DISCOVERED_FIELDS);

#define PH_RELAY_RESERVE_FIELDS(F)                                                                                     \
    F(1, UUID, network)                                                                                                \
    F(2, BYTES, world)                                                                                                 \
    F(3, ID, peer)
PH_STRUCT(ph_relay_reserve, PH_RELAY_RESERVE_FIELDS);

#define PH_RELAY_RESERVATION_FIELDS(F)                                                                                 \
    F(1, BOOL, accepted)                                                                                               \
    F(2, TEXT, relay_route)                                                                                            \
    F(3, U64, expires_at)                                                                                              \
    F(4, U64, max_bytes)                                                                                               \
    F(5, U64, max_duration_ms)                                                                                         \
    F(6, BYTES, proof)                                                                                                 \
    F(7, TEXT, reason)
PH_STRUCT(ph_relay_reservation, PH_RELAY_RESERVATION_FIELDS);

#define PH_RELAY_CONNECT_FIELDS(F)                                                                                     \
    F(1, UUID, network)                                                                                                \
    F(2, BYTES, world)                                                                                                 \
    F(3, ID, source)                                                                                                   \
    F(4, ID, target)
PH_STRUCT(ph_relay_connect, PH_RELAY_CONNECT_FIELDS);

#define PH_RELAY_INCOMING_FIELDS(F)                                                                                    \
    F(1, UUID, network)                                                                                                \
    F(2, BYTES, world)                                                                                                 \
    F(3, ID, source)                                                                                                   \
    F(4, ID, target)                                                                                                   \
    F(5, BYTES, proof)
PH_STRUCT(ph_relay_incoming, PH_RELAY_INCOMING_FIELDS);

#define PH_PUNCH_SYNC_FIELDS(F)                                                                                        \
    F(1, UUID, network)                                                                                                \
    F(2, BYTES, world)                                                                                                 \
    F(3, ID, source)                                                                                                   \
    F(4, ID, target)                                                                                                   \
    F(5, LIST(ph_via), candidates)                                                                                     \
    F(6, U64, go_at)
PH_STRUCT(ph_punch_sync, PH_PUNCH_SYNC_FIELDS);

/* Whether a decoded record is signed by the key inside it. */
bool ph_signed_record_verify(const ph_signed_record *entry);
/* Appends a whole RendezvousRegister frame, filling in the key and the signature. */
void ph_put_signed_registration(ph_buf *out, ph_peer_record record, const ph_keypair *pair);
