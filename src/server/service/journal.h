/* How a service's state tells of its changes, so that they can be kept across a restart. */
#pragma once

#include "base/addr.h"
#include "wire/codec.h"

/* Stored, so the numbers never change. Rows are restored in this order. */
typedef enum {
    PH_ROWS_BINDINGS = 1,
    PH_ROWS_SERVICE_BINDINGS,
    PH_ROWS_LISTINGS,
    PH_ROWS_PEERS,
    PH_ROWS_SERVICES,
    PH_ROWS_REGISTRATIONS,
    PH_ROWS_TOMBSTONES, /* by world id, Nodera's canonical Deletion */
} ph_rows;

/* An empty value removes the row. */
typedef void ph_row_fn(void *context, ph_rows rows, ph_bytes key, ph_bytes value);

/* All zero keeps nothing. */
typedef struct {
    ph_row_fn *put;
    void *context;
} ph_journal;

void ph_journal_put(const ph_journal *journal, ph_rows rows, ph_bytes key, ph_bytes value);
/* A value in TLV, so that later releases can add fields. */
void ph_journal_put_tlv(const ph_journal *journal, ph_rows rows, ph_bytes key, const ph_schema *schema,
                        const void *value);

/* An address as a BYTES field holds it, written to *storage; and back. */
ph_bytes ph_journal_addr(ph_buf *storage, const ph_addr *addr);
ph_addr ph_journal_read_addr(ph_bytes field);
