/* Telling whether bytes are still the same, several times faster than SHA-256 can. The key is random and never leaves
 * the process, so nobody can make two pieces with one fingerprint. No I/O. */
#pragma once

#include "base/bytes.h"

typedef struct {
    uint8_t bytes[16];
} ph_fingerprint;

/* Each serves one thread at a time. All of one process give the same fingerprints. */
typedef struct ph_fingerprinter ph_fingerprinter;

ph_fingerprinter *ph_fingerprinter_new(void);
/* NULL is fine. */
void ph_fingerprinter_free(ph_fingerprinter *fingerprinter);
ph_fingerprint ph_fingerprint_of(ph_fingerprinter *fingerprinter, ph_bytes content);
bool ph_fingerprint_fits(ph_fingerprinter *fingerprinter, ph_bytes content, const ph_fingerprint *expected);
