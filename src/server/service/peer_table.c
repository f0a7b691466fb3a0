#include "server/service/peer_table.h"

#define STORED_RECORD_FIELDS(F) F(1, BYTES, proof) F(2, BYTES, source) F(3, U64, arrived_ms)
PH_STRUCT(ph_stored_record, STORED_RECORD_FIELDS);
PH_SCHEMA(ph_stored_record, STORED_RECORD_FIELDS)

bool ph_scope_make(ph_scope *scope, const ph_node_id *network, ph_bytes world) {
    if (world.len == 0 || world.len > PH_MAX_WORLD_ID_BYTES)
        return false;
    *scope = (ph_scope){.len = network ? PH_NODE_ID_BYTES : 0};
    if (network)
        memcpy(scope->bytes, network, PH_NODE_ID_BYTES);
    memcpy(scope->bytes + scope->len, world.data, world.len);
    scope->len += (uint8_t)world.len;
    return true;
}

void ph_peer_table_init(ph_peer_table *peers, const ph_service_settings *settings, const ph_journal *journal,
                        ph_rows rows, const ph_peer_table_callbacks *callbacks, void *context) {
    *peers = (ph_peer_table){.settings = settings,
                             .journal = journal,
                             .rows = rows,
                             .callbacks = callbacks,
                             .context = context,
                             .bindings = ph_bindings_make(journal, PH_ROWS_BINDINGS),
                             .groups = PH_MAP(ph_group, scope),
                             .creators = ph_address_counts_make()};
    TAILQ_INIT(&peers->records);
    TAILQ_INIT(&peers->empty);
}

static void write_row(const ph_peer_table *peers, const ph_record *record, ph_bytes proof) {
    if (!peers->journal->put)
        return;
    ph_buf key = {0}, source = {0};
    ph_buf_put(&key, &record->binding->id, PH_NODE_ID_BYTES);
    ph_buf_put(&key, record->group->scope.bytes, record->group->scope.len);
    ph_stored_record row = {
        .proof = proof, .source = ph_journal_addr(&source, &record->source), .arrived_ms = record->arrived_ms};
    if (proof.len)
        ph_journal_put_tlv(peers->journal, peers->rows, ph_buf_bytes(&key), ph_stored_record_schema(), &row);
    else
        ph_journal_put(peers->journal, peers->rows, ph_buf_bytes(&key), proof);
    ph_buf_free(&key);
    ph_buf_free(&source);
}

bool ph_peer_table_row(ph_bytes value, ph_bytes *proof, ph_addr *source, uint64_t *arrived_ms) {
    ph_stored_record row;
    if (!ph_tlv_decode(ph_stored_record_schema(), &row, value, NULL))
        return false;
    *proof = row.proof;
    *source = ph_journal_read_addr(row.source);
    *arrived_ms = row.arrived_ms;
    return true;
}

static void note_change(const ph_peer_table *peers, ph_group *group) {
    if (peers->callbacks->changed)
        peers->callbacks->changed(peers->context, group);
}

static void release(ph_peer_table *peers, ph_record *record, uint64_t now_ms) {
    TAILQ_REMOVE(&peers->records, record, entry);
    peers->record_count--;
    peers->record_bytes -= sizeof *record + record->len;
    ph_bindings_release(&peers->bindings, record->binding, now_ms);
    free(record);
}

void ph_peer_table_drop(ph_peer_table *peers, ph_group *group, uint64_t now_ms) {
    if (peers->callbacks->dropped)
        peers->callbacks->dropped(peers->context, group);
    if (group->members.count == 0)
        TAILQ_REMOVE(&peers->empty, group, empty_entry);
    for (size_t i = 0; i < group->members.count; i++) {
        write_row(peers, ph_group_members(group)[i].record, (ph_bytes){0});
        release(peers, ph_group_members(group)[i].record, now_ms);
    }
    ph_sorted_free(&group->members);
    ph_address_counts_add(&peers->creators, &group->creator, -1);
    free(ph_map_remove(&peers->groups, &group->scope));
}

static void remove_record(ph_peer_table *peers, ph_record *record, uint64_t now_ms) {
    ph_group *group = record->group;
    ph_sorted_remove(&group->members, ph_sorted_get(&group->members, &record->binding->id));
    write_row(peers, record, (ph_bytes){0});
    release(peers, record, now_ms);
    note_change(peers, group);
    if (group->members.count)
        return;
    TAILQ_INSERT_TAIL(&peers->empty, group, empty_entry);
    if (!group->listing)
        ph_peer_table_drop(peers, group, now_ms);
}

void ph_peer_table_free(ph_peer_table *peers) {
    static const ph_journal none;
    peers->journal = peers->bindings.journal = &none;
    size_t cursor = 0;
    for (ph_group *group; (group = ph_map_next(&peers->groups, &cursor)); cursor--)
        ph_peer_table_drop(peers, group, 0);
    ph_map_free(&peers->groups);
    ph_address_counts_free(&peers->creators);
    ph_bindings_free(&peers->bindings);
}

const ph_record *ph_group_record(const ph_group *group, const ph_node_id *id) {
    const ph_group_member *member = group ? ph_sorted_get(&group->members, id) : NULL;
    return member ? member->record : NULL;
}

