#include "wire/peer.h"

const ph_caps ph_stock_caps = {.cores = 4,
                               .memory_bytes = 4ull << 30,
                               .latency_ms = 50,
                               .reliability_bits = 0x3fee666666666666 /* 0.95 */,
                               .max_primary = 4,
                               .max_validator = 8,
                               .accepts_worker = true};

PH_TAGGED_SCHEMA(ph_caps, PH_CAPS_FIELDS, 2)
PH_SCHEMA(ph_peer_entry, PH_PEER_ENTRY_FIELDS)
PH_SCHEMA(ph_nack, PH_NACK_FIELDS)
PH_TAGGED_SCHEMA(ph_hello, PH_HELLO_FIELDS, 74)
PH_SCHEMA(ph_hello_ack, PH_HELLO_ACK_FIELDS)
PH_SCHEMA(ph_membership_update, PH_MEMBERSHIP_UPDATE_FIELDS)
PH_SCHEMA(ph_peer_goodbye, PH_PEER_GOODBYE_FIELDS)
PH_SCHEMA(ph_gateway_claim, PH_GATEWAY_CLAIM_FIELDS)
PH_SCHEMA(ph_region, PH_REGION_FIELDS)
PH_SCHEMA(ph_region_progress, PH_REGION_PROGRESS_FIELDS)
PH_SCHEMA(ph_keep_alive, PH_KEEP_ALIVE_FIELDS)
PH_SCHEMA(ph_world_query, PH_WORLD_QUERY_FIELDS)
PH_SCHEMA(ph_manifest_blob, PH_MANIFEST_BLOB_FIELDS)
PH_SCHEMA(ph_manifest_answer, PH_MANIFEST_ANSWER_FIELDS)
PH_SCHEMA(ph_content_request, PH_CONTENT_REQUEST_FIELDS)
PH_SCHEMA(ph_content_chunk, PH_CONTENT_CHUNK_FIELDS)
PH_SCHEMA(ph_holding, PH_HOLDING_FIELDS)
PH_SCHEMA(ph_content_availability, PH_CONTENT_AVAILABILITY_FIELDS)
PH_SCHEMA(ph_inventory, PH_INVENTORY_FIELDS)
PH_SCHEMA(ph_tunnel_open, PH_TUNNEL_OPEN_FIELDS)
PH_SCHEMA(ph_tunnel_data, PH_TUNNEL_DATA_FIELDS)
PH_SCHEMA(ph_tunnel_close, PH_TUNNEL_CLOSE_FIELDS)
PH_SCHEMA(ph_consensus, PH_CONSENSUS_FIELDS)
PH_SCHEMA(ph_unread, PH_UNREAD_FIELDS)

bool ph_hello_verify(const ph_hello *hello) {
    ph_buf covered = {0};
    ph_canonical_encode_unsigned(&covered, ph_hello_schema(), hello);
    bool holds = hello->public_key.len == PH_SPKI_BYTES &&
                 ph_signature_holds(hello->signature, ph_buf_bytes(&covered), ph_key_raw(hello->public_key));
    ph_buf_free(&covered);
    return holds;
}
