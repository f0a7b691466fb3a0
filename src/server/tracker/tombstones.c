#include "server/tracker/tombstones.h"

#include "server/tracker/listing.h"

typedef struct {
    uint8_t world[PH_HASH_BYTES], owner_key[PH_KEY_BYTES], world_key[PH_KEY_BYTES];
    int64_t issued_ms;
    size_t len;
    uint8_t notice[];
} deletion;

ph_tombstones ph_tombstones_make(ph_peer_table *peers) {
    return (ph_tombstones){PH_MAP(deletion, world), peers};
}

void ph_tombstones_free(ph_tombstones *tombstones) {
    ph_map_free_all(&tombstones->by_world);
}

static void forget(ph_tombstones *tombstones, deletion *held) {
    ph_journal_put(tombstones->peers->journal, PH_ROWS_TOMBSTONES, (ph_bytes){held->world, PH_HASH_BYTES},
                   (ph_bytes){0});
    free(ph_map_remove(&tombstones->by_world, held->world));
}

static void forget_oldest(ph_tombstones *tombstones) {
    deletion *oldest = NULL;
    size_t cursor = 0;
    for (deletion *each; (each = ph_map_next(&tombstones->by_world, &cursor));)
        if (!oldest || each->issued_ms < oldest->issued_ms)
            oldest = each;
    if (oldest)
        forget(tombstones, oldest);
}

static void keep_tombstone(ph_tombstones *tombstones, const ph_deletion_record *record, ph_bytes notice,
                           uint64_t now_ms) {
    free(ph_map_remove(&tombstones->by_world, record->world));
    if (tombstones->by_world.count >= tombstones->peers->settings->max_groups)
        forget_oldest(tombstones);
    deletion *held = ph_alloc(sizeof *held + notice.len);
    memcpy(held->world, record->world, PH_HASH_BYTES);
    memcpy(held->owner_key, record->ownership.owner_key, PH_KEY_BYTES);
    memcpy(held->world_key, record->ownership.world_key, PH_KEY_BYTES);
    memcpy(held->notice, notice.data, held->len = notice.len);
    held->issued_ms = PH_MAX(record->issued_at, 0);
    ph_map_add(&tombstones->by_world, held);
    ph_scope scope;
    ph_scope_make(&scope, NULL, (ph_bytes){record->world, PH_HASH_BYTES});
    ph_group *world = ph_peer_table_find(tombstones->peers, &scope);
    if (world)
        ph_peer_table_drop(tombstones->peers, world, now_ms);
}

static bool is_from_future(const ph_tombstones *tombstones, const ph_deletion_record *record, uint64_t now_ms) {
    return record->issued_at > (int64_t)now_ms &&
           !ph_service_is_fresh(tombstones->peers->settings, (uint64_t)record->issued_at, now_ms);
}

void ph_tombstones_restore(ph_tombstones *tombstones, ph_bytes notice, uint64_t now_ms) {
    ph_gossip gossip;
    ph_deletion_record record;
    if (ph_gossip_decode(&gossip, PH_KIND_WORLD_DELETION_GOSSIP, notice) &&
        ph_deletion_record_open(&record, PH_TOMBSTONE, gossip.object) && !is_from_future(tombstones, &record, now_ms))
        keep_tombstone(tombstones, &record, notice, now_ms);
}

void ph_tombstones_prune(ph_tombstones *tombstones, uint64_t now_ms) {
    size_t cursor = 0;
    for (deletion *each; (each = ph_map_next(&tombstones->by_world, &cursor));) {
        if ((int64_t)now_ms - each->issued_ms > PH_TOMBSTONE_LIFE_MS) {
            forget(tombstones, each);
            cursor--;
        }
    }
}

ph_bytes ph_tombstones_notice(const ph_tombstones *tombstones, ph_bytes world) {
    const deletion *held =
        world.len == PH_HASH_BYTES && tombstones->by_world.count ? ph_map_get(&tombstones->by_world, world.data) : NULL;
    return held ? (ph_bytes){held->notice, held->len} : (ph_bytes){0};
}

bool ph_tombstones_apply(ph_tombstones *tombstones, ph_deletion_kind which, const ph_deletion_record *record,
                         ph_bytes notice, uint64_t now_ms) {
    ph_scope scope;
    ph_scope_make(&scope, NULL, (ph_bytes){record->world, PH_HASH_BYTES});
    ph_group *world = ph_peer_table_find(tombstones->peers, &scope);
    const ph_listing *listing = world ? world->listing : NULL;
    deletion *held = ph_map_get(&tombstones->by_world, record->world);
    const uint8_t *owner = held ? held->owner_key : listing && listing->has_host ? listing->host_key : NULL;
    if (is_from_future(tombstones, record, now_ms) || (world && !owner) ||
        (owner && memcmp(owner, record->ownership.owner_key, PH_KEY_BYTES) != 0) ||
        (held && memcmp(held->world_key, record->ownership.world_key, PH_KEY_BYTES) != 0))
        return false;
    /* Anyone can play an old record again, so only the latest counts. */
    int64_t latest_ms = held ? held->issued_ms : listing ? listing->revived_ms : INT64_MAX;
    if (record->issued_at <= latest_ms)
        return true;
    if (which == PH_TOMBSTONE) {
        keep_tombstone(tombstones, record, notice, now_ms);
        ph_journal_put(tombstones->peers->journal, PH_ROWS_TOMBSTONES, ph_scope_bytes(&scope), notice);
    } else if (held) {
        forget(tombstones, held);
        if ((world = ph_peer_table_add_group(tombstones->peers, &scope, &(ph_addr){0}, now_ms)))
            ph_listing_revive(tombstones->peers, world, record, now_ms);
    }
    return true;
}
