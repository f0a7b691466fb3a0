/* The bodies of the NDR2 messages that peers send each other. */
#pragma once

#include "wire/signing.h"

enum {
    PH_ROLE_BOOTSTRAP = 1 << 0,
    PH_ROLE_RELAY = 1 << 1,
    PH_ROLE_SESSION_GATEWAY = 1 << 2,
    PH_ROLE_REGION_EXECUTOR = 1 << 3,
    PH_ROLE_REGION_VALIDATOR = 1 << 4,
    PH_ROLE_PARTIAL_ARCHIVE = 1 << 5,
    PH_ROLE_FULL_ARCHIVE = 1 << 6,
    PH_ROLE_WORLD_SEEDER = 1 << 7,
};

#define PH_RELIABILITY_ONE 0x3ff0000000000000

#define PH_CAPS_FIELDS(F)                                                                                              \
    F(1, U32, cores)                                                                                                   \
    F(2, U64, memory_bytes)                                                                                            \
    F(3, U32, latency_ms)                                                                                              \
    F(4, BITS, reliability_bits, .fallback = PH_RELIABILITY_ONE) /* a double from 0 to 1 */                            \
    F(5, U32, max_primary)                                                                                             \
    F(6, U32, max_validator)                                                                                           \
    F(7, BOOL, accepts_worker)                                                                                         \
    F(8, FLAGS, roles, .max = 8)
PH_STRUCT(ph_caps, PH_CAPS_FIELDS);

/* What a stock worker claims, less its roles; it is assumed of a peer that claims nothing. */
extern const ph_caps ph_stock_caps;

/* A member of a session or a row of a tracker's answer; also the body of PeerJoin. */
#define PH_PEER_ENTRY_FIELDS(F)                                                                                        \
    F(1, ID, peer, .sender = true)                                                                                     \
    F(2, TEXT, route)                                                                                                  \
    F(3, NESTED(ph_caps), caps, .absent = &ph_stock_caps)                                                              \
    F(4, BOOL, bootstrap)                                                                                              \
    F(5, BYTES, public_key) /* 44 bytes, or none */                                                                    \
    F(6, TEXT, client_version)
PH_STRUCT(ph_peer_entry, PH_PEER_ENTRY_FIELDS);

/* Why a Hello was not admitted, or a message not understood. */
enum {
    PH_REJECT_NONE,
    PH_REJECT_UNSUPPORTED_KIND,
    PH_REJECT_UNSUPPORTED_EPOCH,
    PH_REJECT_MALFORMED_BODY,
    PH_REJECT_RULES_VERSION_MISMATCH,
    PH_REJECT_REGISTRY_FINGERPRINT_MISMATCH,
    PH_REJECT_IDENTITY_MISMATCH,
    PH_REJECT_BAD_SIGNATURE,
    PH_REJECT_WRONG_NETWORK,
    PH_REJECT_NOT_AUTHORISED,
    PH_REJECT_UNSOLICITED_RESPONSE,
    PH_REJECT_UNAVAILABLE, /* and any higher code */
};

#define PH_NACK_FIELDS(F)                                                                                              \
    F(1, U16, kind)                                                                                                    \
    F(2, U16, code)                                                                                                    \
    F(3, BITS, correlation)                                                                                            \
    F(4, TEXT, detail)
PH_STRUCT(ph_nack, PH_NACK_FIELDS);

#define PH_HELLO_FIELDS(F)                                                                                             \
    F(1, U16, epoch, .fallback = 2)                                                                                    \
    F(2, TEXT, product_version)                                                                                        \
    F(3, SET, features)                                                                                                \
    F(4, U32, rules_version)                                                                                           \
    F(5, BITS, registry_fingerprint)                                                                                   \
    F(6, UUID, network)                                                                                                \
    F(7, ID, node)                                                                                                     \
    F(8, BYTES, public_key)                                                                                            \
    F(9, NESTED(ph_caps), caps, .absent = &ph_stock_caps)                                                              \
    F(10, SIGNATURE, signature) /* from ph_canonical_signature */
PH_STRUCT(ph_hello, PH_HELLO_FIELDS);

/* Whether it is signed by its own key. Alone of all signatures this covers a form that does not travel. */
bool ph_hello_verify(const ph_hello *hello);

enum { PH_SESSION_ADMITTED = 1, PH_SESSION_OBSERVER, PH_SESSION_REFUSED };

#define PH_HELLO_ACK_FIELDS(F)                                                                                         \
    F(1, U16, epoch, .fallback = 2)                                                                                    \
    F(2, SET, features)                                                                                                \
    F(3, ENUM, role, .max = PH_SESSION_REFUSED, .fallback = PH_SESSION_REFUSED)                                        \
    F(4, UUID, network)                                                                                                \
    F(5, U16, code)                                                                                                    \
    F(6, TEXT, detail)
PH_STRUCT(ph_hello_ack, PH_HELLO_ACK_FIELDS);

#define PH_MEMBERSHIP_UPDATE_FIELDS(F)                                                                                 \
    F(1, I64, epoch)                                                                                                   \
    F(2, ID, gateway)                                                                                                  \
    F(3, LIST(ph_peer_entry), members)
PH_STRUCT(ph_membership_update, PH_MEMBERSHIP_UPDATE_FIELDS);

