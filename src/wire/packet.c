#include "wire/packet.h"

#include <sodium.h>

enum { PARITY = 0xe1, PING = 0xe2, ANSWER = 0xe3, RELAYED_PING = 0xe4, RELAYED_ANSWER = 0xe5 };
enum { DATA = 0xe8, WAITING_DATA = 0xd8 }; /* each plus the level of loss */
enum { FURTHER_PARITY = 0xd0 /* plus the row */, CLOCK_BYTES = 4 };
enum { SIGNED_BYTES = PH_PING_BYTES - crypto_shorthash_BYTES };

ph_direction ph_direction_of(const uint8_t probe_key[32], const ph_node_id *from, const ph_node_id *to) {
    const ph_node_id pair[] = {*from, *to};
    ph_direction direction;
    crypto_generichash((uint8_t *)&direction, sizeof direction, (const uint8_t *)pair, sizeof pair, probe_key, 32);
    return direction;
}

uint32_t ph_short_node(const ph_node_id *id) {
    uint32_t name = (uint32_t)ph_load_be(id->bytes, 3) << 8 | id->bytes[PH_NODE_ID_BYTES - 1];
    return name ? name : 1;
}

const uint8_t *ph_packet_tag(ph_bytes packet) {
    return packet.len > PH_PACKET_TAG_BYTES ? packet.data + 1 : NULL;
}

void ph_packet_put_header(uint8_t out[PH_PACKET_HEADER_BYTES], const ph_direction *direction,
                          const ph_packet_header *header) {
    out[0] = (uint8_t)((header->may_wait ? WAITING_DATA : DATA) + header->loss);
    memcpy(out + 1, direction->tag, PH_PACKET_TAG_BYTES);
    ph_store_be(out + 5, 2, header->number);
    out[7] = header->generation;
}

bool ph_packet_parse_header(ph_bytes packet, ph_packet_header *header) {
    if (packet.len <= PH_PACKET_HEADER_BYTES)
        return false;
    bool may_wait = packet.data[0] < DATA;
    uint8_t loss = (uint8_t)(packet.data[0] - (may_wait ? WAITING_DATA : DATA));
    *header = (ph_packet_header){loss, (uint16_t)ph_load_be(packet.data + 5, 2), packet.data[7], may_wait};
    return loss <= PH_LOSS_HEAVY;
}

void ph_parity_put_header(uint8_t out[PH_PACKET_HEADER_BYTES], const ph_direction *direction,
                          const ph_parity_header *header) {
    out[0] = header->row ? FURTHER_PARITY + header->row : PARITY;
    memcpy(out + 1, direction->tag, PH_PACKET_TAG_BYTES);
    ph_store_be(out + 5, 2, header->first);
    out[7] = header->count;
}

bool ph_parity_parse_header(ph_bytes packet, ph_parity_header *header) {
    if (packet.len <= PH_PACKET_HEADER_BYTES || packet.len > PH_PACKET_MAX_BYTES)
        return false;
    uint8_t row = packet.data[0] == PARITY ? 0 : (uint8_t)(packet.data[0] - FURTHER_PARITY);
    *header = (ph_parity_header){(uint16_t)ph_load_be(packet.data + 5, 2), packet.data[7], row};
    return row < PH_PARITY_MAX_ROWS && header->count >= 2 && header->count <= PH_PARITY_MAX_GROUP;
}

size_t ph_ping_put(uint8_t out[PH_PACKET_MAX_BYTES], const ph_direction *direction, const ph_ping *ping) {
    size_t least = PH_PING_BYTES + (ping->relay ? PH_SHORT_NODE_BYTES : 0);
    size_t len = ping->is_answer ? least + (ping->has_arrival ? CLOCK_BYTES : 0) : PH_MAX(ping->bytes, least);
    out[0] = (uint8_t)((ping->relay ? RELAYED_PING : PING) + ping->is_answer);
    memcpy(out + 1, direction->tag, PH_PACKET_TAG_BYTES);
    ph_store_be(out + 5, 8, ping->link);
    ph_store_be(out + 13, 4, ping->sent_us);
    ph_store_be(out + 17, 2, ping->is_answer ? ping->bytes : len);
    out[19] = ping->switches;
    crypto_shorthash(out + SIGNED_BYTES, out, SIGNED_BYTES, direction->mac_key);
    memset(out + PH_PING_BYTES, 0, len - PH_PING_BYTES);
    if (ping->relay)
        ph_store_be(out + PH_PING_BYTES, PH_SHORT_NODE_BYTES, ping->relay);
    if (ping->has_arrival)
        ph_store_be(out + least, CLOCK_BYTES, ping->arrived_us);
    return len;
}

bool ph_packet_is_ping(ph_bytes packet) {
    return packet.len >= PH_PING_BYTES && packet.data[0] >= PING && packet.data[0] <= RELAYED_ANSWER;
}

bool ph_ping_parse(ph_bytes packet, const ph_direction *direction, ph_ping *ping) {
    const uint8_t *in = packet.data;
    if (!ph_packet_is_ping(packet))
        return false;
    bool relayed = in[0] >= RELAYED_PING;
    size_t least = PH_PING_BYTES + (relayed ? PH_SHORT_NODE_BYTES : 0);
    if (packet.len < least)
        return false;
    uint8_t mac[crypto_shorthash_BYTES];
    crypto_shorthash(mac, in, SIGNED_BYTES, direction->mac_key);
    *ping = (ph_ping){in[0] == ANSWER || in[0] == RELAYED_ANSWER,
                      ph_load_be(in + 5, 8),
                      (uint32_t)ph_load_be(in + 13, 4),
                      (uint16_t)ph_load_be(in + 17, 2),
                      in[19],
                      relayed ? (uint32_t)ph_load_be(in + PH_PING_BYTES, PH_SHORT_NODE_BYTES) : 0,
                      false,
                      0};
    ping->has_arrival = ping->is_answer && packet.len >= least + CLOCK_BYTES;
    if (ping->has_arrival)
        ping->arrived_us = (uint32_t)ph_load_be(in + least, CLOCK_BYTES);
    return sodium_memcmp(mac, in + SIGNED_BYTES, sizeof mac) == 0 && (ping->is_answer || ping->bytes == packet.len);
}
