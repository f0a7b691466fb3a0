/* How NDR2's TCP carriers cut a stream into records: each follows its length as a u32. */
#pragma once

#include "base/bytes.h"

#define PH_RECORD_PREFIX_BYTES 4

typedef enum { PH_RECORD_WHOLE, PH_RECORD_PARTIAL, PH_RECORD_TOO_LARGE } ph_record_state;

/* Looks at the record that starts *used bytes into the input, and moves *used past it if it is whole. */
static inline ph_record_state ph_record_take(ph_bytes input, size_t *used, size_t max_bytes, ph_bytes *record) {
    if (input.len - *used < PH_RECORD_PREFIX_BYTES)
        return PH_RECORD_PARTIAL;
    size_t len = ph_load_be(input.data + *used, PH_RECORD_PREFIX_BYTES), start = *used + PH_RECORD_PREFIX_BYTES;
    if (len > max_bytes)
        return PH_RECORD_TOO_LARGE;
    if (input.len - start < len)
        return PH_RECORD_PARTIAL;
    *record = (ph_bytes){input.data + start, len};
    *used = start + len;
    return PH_RECORD_WHOLE;
}

/* What is appended between these two is one record; if that is nothing, there is none. */
static inline size_t ph_record_begin(ph_buf *out) {
    ph_buf_put_be(out, PH_RECORD_PREFIX_BYTES, 0);
    return out->len;
}

static inline void ph_record_end(ph_buf *out, size_t begun) {
    if (out->len == begun)
        out->len -= PH_RECORD_PREFIX_BYTES;
    else
        ph_store_be(out->data + begun - PH_RECORD_PREFIX_BYTES, PH_RECORD_PREFIX_BYTES, out->len - begun);
}
