/* A game's UDP datagrams inside a link's datagrams, cut into pieces where they exceed one. */
#pragma once

#include "base/bytes.h"

#define PH_FLOW_MAX_BYTES 65535
#define PH_FLOW_PIECE_BYTES 1100
#define PH_FLOW_WHOLE_HEADER_BYTES 5
#define PH_FLOW_MAX_HEADER_BYTES 8

typedef struct {
    uint16_t port;  /* the share */
    uint16_t flow;  /* the guest's number for the local socket that talks to it */
    uint8_t pieces; /* 1 for a whole datagram, which has none of the rest */
    uint8_t piece;
    uint16_t serial; /* the same in all pieces of one datagram */
} ph_flow_header;

ph_bytes ph_flow_put_header(uint8_t out[PH_FLOW_MAX_HEADER_BYTES], const ph_flow_header *header);

/* Puts pieces together, a few datagrams at a time; a newer one pushes out the oldest. All zero is empty. */
typedef struct {
    struct {
        ph_flow_header header;
        uint64_t missing; /* a bit a piece */
        size_t len;
        uint8_t *data;
    } slots[4];
    size_t next;
} ph_flow_assembly;

/* True if `message` is, or completes, a datagram. That is valid until the next call. */
bool ph_flow_assemble(ph_flow_assembly *assembly, ph_bytes message, ph_flow_header *header, ph_bytes *datagram);
void ph_flow_assembly_free(ph_flow_assembly *assembly);
