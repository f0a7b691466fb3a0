#include "wire/public.h"

PH_SCHEMA(ph_quic_offer, PH_QUIC_OFFER_FIELDS)
PH_SCHEMA(ph_quic_packet, PH_QUIC_PACKET_FIELDS)
PH_TAGGED_SCHEMA(ph_seal, PH_SEAL_FIELDS, PH_KIND_SEAL)
PH_SCHEMA(ph_tunnel_pace, PH_TUNNEL_PACE_FIELDS)

PH_KIND_TABLE(ph_public_kinds, PH_PUBLIC_KINDS);