ph_peer_table_verdict ph_peer_table_judge(const ph_peer_table *peers, ph_peer_statement *statement) {
    ph_binding *binding;
    if (!ph_bindings_allow(&peers->bindings, &statement->id, statement->key, &binding))
        return PH_PEER_TABLE_MISMATCH;
    const ph_record *had = ph_group_record(ph_peer_table_find(peers, &statement->scope), &statement->id);
    if (!had || !binding || had->generation != binding->generation)
        return statement->signed_ms <
                       ph_bindings_withdrawal_ms(&peers->bindings, binding, ph_scope_bytes(&statement->scope))
                   ? PH_PEER_TABLE_STALE
                   : PH_PEER_TABLE_OK;
    if (statement->signed_ms == had->signed_ms)
        statement->source = had->source;
    return statement->signed_ms < had->signed_ms ? PH_PEER_TABLE_STALE : PH_PEER_TABLE_OK;
}

ph_group *ph_peer_table_add_group(ph_peer_table *peers, const ph_scope *scope, const ph_addr *creator,
                                  uint64_t now_ms) {
    uint64_t each = peers->settings->per_ip_quota * PH_GROUPS_PER_QUOTA;
    bool is_full = peers->groups.count >= peers->settings->max_groups;
    if ((each && ph_addr_is_set(creator) && ph_address_counts_get(&peers->creators, creator) >= each) ||
        (is_full && TAILQ_EMPTY(&peers->empty)))
        return NULL;
    if (is_full)
        ph_peer_table_drop(peers, TAILQ_FIRST(&peers->empty), now_ms);
    ph_group *group = ph_alloc(sizeof *group);
    *group = (ph_group){
        .scope = *scope, .members = PH_SORTED(ph_group_member, id), .creator = *creator, .active_ms = now_ms};
    ph_map_add(&peers->groups, group);
    ph_address_counts_add(&peers->creators, creator, 1);
    TAILQ_INSERT_TAIL(&peers->empty, group, empty_entry);
    return group;
}

ph_peer_table_verdict ph_peer_table_put(ph_peer_table *peers, const ph_peer_statement *statement, ph_bytes data,
                                        uint64_t now_ms) {
    ph_group *group = ph_peer_table_find(peers, &statement->scope);
    ph_group_member *member = group ? ph_sorted_get(&group->members, &statement->id) : NULL;
    ph_record *had = member ? member->record : NULL;
    bool grows = !had || data.len > had->len;
    if ((grows && peers->record_bytes + data.len > peers->settings->max_record_bytes) ||
        (!had && group && group->members.count >= peers->settings->max_group_peers))
        return PH_PEER_TABLE_GROUP_FULL;
    if (!group && !(group = ph_peer_table_add_group(peers, &statement->scope, &statement->source, now_ms)))
        return PH_PEER_TABLE_NO_MORE_GROUPS;
    if (group->members.count == 0)
        TAILQ_REMOVE(&peers->empty, group, empty_entry);
    if (!member)
        member = ph_sorted_add(&group->members, &statement->id);
    ph_record *record = member->record = ph_realloc(NULL, 1, sizeof *record + data.len);
    ph_binding *binding = ph_bindings_hold(&peers->bindings, &statement->id, statement->key);
    *record = (ph_record){.group = group,
                          .binding = binding,
                          .signed_ms = statement->signed_ms,
                          .arrived_ms = now_ms,
                          .source = statement->source,
                          .generation = binding->generation,
                          .len = (uint32_t)data.len};
    memcpy(record->data, data.data, data.len);
    member->subnet = (uint32_t)(ph_subnet_of(&statement->source) * 0x9e3779b97f4a7c15 >> 32);
    TAILQ_INSERT_TAIL(&peers->records, record, entry);
    peers->record_count++;
    peers->record_bytes += sizeof *record + data.len;
    group->active_ms = PH_MAX(group->active_ms, now_ms);
    if (!had || !ph_bytes_equal(data, (ph_bytes){had->data, had->len}))
        note_change(peers, group);
    if (had)
        release(peers, had, now_ms);
    write_row(peers, record, statement->proof);
    return PH_PEER_TABLE_OK;
}

void ph_peer_table_leave(ph_peer_table *peers, const ph_peer_statement *statement, uint64_t now_ms) {
    const ph_group *group = ph_peer_table_find(peers, &statement->scope);
    const ph_group_member *member = group ? ph_sorted_get(&group->members, &statement->id) : NULL;
    if (!member)
        return;
    ph_bindings_note_withdrawal(&peers->bindings, member->record->binding, ph_scope_bytes(&statement->scope),
                                statement->signed_ms, peers->settings->skew_seconds);
    remove_record(peers, member->record, now_ms);
}

static bool has_expired(const ph_peer_table *peers, const ph_record *record, uint64_t now_ms) {
    return now_ms > record->arrived_ms + 1000 * peers->settings->ttl_seconds;
}

void ph_peer_table_expire(ph_peer_table *peers, uint64_t now_ms) {
    for (ph_record *record = TAILQ_FIRST(&peers->records), *next; record && has_expired(peers, record, now_ms);
         record = next) {
        next = TAILQ_NEXT(record, entry);
        peers->expired++;
        remove_record(peers, record, now_ms);
    }
}

void ph_peer_table_prune(ph_peer_table *peers, uint64_t now_ms) {
    /* All of them: those that were restored are in no order. */
    for (ph_record *record = TAILQ_FIRST(&peers->records), *next; record; record = next) {
        next = TAILQ_NEXT(record, entry);
        if (has_expired(peers, record, now_ms)) {
            peers->expired++;
            remove_record(peers, record, now_ms);
        }
    }
    for (ph_group *group = TAILQ_FIRST(&peers->empty), *next; group; group = next) {
        next = TAILQ_NEXT(group, empty_entry);
        if (now_ms > group->active_ms + 1000 * peers->settings->listing_ttl_seconds)
            ph_peer_table_drop(peers, group, now_ms);
    }
    ph_bindings_prune(&peers->bindings, now_ms);
}
