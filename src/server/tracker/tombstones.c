#include "server/tracker/tombstones.h"

#include "server/tracker/listing.h"

typedef struct {
    uint8_t world[PH_HASH_BYTES], owner_key[PH_KEY_BYTES], world_key[PH_KEY_BYTES];
    int64_t issued_ms;
    size_t len;
    uint8_t notice[];
} deletion;

ph_tombstones ph_tombstones_make(ph_roster *roster) {
    return (ph_tombstones){PH_MAP(deletion, world), roster};
}

void ph_tombstones_free(ph_tombstones *tombstones) {
    ph_map_free_all(&tombstones->by_world);
}

static void forget(ph_tombstones *tombstones, deletion *g) {
    ph_journal_put(tombstones->roster->journal, PH_ROWS_TOMBSTONES, (ph_bytes){g->world, PH_HASH_BYTES}, (ph_bytes){0});
    free(ph_map_remove(&tombstones->by_world, g->world));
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

static void dig(ph_tombstones *tombstones, const ph_decree *decree, ph_bytes notice, uint64_t now_ms) {
    free(ph_map_remove(&tombstones->by_world, decree->world));
    if (tombstones->by_world.count >= tombstones->roster->settings->max_groups)
        forget_oldest(tombstones);
    deletion *g = ph_alloc(sizeof *g + notice.len);
    memcpy(g->world, decree->world, PH_HASH_BYTES);
    memcpy(g->owner_key, decree->ownership.owner_key, PH_KEY_BYTES);
    memcpy(g->world_key, decree->ownership.world_key, PH_KEY_BYTES);
    memcpy(g->notice, notice.data, g->len = notice.len);
    g->issued_ms = PH_MAX(decree->issued_at, 0);
    ph_map_add(&tombstones->by_world, g);
    ph_scope scope;
    ph_scope_make(&scope, NULL, (ph_bytes){decree->world, PH_HASH_BYTES});
    ph_group *world = ph_roster_find(tombstones->roster, &scope);
    if (world)
        ph_roster_drop(tombstones->roster, world, now_ms);
}

static bool is_from_future(const ph_tombstones *tombstones, const ph_decree *decree, uint64_t now_ms) {
    return decree->issued_at > (int64_t)now_ms &&
           !ph_service_is_fresh(tombstones->roster->settings, (uint64_t)decree->issued_at, now_ms);
}

void ph_tombstones_restore(ph_tombstones *tombstones, ph_bytes notice, uint64_t now_ms) {
    ph_gossip gossip;
    ph_decree decree;
    if (ph_gossip_decode(&gossip, PH_KIND_WORLD_DELETION_GOSSIP, notice) &&
        ph_decree_open(&decree, PH_TOMBSTONE, gossip.object) && !is_from_future(tombstones, &decree, now_ms))
        dig(tombstones, &decree, notice, now_ms);
}

void ph_tombstones_sweep(ph_tombstones *tombstones, uint64_t now_ms) {
    size_t cursor = 0;
    for (deletion *each; (each = ph_map_next(&tombstones->by_world, &cursor));) {
        if ((int64_t)now_ms - each->issued_ms > PH_TOMBSTONE_LIFE_MS) {
            forget(tombstones, each);
            cursor--;
        }
    }
}

ph_bytes ph_tombstones_notice(const ph_tombstones *tombstones, ph_bytes world) {
    const deletion *g =
        world.len == PH_HASH_BYTES && tombstones->by_world.count ? ph_map_get(&tombstones->by_world, world.data) : NULL;
    return g ? (ph_bytes){g->notice, g->len} : (ph_bytes){0};
}

bool ph_tombstones_decree(ph_tombstones *tombstones, ph_fate fate, const ph_decree *decree, ph_bytes notice,
                          uint64_t now_ms) {
    ph_scope scope;
    ph_scope_make(&scope, NULL, (ph_bytes){decree->world, PH_HASH_BYTES});
    ph_group *world = ph_roster_find(tombstones->roster, &scope);
    const ph_listing *listing = world ? world->listing : NULL;
    deletion *g = ph_map_get(&tombstones->by_world, decree->world);
    const uint8_t *owner = g ? g->owner_key : listing && listing->has_host ? listing->host_key : NULL;
    if (is_from_future(tombstones, decree, now_ms) || (world && !owner) ||
        (owner && memcmp(owner, decree->ownership.owner_key, PH_KEY_BYTES) != 0) ||
        (g && memcmp(g->world_key, decree->ownership.world_key, PH_KEY_BYTES) != 0))
        return false;
    /* Anyone can play an old decree again, so only the latest counts. */
    int64_t latest_ms = g ? g->issued_ms : listing ? listing->revived_ms : INT64_MAX;
    if (decree->issued_at <= latest_ms)
        return true;
    if (fate == PH_TOMBSTONE) {
        dig(tombstones, decree, notice, now_ms);
        ph_journal_put(tombstones->roster->journal, PH_ROWS_TOMBSTONES, ph_scope_bytes(&scope), notice);
    } else if (g) {
        forget(tombstones, g);
        if ((world = ph_roster_found(tombstones->roster, &scope, &(ph_addr){0}, now_ms)))
            ph_listing_revive(tombstones->roster, world, decree, now_ms);
    }
    return true;
}
