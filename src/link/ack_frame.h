/* Takes the acknowledgement out of a QUIC packet that is not yet encrypted. No I/O. */
#pragma once

#include "base/bytes.h"

/* Turns an ACK frame at the start of `frames`, where ngtcp2 puts it, into padding. Other frames stay as they are. */
void ph_ack_frame_erase(uint8_t *frames, size_t len);
