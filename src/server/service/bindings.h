/* Which key may speak for a node id: the first to use it, for as long as it has a record and an hour more. An id that
 * follows from a key belongs to that key, whoever came first. */
#pragma once

#include "base/map.h"
#include "server/service/journal.h"

#define PH_BINDING_GRACE_MS 3600000
/* Past this many, a binding goes with its last record, and withdrawals are not remembered. */
#define PH_BINDINGS_MAX_IDLE 250000

typedef struct {
    ph_node_id id;
    uint8_t key[PH_KEY_BYTES];
    uint32_t records;
    uint32_t generation; /* grows when the key changes, which makes older records a squatter's */
    uint64_t idle_since_ms;
} ph_binding;

typedef struct {
    ph_map bound, withdrawals;
    size_t idle;
    const ph_journal *journal;
    ph_rows rows;
} ph_bindings;

ph_bindings ph_bindings_make(const ph_journal *journal, ph_rows rows);
void ph_bindings_free(ph_bindings *bindings);
void ph_bindings_restore(ph_bindings *bindings, ph_bytes id, ph_bytes key, uint64_t now_ms);
void ph_bindings_prune(ph_bindings *bindings, uint64_t now_ms);

/* False if the id belongs to another key. *binding is the id's binding to this very key, or NULL. */
bool ph_bindings_allow(const ph_bindings *bindings, const ph_node_id *id, const uint8_t *key, ph_binding **binding);
/* Counts a record of an id that is allowed. The result lasts until it is released. */
ph_binding *ph_bindings_hold(ph_bindings *bindings, const ph_node_id *id, const uint8_t *key);
void ph_bindings_release(ph_bindings *bindings, ph_binding *binding, uint64_t now_ms);

/* Remembers that a key's record in `scope`, such as a world, ended at `signed_ms`, so that an older one cannot be
 * replayed. It is forgotten after `keep_seconds`. */
void ph_bindings_note_withdrawal(ph_bindings *bindings, const ph_binding *who, ph_bytes scope, uint64_t signed_ms,
                                 uint64_t keep_seconds);
/* 0 if there is none. `who` may be NULL. */
uint64_t ph_bindings_withdrawal_ms(const ph_bindings *bindings, const ph_binding *who, ph_bytes scope);
