/* Registrations and their discovery. */
#pragma once

#include "server/service/peer_table.h"

/* For one whose signature and time have been checked. */
bool ph_register_store(ph_peer_table *peers, const ph_signed_record *entry, const ph_addr *from, uint64_t now_ms);
void ph_register_restore(ph_peer_table *peers, ph_bytes row);
void ph_register_discover(const ph_peer_table *peers, const ph_discover *query, uint64_t now_ms, ph_buf *reply);
/* Where a peer's live registration came from, or NULL. */
const ph_addr *ph_register_source(const ph_peer_table *peers, const ph_scope *scope, const ph_node_id *peer,
                                  uint64_t now_ms);