#define PH_PEER_GOODBYE_FIELDS(F)                                                                                      \
    F(1, ID, who, .sender = true)                                                                                      \
    F(2, I64, epoch)                                                                                                   \
    F(3, TEXT, reason)
PH_STRUCT(ph_peer_goodbye, PH_PEER_GOODBYE_FIELDS);

#define PH_GATEWAY_CLAIM_FIELDS(F)                                                                                     \
    F(1, ID, gateway, .sender = true)                                                                                  \
    F(2, I64, epoch)
PH_STRUCT(ph_gateway_claim, PH_GATEWAY_CLAIM_FIELDS);

#define PH_REGION_FIELDS(F)                                                                                            \
    F(1, TEXT, space)                                                                                                  \
    F(2, TEXT, path)                                                                                                   \
    F(3, I32, x)                                                                                                       \
    F(4, I32, z)
PH_STRUCT(ph_region, PH_REGION_FIELDS);

#define PH_REGION_PROGRESS_FIELDS(F)                                                                                   \
    F(1, NESTED(ph_region), region)                                                                                    \
    F(2, I64, epoch)                                                                                                   \
    F(3, ID, primary)                                                                                                  \
    F(4, U64, last_tick, .max = INT64_MAX)
PH_STRUCT(ph_region_progress, PH_REGION_PROGRESS_FIELDS);

#define PH_KEEP_ALIVE_FIELDS(F)                                                                                        \
    F(1, ID, from, .sender = true)                                                                                     \
    F(2, U64, sequence)                                                                                                \
    F(3, LIST(ph_region_progress), progress)
PH_STRUCT(ph_keep_alive, PH_KEEP_ALIVE_FIELDS);

/* Asks a peer for a world's manifests, or a tracker for its peers or their routes. */
#define PH_WORLD_QUERY_FIELDS(F) F(1, BYTES, world)
PH_STRUCT(ph_world_query, PH_WORLD_QUERY_FIELDS);

#define PH_MANIFEST_BLOB_FIELDS(F) F(1, BYTES, manifest)
PH_STRUCT(ph_manifest_blob, PH_MANIFEST_BLOB_FIELDS);

#define PH_MANIFEST_ANSWER_FIELDS(F)                                                                                   \
    F(1, BYTES, world)                                                                                                 \
    F(2, LIST(ph_manifest_blob), manifests)
PH_STRUCT(ph_manifest_answer, PH_MANIFEST_ANSWER_FIELDS);

#define PH_CONTENT_REQUEST_FIELDS(F)                                                                                   \
    F(1, HASH, root)                                                                                                   \
    F(2, SET, indexes, .min = 1)
PH_STRUCT(ph_content_request, PH_CONTENT_REQUEST_FIELDS);

#define PH_CONTENT_CHUNK_FIELDS(F)                                                                                     \
    F(1, HASH, root)                                                                                                   \
    F(2, U32, index)                                                                                                   \
    F(3, BYTES, piece)
PH_STRUCT(ph_content_chunk, PH_CONTENT_CHUNK_FIELDS);

/* Piece i is held if bitmap[i >> 3] & 1 << (i & 7); trailing zero bytes are left out. */
#define PH_HOLDING_FIELDS(F)                                                                                           \
    F(1, BYTES, root)                                                                                                  \
    F(2, BYTES, bitmap)
PH_STRUCT(ph_holding, PH_HOLDING_FIELDS);

#define PH_CONTENT_AVAILABILITY_FIELDS(F)                                                                              \
    F(1, ID, holder, .sender = true)                                                                                   \
    F(2, LIST(ph_holding), holdings)
PH_STRUCT(ph_content_availability, PH_CONTENT_AVAILABILITY_FIELDS);

#define PH_INVENTORY_FIELDS(F)                                                                                         \
    F(1, BYTES, world)                                                                                                 \
    F(2, ID, holder, .sender = true)                                                                                   \
    F(3, LIST(ph_holding), holdings)
PH_STRUCT(ph_inventory, PH_INVENTORY_FIELDS);

#define PH_TUNNEL_OPEN_FIELDS(F)                                                                                       \
    F(1, BYTES, session)                                                                                               \
    F(2, BITS, stream)
PH_STRUCT(ph_tunnel_open, PH_TUNNEL_OPEN_FIELDS);

#define PH_TUNNEL_DATA_FIELDS(F)                                                                                       \
    F(1, BITS, stream)                                                                                                 \
    F(2, BYTES, payload)
PH_STRUCT(ph_tunnel_data, PH_TUNNEL_DATA_FIELDS);

#define PH_TUNNEL_CLOSE_FIELDS(F)                                                                                      \
    F(1, BITS, stream)                                                                                                 \
    F(2, TEXT, reason)
PH_STRUCT(ph_tunnel_close, PH_TUNNEL_CLOSE_FIELDS);

/* Every kind of the consensus plane. wire/objects.h opens the four that are gossip; the rest stay opaque. */
#define PH_CONSENSUS_FIELDS(F) F(1, BYTES, payload, .required = true)
PH_STRUCT(ph_consensus, PH_CONSENSUS_FIELDS);

/* A kind that no program sends any more: its fields are checked as TLV and kept, but not named. */
#define PH_UNREAD_FIELDS(F)
PH_STRUCT(ph_unread, PH_UNREAD_FIELDS);
