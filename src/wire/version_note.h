/* A few words on a world's newest version, for somebody who comes when nobody who holds it is there. */
#pragma once

#include "base/keys.h"

#define PH_NOTE_AUTHOR_BYTES 32

/* Notes are ordered by rank, then by number, as heads are. A number of 0 is no note. */
typedef struct {
    uint8_t id[PH_HASH_BYTES];
    uint64_t number, rank;
    uint64_t unix_ms;                  /* by its author's clock */
    char author[PH_NOTE_AUTHOR_BYTES]; /* a name; cleaned */
} ph_version_note;

static inline bool ph_version_note_outranks(const ph_version_note *a, const ph_version_note *b) {
    return a->number && (!b->number || (a->rank != b->rank ? a->rank > b->rank : a->number > b->number));
}
