#include "server/service/roster.h"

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

void ph_roster_init(ph_roster *roster, const ph_service_settings *settings, const ph_journal *journal, ph_rows rows,
                    const ph_roster_callbacks *callbacks, void *context) {
    *roster = (ph_roster){.settings = settings,
                          .journal = journal,
                          .rows = rows,
                          .callbacks = callbacks,
                          .context = context,
                          .bindings = ph_bindings_make(journal, PH_ROWS_BINDINGS),
                          .groups = PH_MAP(ph_group, scope),
                          .founders = ph_address_counts_make()};
    TAILQ_INIT(&roster->records);
    TAILQ_INIT(&roster->empty);
}

static void write_row(const ph_roster *roster, const ph_record *record, ph_bytes proof) {
    if (!roster->journal->put)
        return;
    ph_buf key = {0}, source = {0};
    ph_buf_put(&key, &record->binding->id, PH_NODE_ID_BYTES);
    ph_buf_put(&key, record->group->scope.bytes, record->group->scope.len);
    ph_stored_record row = {
        .proof = proof, .source = ph_journal_addr(&source, &record->source), .arrived_ms = record->arrived_ms};
    if (proof.len)
        ph_journal_put_tlv(roster->journal, roster->rows, ph_buf_bytes(&key), ph_stored_record_schema(), &row);
    else
        ph_journal_put(roster->journal, roster->rows, ph_buf_bytes(&key), proof);
    ph_buf_free(&key);
    ph_buf_free(&source);
}

bool ph_roster_row(ph_bytes value, ph_bytes *proof, ph_addr *source, uint64_t *arrived_ms) {
    ph_stored_record row;
    if (!ph_tlv_decode(ph_stored_record_schema(), &row, value, NULL))
        return false;
    *proof = row.proof;
    *source = ph_journal_read_addr(row.source);
    *arrived_ms = row.arrived_ms;
    return true;
}

static void note_change(const ph_roster *roster, ph_group *group) {
    if (roster->callbacks->changed)
        roster->callbacks->changed(roster->context, group);
}

static void release(ph_roster *roster, ph_record *record, uint64_t now_ms) {
    TAILQ_REMOVE(&roster->records, record, entry);
    roster->record_count--;
    roster->record_bytes -= sizeof *record + record->len;
    ph_bindings_release(&roster->bindings, record->binding, now_ms);
    free(record);
}

void ph_roster_drop(ph_roster *roster, ph_group *group, uint64_t now_ms) {
    if (roster->callbacks->dropped)
        roster->callbacks->dropped(roster->context, group);
    if (group->places.count == 0)
        TAILQ_REMOVE(&roster->empty, group, empty_entry);
    for (size_t i = 0; i < group->places.count; i++) {
        write_row(roster, ph_group_places(group)[i].record, (ph_bytes){0});
        release(roster, ph_group_places(group)[i].record, now_ms);
    }
    ph_sorted_free(&group->places);
    ph_address_counts_add(&roster->founders, &group->founder, -1);
    free(ph_map_remove(&roster->groups, &group->scope));
}

static void remove_record(ph_roster *roster, ph_record *record, uint64_t now_ms) {
    ph_group *group = record->group;
    ph_sorted_remove(&group->places, ph_sorted_get(&group->places, &record->binding->id));
    write_row(roster, record, (ph_bytes){0});
    release(roster, record, now_ms);
    note_change(roster, group);
    if (group->places.count)
        return;
    TAILQ_INSERT_TAIL(&roster->empty, group, empty_entry);
    if (!group->listing)
        ph_roster_drop(roster, group, now_ms);
}

void ph_roster_free(ph_roster *roster) {
    static const ph_journal none;
    roster->journal = roster->bindings.journal = &none;
    size_t cursor = 0;
    for (ph_group *group; (group = ph_map_next(&roster->groups, &cursor)); cursor--)
        ph_roster_drop(roster, group, 0);
    ph_map_free(&roster->groups);
    ph_address_counts_free(&roster->founders);
    ph_bindings_free(&roster->bindings);
}

const ph_record *ph_group_record(const ph_group *group, const ph_node_id *id) {
    const ph_place *place = group ? ph_sorted_get(&group->places, id) : NULL;
    return place ? place->record : NULL;
}

ph_roster_verdict ph_roster_judge(const ph_roster *roster, ph_roster_claim *claim) {
    ph_binding *binding;
    if (!ph_bindings_allow(&roster->bindings, &claim->id, claim->key, &binding))
        return PH_ROSTER_MISMATCH;
    const ph_record *had = ph_group_record(ph_roster_find(roster, &claim->scope), &claim->id);
    if (!had || !binding || had->generation != binding->generation)
        return claim->signed_ms < ph_bindings_farewell_ms(&roster->bindings, binding, ph_scope_bytes(&claim->scope))
                   ? PH_ROSTER_STALE
                   : PH_ROSTER_OK;
    if (claim->signed_ms == had->signed_ms)
        claim->source = had->source;
    return claim->signed_ms < had->signed_ms ? PH_ROSTER_STALE : PH_ROSTER_OK;
}

