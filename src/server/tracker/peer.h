/* What a tracker keeps of an announce: the data of its record. */
#pragma once

#include "server/service/peer_table.h"

#define PH_TRACKED_MAX_ROUTES 16
#define PH_TRACKED_MAX_ROUTE_BYTES 300
#define PH_TRACKED_MAX_HOLDINGS 4096
#define PH_TRACKED_MAX_NAME_BYTES 1024

/* Views into a record. */
typedef struct {
    bool seeds, source_is_route;
    uint32_t reliability_bps;
    uint64_t players;
    ph_bytes entry;     /* the TLV of its row in an answer */
    ph_reader routes;   /* each with a length of 2 bytes */
    ph_reader holdings; /* for ph_tracked_holding */
} ph_tracked;

/* Within the limits above, and readable by stock peers. */
bool ph_tracked_fits(const ph_announce *announce);
/* `source` is NULL where it is not to be trusted. */
void ph_tracked_put(ph_buf *out, const ph_announce *announce, const ph_addr *source);
ph_tracked ph_tracked_of(const ph_record *record);
/* Takes the next one that holds a piece; false at the end. */
bool ph_tracked_holding(ph_reader *holdings, ph_holding *holding);
