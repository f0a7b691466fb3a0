/* What Portholes add to Nodera's public network. docs/protocol/public.md describes it. */
#pragma once

#include "wire/message.h"
#include "wire/peer.h"

#define PH_FEATURE_PUBLIC 0x5200
#define PH_FEATURE_REGIONS 0x5900

/* From the smaller id: both then open a QUIC link, whose packets go as QuicPackets until a punch works. */
#define PH_QUIC_OFFER_FIELDS(F) F(1, HASH, secret)
PH_STRUCT(ph_quic_offer, PH_QUIC_OFFER_FIELDS);

/* With no packet, it says that all further frames come by the link. */
#define PH_QUIC_PACKET_FIELDS(F) F(1, BYTES, packet, .max = 1500)
PH_STRUCT(ph_quic_packet, PH_QUIC_PACKET_FIELDS);

/* The world key's word that a manifest is the owner's. */
#define PH_SEAL_FIELDS(F) F(1, HASH, world) F(2, HASH, manifest) F(3, SIGNATURE, signature)
PH_STRUCT(ph_seal, PH_SEAL_FIELDS);

/* `allowed_bytes` is how far the stream's data may go, counted from its start; 0 says nothing. */
#define PH_TUNNEL_PACE_FIELDS(F) F(1, BITS, stream) F(2, BOOL, paused) F(3, U64, allowed_bytes)
PH_STRUCT(ph_tunnel_pace, PH_TUNNEL_PACE_FIELDS);

/* Every version of one region, where a WorldManifestAnswer has room for only 64 in all. */
#define PH_REGION_QUERY_FIELDS(F) F(1, HASH, world) F(2, TEXT, lane, .min = 1, .max = 255, .required = true)
PH_STRUCT(ph_region_query, PH_REGION_QUERY_FIELDS);

#define PH_REGION_ANSWER_FIELDS(F) F(1, HASH, world) F(2, TEXT, lane) F(3, LIST(ph_manifest_blob), manifests, .max = 8)
PH_STRUCT(ph_region_answer, PH_REGION_ANSWER_FIELDS);

#define PH_PUBLIC_KINDS(ROW)                                                                                           \
    ROW(0x5200, QUIC_OFFER, quic_offer, ph_quic_offer, INFRASTRUCTURE, PUBLIC)                                         \
    ROW(0x5201, QUIC_PACKET, quic_packet, ph_quic_packet, INFRASTRUCTURE, PUBLIC)                                      \
    ROW(0x5202, SEAL, seal, ph_seal, INFRASTRUCTURE, SIGNED)                                                           \
    ROW(0x5203, TUNNEL_PACE, tunnel_pace, ph_tunnel_pace, INFRASTRUCTURE, PUBLIC)                                      \
    ROW(0x5900, REGION_QUERY, region_query, ph_region_query, INFRASTRUCTURE, PUBLIC)                                   \
    ROW(0x5901, REGION_ANSWER, region_answer, ph_region_answer, INFRASTRUCTURE, RECHECK)
PH_KINDS(ph_public_kinds, PH_PUBLIC_KINDS);
