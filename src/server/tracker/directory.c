#include "server/tracker/directory.h"

#include "server/address_counts.h"

enum { MAX_WEIGHT = 100, REPORTERS_PER_SUBNET = 4, MAX_OBSERVATIONS = 256 };

#define STORED_SERVICE_FIELDS(F) F(1, NESTED(ph_service_announce), announce) F(2, BYTES, source) F(3, U64, arrived_ms)
PH_STRUCT(ph_stored_service, STORED_SERVICE_FIELDS);
PH_SCHEMA(ph_stored_service, STORED_SERVICE_FIELDS)

typedef struct {
    uint8_t key[PH_KEY_BYTES];
    uint64_t subnet;
    ph_observation seen;
} reporter;

typedef struct {
    ph_node_id id;
    ph_binding *binding;
    ph_addr source;
    ph_buf bytes; /* what `announce` points into */
    ph_arena arena;
    ph_service_announce announce;
    uint64_t arrived_ms, expires_ms;
    reporter *reporters;
    size_t reporter_count;
} service;

ph_directory ph_directory_make(const ph_service_settings *settings, const ph_journal *journal) {
    return (ph_directory){settings, journal, ph_bindings_make(journal, PH_ROWS_SERVICE_BINDINGS), PH_MAP(service, id)};
}

static void free_service(service *s) {
    ph_buf_free(&s->bytes);
    ph_arena_free(&s->arena);
    free(s->reporters);
    free(s);
}

void ph_directory_free(ph_directory *directory) {
    size_t cursor = 0;
    for (service *each; (each = ph_map_next(&directory->services, &cursor));)
        free_service(each);
    ph_map_free(&directory->services);
    ph_bindings_free(&directory->bindings);
}

static void remove_service(ph_directory *directory, service *s, uint64_t now_ms) {
    ph_journal_put(directory->journal, PH_ROWS_SERVICES, (ph_bytes){s->id.bytes, PH_NODE_ID_BYTES}, (ph_bytes){0});
    ph_bindings_release(&directory->bindings, s->binding, now_ms);
    free_service(ph_map_remove(&directory->services, &s->id));
}

static void remove_expired(ph_directory *directory, uint64_t now_ms) {
    size_t cursor = 0;
    for (service *each; (each = ph_map_next(&directory->services, &cursor));) {
        if (now_ms > each->expires_ms) {
            remove_service(directory, each, now_ms);
            cursor--;
        }
    }
}

void ph_directory_prune(ph_directory *directory, uint64_t now_ms) {
    remove_expired(directory, now_ms);
    ph_bindings_prune(&directory->bindings, now_ms);
}

static void keep(ph_directory *directory, const ph_service_announce *announce, const ph_addr *from, uint64_t now_ms) {
    const ph_service_record *record = &announce->record;
    ph_binding *binding = ph_bindings_hold(&directory->bindings, &record->service, ph_key_raw(record->public_key));
    service *s = ph_map_get(&directory->services, &record->service);
    if (s)
        ph_bindings_release(&directory->bindings, s->binding, now_ms);
    else
        ph_map_add(&directory->services, s = ph_memdup(&(service){.id = record->service, .source = *from}, sizeof *s));
    s->binding = binding;
    s->arrived_ms = now_ms;
    s->expires_ms = PH_MIN(record->expires_at ? record->expires_at : UINT64_MAX, now_ms + PH_SERVICE_MAX_LIFE_MS);
    s->bytes.len = 0;
    ph_arena_free(&s->arena);
    ph_tlv_encode(&s->bytes, ph_service_announce_schema(),
                  &(ph_service_announce){.record = *record, .signature = announce->signature});
    ph_tlv_decode(ph_service_announce_schema(), &s->announce, ph_buf_bytes(&s->bytes), &s->arena);
    ph_buf source = {0};
    ph_journal_put_tlv(
        directory->journal, PH_ROWS_SERVICES, (ph_bytes){s->id.bytes, PH_NODE_ID_BYTES}, ph_stored_service_schema(),
        &(ph_stored_service){
            .announce = s->announce, .source = ph_journal_addr(&source, &s->source), .arrived_ms = now_ms});
    ph_buf_free(&source);
}

