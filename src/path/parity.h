/* Mends scattered loss below QUIC, whose BBR takes 2 % of it for congestion and slows to a twentieth of the line. After
 * a group of packets comes their XOR, from which the receiver rebuilds any one of them. No I/O. */
#pragma once

#include "wire/packet.h"

/* All zero is an empty group. */
typedef struct {
    ph_parity_header group;
    uint8_t generation;
    size_t len;
    uint8_t sum[PH_PACKET_MAX_BYTES];
} ph_parity_maker;

/* Takes a packet's content as it is sent. When that fills a group of `size`, returns the parity, which holds until the
 * next call; maker->group describes it. */
ph_bytes ph_parity_add(ph_parity_maker *maker, const ph_packet_header *header, ph_bytes content, size_t size);

/* All zero is ready. It keeps packets only while parity is coming. */
typedef struct {
    struct ph_recent_packet *recent;
    uint16_t newest, awaited;
    unsigned since_parity;
    uint64_t awaited_until_ms;
} ph_mender;

void ph_mender_keep(ph_mender *mender, const ph_packet_header *header, ph_bytes content, uint64_t now_ms);
/* Returns the content of the group's one missing packet, which holds until the next call; or nothing. */
ph_bytes ph_mender_mend(ph_mender *mender, const ph_parity_header *group, ph_bytes parity, uint8_t *generation);
void ph_mender_free(ph_mender *mender);
