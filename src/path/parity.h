/* Mends scattered loss below QUIC, whose BBR takes 2 % of it for congestion and slows to a twentieth of the line. After
 * a group of packets come some rows of a Reed-Solomon code, from which the receiver rebuilds as many lost packets as
 * it has rows. The first row is their XOR. No I/O. */
#pragma once

#include "wire/packet.h"

typedef struct {
    uint8_t packets, rows; /* no rows means no parity */
} ph_parity_plan;

/* All zero is an empty group. */
typedef struct {
    ph_parity_header group;
    ph_parity_plan plan;
    uint8_t generation;
    size_t len;
    uint8_t rows[PH_PARITY_MAX_ROWS][PH_PACKET_MAX_BYTES];
} ph_parity_maker;

/* Takes a packet's content as it is sent. When that fills a group, returns how many of maker->rows to send, each of
 * maker->len bytes, which hold until the next call; maker->group describes them. */
size_t ph_parity_add(ph_parity_maker *maker, const ph_packet_header *header, ph_bytes content, ph_parity_plan plan);

/* All zero is ready. It keeps packets only while parity is coming. */
typedef struct {
    struct ph_mender_memory *memory;
    unsigned since_parity;
} ph_mender;

typedef struct {
    ph_packet_header header;
    ph_bytes content;
} ph_mended;

void ph_mender_keep(ph_mender *mender, const ph_packet_header *header, ph_bytes content);
/* Returns how many packets this row brings back. Their contents hold until the next call. */
size_t ph_mender_mend(ph_mender *mender, const ph_parity_header *group, ph_bytes row,
                      ph_mended mended[PH_PARITY_MAX_ROWS]);
void ph_mender_free(ph_mender *mender);