void ph_directory_restore(ph_directory *directory, ph_bytes value, uint64_t now_ms) {
    ph_stored_service row;
    ph_arena arena = {0};
    if (ph_tlv_decode(ph_stored_service_schema(), &row, value, &arena) && ph_key_raw(row.announce.record.public_key)) {
        ph_addr source = ph_journal_read_addr(row.source);
        keep(directory, &row.announce, &source, PH_MIN(row.arrived_ms, now_ms));
    }
    ph_arena_free(&arena);
}

static bool has_space(ph_directory *directory, const ph_addr *from, uint64_t now_ms) {
    ph_addr who = ph_addr_subscriber(from);
    size_t cursor = 0, theirs = 0;
    remove_expired(directory, now_ms);
    for (const service *each; (each = ph_map_next(&directory->services, &cursor));) {
        ph_addr other = ph_addr_subscriber(&each->source);
        theirs += ph_addr_equal(&who, &other);
    }
    return directory->services.count < directory->settings->max_services &&
           (theirs < PH_SERVICES_PER_ADDRESS || !directory->settings->per_ip_quota);
}

const char *ph_directory_announce(ph_directory *directory, const ph_service_announce *announce, const ph_addr *from,
                                  uint64_t now_ms) {
    const ph_service_record *record = &announce->record;
    service *had = ph_map_get(&directory->services, &record->service);
    ph_binding *binding;
    if ((record->lifecycle == PH_LIFECYCLE_DRAINING && !record->drain_deadline) ||
        record->raw.len > PH_SERVICE_MAX_RECORD_BYTES || !ph_fits_stock_peers(ph_service_record_schema(), record))
        return "malformed-record";
    if (!ph_service_is_fresh(directory->settings, record->issued_at, now_ms))
        return "stale-record";
    if (!ph_service_record_verify(record, announce->signature))
        return "bad-signature";
    if (!ph_bindings_allow(&directory->bindings, &record->service, ph_key_raw(record->public_key), &binding))
        return "identity-mismatch";
    if (record->issued_at < (had && binding ? had->announce.record.issued_at
                                            : ph_bindings_withdrawal_ms(&directory->bindings, binding, (ph_bytes){0})))
        return "stale-record";
    if (record->lifecycle != PH_LIFECYCLE_STOPPED) {
        if (!had && !has_space(directory, from, now_ms))
            return "directory-full";
        keep(directory, announce, from, now_ms);
    } else if (had) {
        ph_bindings_note_withdrawal(&directory->bindings, had->binding, (ph_bytes){0}, record->issued_at,
                                    directory->settings->skew_seconds);
        remove_service(directory, had, now_ms);
    }
    return NULL;
}

/* Keys cost nothing, so a subnet has only a few voices. */
static void take_observation(const ph_directory *directory, service *s, const reporter *fresh) {
    reporter *same = NULL, *oldest = NULL, *oldest_neighbour = NULL;
    size_t neighbours = 0;
    for (size_t at = 0; at < s->reporter_count; at++) {
        reporter *each = &s->reporters[at];
        if (memcmp(each->key, fresh->key, PH_KEY_BYTES) == 0)
            same = each;
        if (!oldest || each->seen.observed_at < oldest->seen.observed_at)
            oldest = each;
        if (each->subnet == fresh->subnet &&
            (!neighbours++ || each->seen.observed_at < oldest_neighbour->seen.observed_at))
            oldest_neighbour = each;
    }
    if (!same && neighbours >= REPORTERS_PER_SUBNET)
        same = oldest_neighbour;
    if (!same && s->reporter_count >= directory->settings->report_max_reporters)
        same = oldest;
    if (!same) {
        s->reporters = ph_realloc(s->reporters, s->reporter_count + 1, sizeof *s->reporters);
        same = &s->reporters[s->reporter_count++];
    }
    *same = *fresh;
}

