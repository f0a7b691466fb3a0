#include "server/tracker/listing.h"

#include "server/tracker/peer.h"

#include <sodium.h>

enum { SMALL_WORLD = 32, AGE_PER_PEER_MS = 10 }; /* so that summing up takes a bounded share of the time */
enum { STORE_EVERY_MS = 3600000 };               /* a restart needs only a rough idea of when the host was last seen */
enum { SUBNET_BITS = 256 };

#define STORED_LISTING_FIELDS(F)                                                                                       \
    F(1, KEY, host_key)                                                                                                \
    F(2, TEXT, name)                                                                                                   \
    F(3, U64, retention_deadline)                                                                                      \
    F(4, U64, host_seen_ms)                                                                                            \
    F(5, U64, created_ms)                                                                                              \
    F(6, BYTES, creator)                                                                                               \
    F(7, I64, revived_ms)
PH_STRUCT(ph_stored_listing, STORED_LISTING_FIELDS);
PH_SCHEMA(ph_stored_listing, STORED_LISTING_FIELDS)

static ph_listing *listing_of(ph_group *world, uint64_t now_ms) {
    if (!world->listing)
        world->listing = ph_memdup(&(ph_listing){.stale = true, .created_ms = now_ms}, sizeof(ph_listing));
    return world->listing;
}

void ph_listing_free(ph_listing *listing) {
    if (!listing)
        return;
    ph_buf_free(&listing->name);
    ph_buf_free(&listing->holders);
    free(listing->seeders);
    free(listing);
}

static void store(const ph_peer_table *peers, const ph_group *world) {
    ph_listing *listing = world->listing;
    ph_buf creator = {0};
    ph_stored_listing row = {.host_key = listing->host_key,
                             .name = ph_buf_bytes(&listing->name),
                             .retention_deadline = listing->retention_deadline,
                             .host_seen_ms = listing->stored_ms = listing->host_seen_ms,
                             .created_ms = listing->created_ms,
                             .revived_ms = listing->revived_ms,
                             .creator = ph_journal_addr(&creator, &world->creator)};
    ph_journal_put_tlv(peers->journal, PH_ROWS_LISTINGS, ph_scope_bytes(&world->scope), ph_stored_listing_schema(),
                       &row);
    ph_buf_free(&creator);
}

static void set_host(ph_listing *listing, const uint8_t *key, uint64_t now_ms) {
    listing->has_host = true;
    listing->host_seen_ms = now_ms;
    memcpy(listing->host_key, key, PH_KEY_BYTES);
}

void ph_listing_revive(ph_peer_table *peers, ph_group *world, const ph_deletion_record *revival, uint64_t now_ms) {
    ph_listing *listing = listing_of(world, now_ms);
    set_host(listing, revival->ownership.owner_key, now_ms);
    listing->revived_ms = revival->issued_at;
    store(peers, world);
}

bool ph_listing_take_announce(ph_peer_table *peers, ph_group *world, const ph_tracker_announce *message,
                              uint64_t now_ms) {
    const ph_announce *announce = &message->announce;
    if (!(announce->caps.roles & PH_ROLE_FULL_ARCHIVE))
        return false;
    ph_listing *listing = listing_of(world, now_ms);
    const uint8_t *key = ph_key_raw(announce->public_key);
    bool is_host = listing->has_host && memcmp(key, listing->host_key, PH_KEY_BYTES) == 0;
    if (is_host ? announce->time < listing->host_signed_ms
                : listing->has_host && now_ms <= listing->host_seen_ms + 1000 * peers->settings->listing_ttl_seconds)
        return false;
    bool changed = !is_host || !ph_bytes_equal(announce->name, ph_buf_bytes(&listing->name)) ||
                   announce->retention_deadline != listing->retention_deadline;
    /* The details are not signed, so an announce that is played again cannot change them. */
    bool has_details = (!is_host || announce->time > listing->host_signed_ms) &&
                       (message->world_bytes != listing->world_bytes || message->has_password != listing->has_password);
    if (has_details) {
        listing->world_bytes = message->world_bytes;
        listing->has_password = message->has_password;
    }
    set_host(listing, key, now_ms);
    listing->host_signed_ms = announce->time;
    listing->retention_deadline = announce->retention_deadline;
    listing->name.len = 0;
    ph_buf_put(&listing->name, announce->name.data, announce->name.len);
    if (changed || now_ms > listing->stored_ms + STORE_EVERY_MS)
        store(peers, world);
    return changed || has_details;
}

void ph_listing_restore(ph_peer_table *peers, ph_bytes id, ph_bytes value) {
    ph_stored_listing row;
    ph_scope scope;
    if (!ph_tlv_decode(ph_stored_listing_schema(), &row, value, NULL) || !ph_scope_make(&scope, NULL, id) ||
        ph_peer_table_find(peers, &scope))
        return;
    ph_addr creator = ph_journal_read_addr(row.creator);
    ph_group *world = ph_peer_table_add_group(peers, &scope, &creator, row.host_seen_ms);
    if (!world)
        return;
    ph_listing *listing = listing_of(world, row.created_ms);
    set_host(listing, row.host_key, listing->stored_ms = row.host_seen_ms);
    listing->retention_deadline = row.retention_deadline;
    listing->revived_ms = row.revived_ms;
    ph_buf_put(&listing->name, row.name.data, row.name.len);
}

typedef struct {
    ph_holding holding;
    const ph_node_id *holder;
} held;

typedef struct {
    const held *first;
    size_t count;
} manifest;

static int compare_roots(const held *a, const held *b) {
    ph_bytes x = a->holding.root, y = b->holding.root;
    int order = memcmp(x.data, y.data, PH_MIN(x.len, y.len));
    return order ? order : (x.len > y.len) - (x.len < y.len);
}

