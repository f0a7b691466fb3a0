/* A QUIC packet that is larger than a datagram, as fragments that follow one another. On a fast path that spares most
 * of what ngtcp2 and the cipher cost for each packet. A fragment's first byte has the two top bits clear, which no QUIC
 * packet's has. */
#pragma once

#include "base/bytes.h"

/* With its own byte, a full fragment is as long as the largest QUIC packet that goes whole. */
#define PH_FRAGMENT_CONTENT_BYTES 1460
/* Four such packets fill one system call. */
#define PH_MAX_FRAGMENTS 11
#define PH_FRAGMENTED_MAX_BYTES (PH_MAX_FRAGMENTS * PH_FRAGMENT_CONTENT_BYTES)

/* Writes that fragment of the packet, and returns its length; 0 if the packet has no more. */
size_t ph_fragment_put(uint8_t *out, ph_bytes packet, size_t index);

/* Starts as zero. */
typedef struct {
    ph_buf packet;
    size_t next_index;
} ph_fragment_assembly;

/* Returns a packet that is no fragment as it is, and a fragmented one with its last fragment, valid until the next
 * call; otherwise nothing. A fragment out of turn drops its packet. Where the loss of whole packets' worth joins the
 * fragments of two, QUIC rejects the result. */
ph_bytes ph_fragment_assemble(ph_fragment_assembly *assembly, ph_bytes received);
void ph_fragment_assembly_free(ph_fragment_assembly *assembly);