const char *ph_directory_report(ph_directory *directory, const ph_score_report *report, const ph_addr *from,
                                uint64_t now_ms) {
    if (!ph_service_is_fresh(directory->settings, report->time, now_ms))
        return "stale-record";
    if (!ph_score_report_verify(report))
        return "bad-signature";
    if (report->observations.count > MAX_OBSERVATIONS || !ph_fits_stock_peers(ph_score_report_schema(), report))
        return "malformed-record";
    for (size_t i = 0; i < report->observations.count; i++) {
        reporter fresh = {.subnet = ph_subnet_of(from), .seen = report->observations.items[i]};
        service *s = ph_map_get(&directory->services, &fresh.seen.service);
        memcpy(fresh.key, ph_key_raw(report->public_key), PH_KEY_BYTES);
        fresh.seen.raw = (ph_bytes){0};
        fresh.seen.successes = PH_MIN(fresh.seen.successes, fresh.seen.probes);
        fresh.seen.observed_at = PH_MIN(fresh.seen.observed_at, now_ms);
        if (s && s->announce.record.kind == fresh.seen.kind)
            take_observation(directory, s, &fresh);
    }
    return NULL;
}

static int ascending(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

static uint32_t median(uint32_t *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    return count ? values[count / 2] : 0;
}

static uint32_t headroom(uint64_t active, uint64_t max) {
    return !max ? 1000 : active >= max ? 0 : (uint32_t)(1000 * (max - active) / max);
}

static ph_score score_of(const ph_directory *directory, const service *s, uint64_t now_ms, ph_arena *arena) {
    const ph_service_record *record = &s->announce.record;
    uint32_t *p50 = ph_arena_alloc(arena, 2 * (s->reporter_count + 1) * sizeof *p50), *p95 = p50 + s->reporter_count;
    uint64_t weights = 0, successes = 0;
    size_t timed = 0;
    ph_score score = {0};
    for (size_t i = 0; i < s->reporter_count; i++) {
        const ph_observation *seen = &s->reporters[i].seen;
        if (seen->observed_at + 1000 * directory->settings->report_max_age_seconds < now_ms)
            continue;
        uint64_t weight = PH_MIN(seen->probes, MAX_WEIGHT);
        score.reporters++;
        weights += weight;
        if (!seen->successes)
            continue;
        successes += seen->successes * weight / seen->probes;
        p50[timed] = seen->rtt_p50_ms;
        p95[timed++] = seen->rtt_p95_ms;
    }
    score.availability = weights ? (uint32_t)(1000 * successes / weights) : 0;
    score.rtt_p50_ms = median(p50, timed);
    score.rtt_p95_ms = median(p95, timed);
    score.capacity = PH_MIN(headroom(record->active_sessions, record->max_sessions),
                            headroom(record->active_circuits, record->max_circuits));
    score.freshness = now_ms <= s->arrived_ms ? 1000 : headroom(now_ms - s->arrived_ms, s->expires_ms - s->arrived_ms);
    score.composite = ph_score_composite(&score);
    return score;
}

static int best_first(const void *left, const void *right) {
    const ph_directory_entry *a = left, *b = right;
    int order = ascending(&b->score.composite, &a->score.composite);
    return order ? order : ph_node_id_compare(&a->record.service, &b->record.service);
}

ph_directory_entry_list ph_directory_page(const ph_directory *directory, const ph_directory_query *query,
                                          const ph_node_id *except, uint64_t now_ms, ph_arena *arena) {
    ph_directory_entry *entries = ph_arena_alloc(arena, (directory->services.count + 1) * sizeof *entries);
    size_t cursor = 0, count = 0, kept = 0, limit = directory->settings->page_limit;
    for (const service *each; (each = ph_map_next(&directory->services, &cursor));) {
        const ph_service_record *record = &each->announce.record;
        if (now_ms <= each->expires_ms && record->kind == query->kind &&
            ph_node_id_equal(&record->network, &query->network))
            entries[count++] = (ph_directory_entry){.record = *record,
                                                    .signature = each->announce.signature,
                                                    .score = score_of(directory, each, now_ms, arena)};
    }
    qsort(entries, count, sizeof *entries, best_first);
    count = PH_MIN(count, query->limit ? PH_MIN(query->limit, limit) : limit);
    for (size_t i = 0; i < count; i++)
        if (!except || !ph_node_id_equal(&entries[i].record.service, except))
            entries[kept++] = entries[i];
    return (ph_directory_entry_list){entries, kept};
}

size_t ph_directory_draining(const ph_directory *directory, uint16_t kind) {
    size_t cursor = 0, count = 0;
    for (const service *each; (each = ph_map_next(&directory->services, &cursor));)
        count += each->announce.record.kind == kind && each->announce.record.lifecycle == PH_LIFECYCLE_DRAINING;
    return count;
}
