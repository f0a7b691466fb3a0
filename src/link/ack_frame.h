/* Shortens the acknowledgement in a QUIC packet that is not yet encrypted. No I/O. */
#pragma once

#include "base/bytes.h"

/* Takes the `count` highest packets out of an ACK frame at the start of `frames`, where ngtcp2 puts it. What that frees
 * becomes padding, and other frames stay as they are. */
void ph_ack_frame_trim(uint8_t *frames, size_t len, uint64_t count);
