/* Content-defined cuts: an edit moves only the cuts near it, so the pieces elsewhere keep their hashes. No I/O.
 * The cuts are part of the stored format in effect: with other cuts, nothing already stored would be reused. */
#pragma once

#include "base/bytes.h"

/* For rooms: 16 KiB on average, because games rewrite scattered records of a few kilobytes. */
#define PH_CHUNK_FINE_BITS 14
/* Pieces of 2^bits bytes on average are at least half and at most four times that long. */
#define PH_CHUNK_MAX_BYTES(bits) ((size_t)4 << (bits))

/* The length of the piece at the start of `data`, which holds PH_CHUNK_MAX_BYTES or else all that is left. */
size_t ph_chunk_length(ph_bytes data, unsigned bits);
