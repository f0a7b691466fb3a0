/* frp-sh's tunnel framing: "CNEW" opens a connection, frames of a length and a payload follow, and length 0 ends it. */
#pragma once

#include "base/bytes.h"

#define PH_CNEW_OPEN_WORD 0x434e4557
#define PH_CNEW_MAX_PAYLOAD_BYTES (1 << 20)

typedef enum { PH_CNEW_NOTHING, PH_CNEW_OPEN, PH_CNEW_DATA, PH_CNEW_END, PH_CNEW_TOO_LARGE } ph_cnew_event;

/* All zero is the start of a stream. */
typedef struct {
    uint32_t word, payload_left;
    uint8_t word_bytes;
} ph_cnew;

/* Takes the next thing off *input; NOTHING once all of that is used. A payload may come in several parts. `idle` is for
 * a host between connections: it gets OPEN, and leftover frames are skipped. */
ph_cnew_event ph_cnew_take(ph_cnew *reader, bool idle, ph_bytes *input, ph_bytes *data);
