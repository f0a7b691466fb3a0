/* frp-sh's FRS1 frame. */
#pragma once

#include "base/bytes.h"

#define PH_FRS1_HEADER_BYTES 15
#define PH_FRS1_MAX_PAYLOAD_BYTES 1200
#define PH_FRS1_MAX_BYTES (PH_FRS1_HEADER_BYTES + PH_FRS1_MAX_PAYLOAD_BYTES)

enum { PH_FRS1_DATA = 1, PH_FRS1_FIN = 2 };

typedef struct {
    uint8_t flags;
    uint32_t seq, ack;
    ph_bytes payload;
} ph_frs1_frame;

/* Returns the datagram, which is in `out`. */
ph_bytes ph_frs1_put(uint8_t out[PH_FRS1_MAX_BYTES], const ph_frs1_frame *frame);
bool ph_frs1_parse(ph_bytes datagram, ph_frs1_frame *frame);
