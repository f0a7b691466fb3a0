/* Text as people type and read it. */
#pragma once

#include "base/bytes.h"

/* Writes 2 * len lower-case digits and a NUL; returns `out`. */
char *ph_hex(char *out, const void *bytes, size_t len);
/* True if `text` is exactly `len` bytes in hex, of either case. */
bool ph_unhex(void *out, size_t len, const char *text);

bool ph_utf8_valid(ph_bytes text);
/* Copies text that is safe on one line of a terminal: bad UTF-8, control characters and direction overrides become
 * '?', and what does not fit is cut between characters. Returns `out`. */
char *ph_text_clean(char *out, size_t out_bytes, ph_bytes text);

/* Cuts ASCII white space from both ends, in place. */
char *ph_text_trim(char *text);
/* A decimal number from 0 to max, with nothing but spaces around it. */
bool ph_text_number(const char *text, uint64_t max, uint64_t *number);
/* true/false, yes/no, on/off or 1/0, in any case. */
bool ph_text_bool(const char *text, bool *value);
/* A count of bytes: "512", "20 MB", "1.5GiB", "4g". A bare letter counts in 1024s. */
bool ph_text_size(const char *text, uint64_t *bytes);

/* "1.5 MiB" */
#define PH_SIZE_TEXT_BYTES 16
char *ph_size_text(char out[PH_SIZE_TEXT_BYTES], uint64_t bytes);
