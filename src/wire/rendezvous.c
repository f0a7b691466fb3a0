#include "wire/rendezvous.h"

#include <gnutls/crypto.h>

PH_TAGGED_SCHEMA(ph_via, PH_VIA_FIELDS, 90)
PH_TAGGED_SCHEMA(ph_peer_record, PH_PEER_RECORD_FIELDS, 91)
PH_SCHEMA(ph_signed_record, PH_SIGNED_RECORD_FIELDS)
PH_SCHEMA(ph_registration, PH_REGISTRATION_FIELDS)
PH_SCHEMA(ph_observed_address, PH_OBSERVED_ADDRESS_FIELDS)
PH_SCHEMA(ph_discover, PH_DISCOVER_FIELDS)
PH_SCHEMA(ph_discovered, PH_DISCOVERED_FIELDS)
PH_SCHEMA(ph_relay_reserve, PH_RELAY_RESERVE_FIELDS)
PH_SCHEMA(ph_relay_reservation, PH_RELAY_RESERVATION_FIELDS)
PH_SCHEMA(ph_relay_connect, PH_RELAY_CONNECT_FIELDS)
PH_SCHEMA(ph_relay_incoming, PH_RELAY_INCOMING_FIELDS)
PH_SCHEMA(ph_punch_sync, PH_PUNCH_SYNC_FIELDS)

ph_node_id ph_world_network(ph_bytes world) {
    ph_node_id network; /* a version-3 UUID of the world id alone */
    if (gnutls_hash_fast(GNUTLS_DIG_MD5, world.data, world.len, network.bytes) < 0)
        abort();
    network.bytes[6] = (network.bytes[6] & 0x0f) | 0x30;
    network.bytes[8] = (network.bytes[8] & 0x3f) | 0x80;
    return network;
}

bool ph_signed_record_verify(const ph_signed_record *entry) {
    return ph_signature_holds(entry->signature, entry->record.raw, ph_key_raw(entry->record.public_key));
}