static int by_root_then_holder(const void *a, const void *b) {
    int order = compare_roots(a, b);
    return order ? order : ph_node_id_compare(((const held *)a)->holder, ((const held *)b)->holder);
}

static int by_root(const void *a, const void *b) {
    return compare_roots(((const manifest *)a)->first, ((const manifest *)b)->first);
}

static int most_held_first(const void *a, const void *b) {
    size_t x = ((const manifest *)a)->count, y = ((const manifest *)b)->count;
    return x == y ? by_root(a, b) : x < y ? 1 : -1;
}

static uint64_t count_pieces(const manifest *m, ph_buf *scratch) {
    scratch->len = 0;
    for (const held *each = m->first; each < m->first + m->count; each++) {
        ph_bytes bitmap = each->holding.bitmap;
        size_t shared = PH_MIN(bitmap.len, scratch->len);
        for (size_t i = 0; i < shared; i++)
            scratch->data[i] |= bitmap.data[i];
        ph_buf_put(scratch, bitmap.data + shared, bitmap.len - shared);
    }
    uint64_t pieces = 0;
    for (size_t i = 0; i < scratch->len; i++)
        pieces += (uint64_t)__builtin_popcount(scratch->data[i]);
    return pieces;
}

/* Of too many holders, evenly spaced ones from a random start. */
static void put_holders(ph_buf *out, const manifest *m, size_t most) {
    ph_seeder ids[PH_LISTED_HOLDERS];
    size_t count = 0, wanted = PH_MIN(m->count, most), start = randombytes_uniform((uint32_t)m->count);
    for (size_t i = 0; i < wanted; i++) {
        const ph_node_id *id = m->first[(i * m->count + start) / wanted].holder;
        if (!count || !ph_node_id_equal(id, &ids[count - 1].id))
            ids[count++] = (ph_seeder){.id = *id};
    }
    ph_buf_put_be(out, 4, 0);
    size_t begun = out->len;
    ph_tlv_encode(out, ph_seeders_schema(), &(ph_seeders){.root = m->first->holding.root, .seeders = {ids, count}});
    ph_store_be(out->data + begun - 4, 4, out->len - begun);
}

static void sum_holdings(ph_listing *listing, held *all, size_t count) {
    manifest *manifests = ph_realloc(NULL, count + 1, sizeof *manifests);
    size_t manifest_count = 0;
    ph_buf scratch = {0};
    if (count)
        qsort(all, count, sizeof *all, by_root_then_holder);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || compare_roots(&all[i - 1], &all[i]) != 0)
            manifests[manifest_count++] = (manifest){&all[i], 0};
        manifests[manifest_count - 1].count++;
    }
    listing->stored_pieces = 0;
    for (size_t i = 0; i < manifest_count; i++)
        listing->stored_pieces += count_pieces(&manifests[i], &scratch);
    qsort(manifests, manifest_count, sizeof *manifests, most_held_first);
    manifest_count = PH_MIN(manifest_count, PH_LISTED_ROOTS);
    qsort(manifests, manifest_count, sizeof *manifests, by_root);
    listing->holders.len = 0;
    for (size_t i = 0; i < manifest_count; i++)
        put_holders(&listing->holders, &manifests[i], PH_LISTED_HOLDERS / PH_MAX(manifest_count, 4));
    ph_buf_free(&scratch);
    free(manifests);
}

static void note_seeder(ph_listing *listing, const ph_node_id *id) {
    uint32_t at = listing->seeder_count++;
    if (at >= PH_SUMMARY_SEEDERS)
        at = (uint32_t)random() % listing->seeder_count;
    if (at < PH_SUMMARY_SEEDERS)
        listing->seeders[at] = *id;
}

const ph_listing *ph_listing_summed(ph_group *world, uint64_t now_ms) {
    ph_listing *listing = listing_of(world, now_ms);
    size_t count = world->members.count;
    if (!listing->stale || (count > SMALL_WORLD && now_ms - listing->summed_ms < count * AGE_PER_PEER_MS))
        return listing;
    ph_buf all = {0};
    uint64_t reliability = 0;
    bool subnets[SUBNET_BITS] = {0};
    listing->players = listing->seeder_count = listing->subnets = 0;
    listing->seeders = ph_realloc(listing->seeders, 1 + PH_MIN(count, PH_SUMMARY_SEEDERS), sizeof *listing->seeders);
    for (size_t at = 0; at < count; at++) {
        const ph_group_member *member = &ph_group_members(world)[at];
        ph_tracked peer = ph_tracked_of(member->record);
        listing->players = PH_MAX(listing->players, peer.players);
        reliability += peer.reliability_bps;
        listing->subnets += !subnets[member->subnet % SUBNET_BITS];
        subnets[member->subnet % SUBNET_BITS] = true;
        if (peer.seeds)
            note_seeder(listing, &member->id);
        for (held each = {.holder = &member->id}; ph_tracked_holding(&peer.holdings, &each.holding);)
            ph_buf_put(&all, &each, sizeof each);
    }
    listing->reliability_bps = count ? (uint32_t)(reliability / count) : 0;
    sum_holdings(listing, (held *)(void *)all.data, all.len / sizeof(held));
    ph_buf_free(&all);
    listing->stale = false;
    listing->summed_ms = now_ms;
    return listing;
}

uint16_t ph_listing_health(const ph_listing *listing, const ph_service_settings *settings, uint64_t now_ms) {
    if (listing->seeder_count >= settings->healthy_seeder_floor)
        return PH_HEALTH_HEALTHY;
    bool overdue = listing->retention_deadline && listing->retention_deadline <= now_ms;
    return !listing->seeder_count && overdue ? PH_HEALTH_DEAD : PH_HEALTH_DEGRADED;
}
