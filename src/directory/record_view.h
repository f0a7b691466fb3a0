/* All that a member has read of its room's record, from any DHT node, and what it writes back. No I/O, and no trust in
 * anybody's wall clock: an entry is newer by its own stamp, and stale by our own time. */
#pragma once

#include "wire/dht_record.h"

/* A member renews its entry this often, and one that has missed two renewals is dropped. */
#define PH_RECORD_RENEW_MS 900000
#define PH_RECORD_STALE_MS (5 * PH_RECORD_RENEW_MS / 2)
#define PH_RECORD_VIEW_ENTRIES 48

typedef struct {
    ph_dht_entry entry;
    uint64_t changed_ms;
} ph_seen_entry;

/* Set `own.node`, and `own.stamp` to the wall clock so that it seldom has to catch up with an earlier run's. */
typedef struct {
    ph_dht_entry own;
    bool is_listed; /* `own` belongs in the record */
    uint64_t own_changed_ms;
    ph_version_note own_note, read_note;
    ph_seen_entry others[PH_RECORD_VIEW_ENTRIES];
    size_t count;
} ph_record_view;

void ph_record_view_read(ph_record_view *view, const ph_dht_record *record, uint64_t now_ms);
/* NULL if there is none. */
const ph_seen_entry *ph_record_view_find(const ph_record_view *view, const ph_node_id *node);
/* Takes our entry, whatever its stamp, or NULL to leave the record. True if the nodes should be told at once. */
bool ph_record_view_set_own(ph_record_view *view, const ph_dht_entry *own, uint64_t now_ms);
/* False if what a node holds can stay. */
bool ph_record_view_rewrite(const ph_record_view *view, const ph_dht_record *held, ph_dht_record *out, uint64_t now_ms);
