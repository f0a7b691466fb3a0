#include "server/tracker/catalog.h"

#include "server/tracker/listing.h"

enum { SMALL_TRACKER = 256, AGE_MS = 1000 }; /* ranking sorts every world, so a larger one does it once a second */
enum { USUAL_ROWS = 64, CREATOR_BUCKETS = 4096 };

typedef struct {
    ph_group *world;
    uint32_t subnets; /* that its peers are in */
    uint32_t turn;    /* how many better ones the subnet of its creator has */
    uint64_t created_ms;
} rank;

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int best_first(const void *left, const void *right) {
    const rank *a = left, *b = right;
    int order = ORDER(!a->subnets, !b->subnets);
    order = order ? order : ORDER(a->turn, b->turn);
    order = order ? order : ORDER(b->subnets, a->subnets);
    return order ? order : ORDER(a->created_ms, b->created_ms);
}

static void rank_worlds(ph_catalog_cache *cache, const ph_peer_table *peers, uint64_t now_ms) {
    rank *ranks = ph_realloc(NULL, peers->groups.count + 1, sizeof *ranks);
    uint32_t turns[CREATOR_BUCKETS] = {0};
    size_t count = 0;
    ph_group *world;
    for (size_t cursor = 0; (world = ph_map_next(&peers->groups, &cursor));) {
        const ph_listing *listing = ph_listing_summed(world, now_ms);
        if (world->members.count || listing->name.len)
            ranks[count++] = (rank){world, listing->subnets, 0, listing->created_ms};
    }
    qsort(ranks, count, sizeof *ranks, best_first);
    for (size_t i = 0; i < count; i++)
        ranks[i].turn = turns[(ph_subnet_of(&ranks[i].world->creator) * 0x9e3779b97f4a7c15 >> 32) % CREATOR_BUCKETS]++;
    qsort(ranks, count, sizeof *ranks, best_first);
    cache->count = PH_MIN(count, PH_CATALOG_ROWS);
    for (size_t i = 0; i < cache->count; i++)
        cache->best[i] = ranks[i].world;
    cache->changed = cache->voided = false;
    cache->ranked_ms = now_ms;
    cache->page.len = 0;
    free(ranks);
}

static int compare_bytes(ph_bytes a, ph_bytes b) {
    int order = a.len && b.len ? memcmp(a.data, b.data, PH_MIN(a.len, b.len)) : 0;
    return order ? order : ORDER(a.len, b.len);
}

static int by_name(const void *left, const void *right) {
    const ph_catalog_entry *a = left, *b = right;
    int order = compare_bytes(a->name, b->name);
    return order ? order : compare_bytes(a->world, b->world);
}

static void make_page(ph_catalog_cache *cache, const ph_service_settings *settings, size_t count, uint64_t now_ms) {
    ph_catalog_entry rows[PH_CATALOG_ROWS];
    for (size_t i = 0; i < count; i++) {
        const ph_listing *listing = cache->best[i]->listing;
        rows[i] = (ph_catalog_entry){.world = ph_scope_bytes(&cache->best[i]->scope),
                                     .name = ph_buf_bytes(&listing->name),
                                     .players = listing->players,
                                     .stored_pieces = listing->stored_pieces,
                                     .reliability_bps = listing->reliability_bps,
                                     .health = ph_listing_health(listing, settings, now_ms),
                                     .retention_deadline = listing->retention_deadline,
                                     .world_bytes = listing->world_bytes,
                                     .has_password = listing->has_password};
    }
    qsort(rows, count, sizeof *rows, by_name);
    cache->page.len = 0;
    cache->page_rows = count;
    ph_put_tracker_catalog_response(&cache->page, &(ph_catalog){.worlds = {rows, count}});
}

void ph_catalog_answer(ph_catalog_cache *cache, const ph_peer_table *peers, uint32_t limit, uint64_t now_ms,
                       ph_buf *out) {
    bool is_small = peers->record_count + peers->groups.count <= SMALL_TRACKER;
    if (cache->voided || now_ms - cache->ranked_ms >= AGE_MS || (cache->changed && is_small))
        rank_worlds(cache, peers, now_ms);
    size_t count = PH_MIN(limit ? limit : USUAL_ROWS, cache->count);
    if (!cache->page.len || cache->page_rows != count)
        make_page(cache, peers->settings, count, now_ms);
    ph_buf_put(out, cache->page.data, cache->page.len);
}

void ph_catalog_free(ph_catalog_cache *cache) {
    ph_buf_free(&cache->page);
}
