#include "server/rendezvous/register.h"

#include "server/rendezvous/rendezvous.h"

enum { MAX_PAGE = 256, EXPIRY_BYTES = 8 };

/* A RendezvousPeers whose records are encoded already. A record's data is its expiry, and then that encoding. */
#define READY_PAGE_FIELDS(F) F(1, U32, next_cursor) F(2, LIST(ph_unread), records)
PH_STRUCT(ph_ready_page, READY_PAGE_FIELDS);
PH_SCHEMA(ph_ready_page, READY_PAGE_FIELDS)

static bool is_live(const ph_record *record, uint64_t now_ms) {
    return record && now_ms <= ph_load_be(record->data, EXPIRY_BYTES);
}

bool ph_register_store(ph_peer_table *peers, const ph_signed_record *entry, const ph_addr *from, uint64_t now_ms) {
    const ph_peer_record *record = &entry->record;
    ph_peer_statement statement = {
        .id = record->peer, .key = ph_key_raw(record->public_key), .signed_ms = record->issued_at, .source = *from};
    if (!statement.key || !ph_scope_make(&statement.scope, &record->network, record->world) ||
        record->candidates.count > PH_MAX_CANDIDATES_PER_RECORD || record->raw.len > PH_MAX_PEER_RECORD_BYTES ||
        !ph_fits_stock_peers(ph_peer_record_schema(), record) || ph_peer_table_judge(peers, &statement))
        return false;
    if (record->event == PH_RECORD_UNREGISTER) {
        ph_peer_table_leave(peers, &statement, now_ms);
        return true;
    }
    ph_buf data = {0};
    ph_buf_put_be(&data, EXPIRY_BYTES, record->expires_at);
    ph_tlv_encode(&data, ph_signed_record_schema(),
                  &(ph_signed_record){.record = *record, .signature = entry->signature});
    statement.proof = (ph_bytes){data.data + EXPIRY_BYTES, data.len - EXPIRY_BYTES};
    ph_peer_table_verdict verdict = ph_peer_table_put(peers, &statement, ph_buf_bytes(&data), now_ms);
    ph_buf_free(&data);
    return verdict == PH_PEER_TABLE_OK;
}

void ph_register_restore(ph_peer_table *peers, ph_bytes row) {
    ph_bytes proof;
    ph_addr source;
    uint64_t arrived_ms;
    ph_signed_record entry;
    ph_arena arena = {0};
    if (ph_peer_table_row(row, &proof, &source, &arrived_ms) &&
        ph_tlv_decode(ph_signed_record_schema(), &entry, proof, &arena))
        ph_register_store(peers, &entry, &source, arrived_ms);
    ph_arena_free(&arena);
}

void ph_register_discover(const ph_peer_table *peers, const ph_discover *query, uint64_t now_ms, ph_buf *reply) {
    static const ph_kind kind = {.number = PH_KIND_RENDEZVOUS_PEERS, .schema = ph_ready_page_schema};
    ph_scope scope;
    const ph_group *group =
        ph_scope_make(&scope, &query->network, query->world) ? ph_peer_table_find(peers, &scope) : NULL;
    size_t limit = PH_MIN(PH_MIN(peers->settings->page_limit, MAX_PAGE), query->limit ? query->limit : MAX_PAGE);
    ph_unread records[MAX_PAGE];
    ph_ready_page page = {.records.items = records};
    uint32_t live = 0;
    for (size_t i = 0; group && i < group->members.count && !page.next_cursor; i++) {
        const ph_record *record = ph_group_members(group)[i].record;
        if (!is_live(record, now_ms) || live++ < query->cursor)
            continue;
        if (page.records.count == limit)
            page.next_cursor = live - 1;
        else
            records[page.records.count++].raw = (ph_bytes){record->data + EXPIRY_BYTES, record->len - EXPIRY_BYTES};
    }
    ph_message_encode(reply, &kind, &page);
}

const ph_addr *ph_register_source(const ph_peer_table *peers, const ph_scope *scope, const ph_node_id *peer,
                                  uint64_t now_ms) {
    const ph_record *record = ph_group_record(ph_peer_table_find(peers, scope), peer);
    return is_live(record, now_ms) ? &record->source : NULL;
}