ph_group *ph_roster_found(ph_roster *roster, const ph_scope *scope, const ph_addr *founder, uint64_t now_ms) {
    uint64_t each = roster->settings->per_ip_quota * PH_GROUPS_PER_QUOTA;
    bool is_full = roster->groups.count >= roster->settings->max_groups;
    if ((each && ph_addr_is_set(founder) && ph_address_counts_get(&roster->founders, founder) >= each) ||
        (is_full && TAILQ_EMPTY(&roster->empty)))
        return NULL;
    if (is_full)
        ph_roster_drop(roster, TAILQ_FIRST(&roster->empty), now_ms);
    ph_group *group = ph_alloc(sizeof *group);
    *group = (ph_group){.scope = *scope, .places = PH_SORTED(ph_place, id), .founder = *founder, .active_ms = now_ms};
    ph_map_add(&roster->groups, group);
    ph_address_counts_add(&roster->founders, founder, 1);
    TAILQ_INSERT_TAIL(&roster->empty, group, empty_entry);
    return group;
}

ph_roster_verdict ph_roster_put(ph_roster *roster, const ph_roster_claim *claim, ph_bytes data, uint64_t now_ms) {
    ph_group *group = ph_roster_find(roster, &claim->scope);
    ph_place *place = group ? ph_sorted_get(&group->places, &claim->id) : NULL;
    ph_record *had = place ? place->record : NULL;
    bool grows = !had || data.len > had->len;
    if ((grows && roster->record_bytes + data.len > roster->settings->max_record_bytes) ||
        (!had && group && group->places.count >= roster->settings->max_group_peers))
        return PH_ROSTER_GROUP_FULL;
    if (!group && !(group = ph_roster_found(roster, &claim->scope, &claim->source, now_ms)))
        return PH_ROSTER_NO_MORE_GROUPS;
    if (group->places.count == 0)
        TAILQ_REMOVE(&roster->empty, group, empty_entry);
    if (!place)
        place = ph_sorted_add(&group->places, &claim->id);
    ph_record *record = place->record = ph_realloc(NULL, 1, sizeof *record + data.len);
    ph_binding *binding = ph_bindings_hold(&roster->bindings, &claim->id, claim->key);
    *record = (ph_record){.group = group,
                          .binding = binding,
                          .signed_ms = claim->signed_ms,
                          .arrived_ms = now_ms,
                          .source = claim->source,
                          .generation = binding->generation,
                          .len = (uint32_t)data.len};
    memcpy(record->data, data.data, data.len);
    place->subnet = (uint32_t)(ph_subnet_of(&claim->source) * 0x9e3779b97f4a7c15 >> 32);
    TAILQ_INSERT_TAIL(&roster->records, record, entry);
    roster->record_count++;
    roster->record_bytes += sizeof *record + data.len;
    group->active_ms = PH_MAX(group->active_ms, now_ms);
    if (!had || !ph_bytes_equal(data, (ph_bytes){had->data, had->len}))
        note_change(roster, group);
    if (had)
        release(roster, had, now_ms);
    write_row(roster, record, claim->proof);
    return PH_ROSTER_OK;
}

void ph_roster_leave(ph_roster *roster, const ph_roster_claim *claim, uint64_t now_ms) {
    const ph_group *group = ph_roster_find(roster, &claim->scope);
    const ph_place *place = group ? ph_sorted_get(&group->places, &claim->id) : NULL;
    if (!place)
        return;
    ph_bindings_note_farewell(&roster->bindings, place->record->binding, ph_scope_bytes(&claim->scope),
                              claim->signed_ms, roster->settings->skew_seconds);
    remove_record(roster, place->record, now_ms);
}

static bool has_expired(const ph_roster *roster, const ph_record *record, uint64_t now_ms) {
    return now_ms > record->arrived_ms + 1000 * roster->settings->ttl_seconds;
}

void ph_roster_expire(ph_roster *roster, uint64_t now_ms) {
    for (ph_record *record = TAILQ_FIRST(&roster->records), *next; record && has_expired(roster, record, now_ms);
         record = next) {
        next = TAILQ_NEXT(record, entry);
        roster->expired++;
        remove_record(roster, record, now_ms);
    }
}

void ph_roster_sweep(ph_roster *roster, uint64_t now_ms) {
    /* All of them: those that were restored are in no order. */
    for (ph_record *record = TAILQ_FIRST(&roster->records), *next; record; record = next) {
        next = TAILQ_NEXT(record, entry);
        if (has_expired(roster, record, now_ms)) {
            roster->expired++;
            remove_record(roster, record, now_ms);
        }
    }
    for (ph_group *group = TAILQ_FIRST(&roster->empty), *next; group; group = next) {
        next = TAILQ_NEXT(group, empty_entry);
        if (now_ms > group->active_ms + 1000 * roster->settings->listing_ttl_seconds)
            ph_roster_drop(roster, group, now_ms);
    }
    ph_bindings_sweep(&roster->bindings, now_ms);
}
