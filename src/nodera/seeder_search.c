#include "nodera/seeder_search.h"

#include "nodera/internal.h"
#include "nodera/ownership.h"
#include "nodera/peer_refresh.h"
#include "wire/public.h"

#include <stdio.h>

enum {
    TICK_MS = 100,
    LOOKUP_MS = 5000,       /* a seeder that comes online meanwhile is found this soon */
    HEARING_MS = 1000,      /* after the first offer, so that one silent peer holds nothing up */
    HOST_HEARING_MS = 5000, /* a host has the newest, and behind a NAT is reached only after its routes have failed */
    MAX_SEEDERS = 16,
    MAX_MANIFESTS = 256, /* in one answer, where a stock worker puts under a hundred */
};

typedef struct {
    ph_node_id id;
    bool is_host, answered;
    uint8_t seal[PH_SEAL_BYTES];
} seeder;

struct ph_seeder_search {
    ph_nodera_node *node;
    ph_hash world;
    char lane[PH_LANE_NAME_BYTES], name[PH_PUBLIC_NAME_BYTES];
    const ph_seeder_search_callbacks *callbacks;
    void *context;
    ph_timer *timer;
    ph_lookup *lookup;
    uint64_t looked_ms, first_offer_ms;
    ph_buf listed_roots;
    seeder seeders[MAX_SEEDERS];
    size_t seeder_count;
    bool asking;
    ph_download *download;
};

static seeder *find(ph_seeder_search *search, const ph_node_id *id) {
    for (size_t i = 0; i < search->seeder_count; i++)
        if (ph_node_id_equal(&search->seeders[i].id, id))
            return &search->seeders[i];
    return NULL;
}

static bool takes_region_query(const ph_seeder_search *search, const ph_peer *peer) {
    return strcmp(search->lane, PH_ARCHIVE_LANE) != 0 && ph_peer_has_feature(peer, PH_FEATURE_REGIONS);
}

static void ask(ph_seeder_search *search, ph_peer *peer) {
    if (search->download)
        ph_download_offer(search->download, peer, false);
    else if (search->asking && takes_region_query(search, peer))
        ph_peer_send(peer, &ph_kind_region_query,
                     &(ph_region_query){.world = search->world.bytes, .lane = ph_text_bytes(search->lane)});
    else if (search->asking)
        ph_peer_send(peer, &ph_kind_world_manifest_query, &(ph_world_query){.world = ph_hash_bytes(&search->world)});
}

static void take_peer(ph_seeder_search *search, const ph_found_peer *found) {
    ph_nodera_node *node = search->node;
    bool is_new = !find(search, &found->id);
    if (ph_node_id_equal(&found->id, &node->id) || (is_new && search->seeder_count == MAX_SEEDERS))
        return;
    if (is_new)
        search->seeders[search->seeder_count++] =
            (seeder){.id = found->id, .is_host = found->roles & PH_ROLE_FULL_ARCHIVE};
    ph_peer *peer = ph_mesh_find(node->mesh, &found->id);
    if (!peer)
        ph_net_reach(node->net, search->world.bytes, found);
    else if (is_new || search->asking)
        ask(search, peer);
}

static void on_found(void *context, const ph_found_world *found) {
    ph_seeder_search *search = context;
    search->lookup = NULL;
    search->looked_ms = uv_now(search->node->loop);
    snprintf(search->name, sizeof search->name, "%s", found->name);
    search->listed_roots.len = 0;
    ph_buf_put(&search->listed_roots, found->roots.data, found->roots.len);
    ph_peer_refresh_note(search->node, found);
    for (int holds = 1; holds >= 0; holds--) /* those that are known to hold pieces get the places first */
        for (size_t i = 0; i < found->peer_count; i++)
            if (found->peers[i].holds == holds)
                take_peer(search, &found->peers[i]);
    ph_timer_after(search->timer, 0);
}

static void on_tick(void *context) {
    ph_seeder_search *search = context;
    ph_nodera_node *node = search->node;
    ph_timer_after(search->timer, TICK_MS);
    if (!search->lookup && (!search->looked_ms || uv_now(node->loop) - search->looked_ms >= LOOKUP_MS))
        search->lookup = ph_lookup_world(node->loop, ph_service_monitor_services(node->monitor), search->world.bytes,
                                         on_found, search);
    search->callbacks->tick(search->context);
}

static bool is_listed(const ph_seeder_search *search, const ph_hash *root) {
    for (size_t at = 0; at < search->listed_roots.len; at += PH_HASH_BYTES)
        if (memcmp(search->listed_roots.data + at, root, PH_HASH_BYTES) == 0)
            return true;
    return false;
}

static void take_manifests(ph_seeder_search *search, const ph_peer *peer, const ph_manifest_blob_list *manifests,
                           bool answers) {
    const ph_public_world *world = ph_registry_find(&search->node->registry, &search->world);
    seeder *from = find(search, ph_peer_id(peer));
    if (!from || !search->asking)
        return;
    from->answered |= answers;
    for (size_t i = 0; world && !ph_public_world_is_deleted(world) && i < PH_MIN(manifests->count, MAX_MANIFESTS);
         i++) {
        ph_bytes encoded = manifests->items[i].manifest;
        ph_manifest manifest;
        if (ph_manifest_decode(&manifest, encoded) && strcmp(manifest.lane, search->lane) == 0) {
            search->first_offer_ms = search->first_offer_ms ? search->first_offer_ms : uv_now(search->node->loop);
            search->callbacks->offered(search->context,
                                       &(ph_offer){peer, encoded, &manifest,
                                                   ph_seal_holds(from->seal, world, encoded) ? from->seal : NULL,
                                                   is_listed(search, &manifest.root)});
        }
        ph_piece_list_free(&manifest.pieces);
    }
    ph_timer_after(search->timer, 0);
}

static void on_answer(void *context, ph_peer *peer, const ph_message *message) {
    ph_seeder_search *search = context;
    const ph_manifest_answer *answer = message->body;
    if (ph_bytes_equal(answer->world, ph_hash_bytes(&search->world)))
        take_manifests(search, peer, &answer->manifests, !takes_region_query(search, peer));
}

static void on_region_answer(void *context, ph_peer *peer, const ph_message *message) {
    ph_seeder_search *search = context;
    const ph_region_answer *answer = message->body;
    if (memcmp(answer->world, &search->world, PH_HASH_BYTES) == 0 &&
        ph_bytes_equal(answer->lane, ph_text_bytes(search->lane)))
        take_manifests(search, peer, &answer->manifests, true);
}

static void on_seal(void *context, ph_peer *peer, const ph_message *message) {
    ph_seeder_search *search = context;
    const ph_seal *seal = message->body;
    seeder *from = find(search, ph_peer_id(peer));
    if (!from || memcmp(seal->world, &search->world, PH_HASH_BYTES) != 0 || seal->signature.len != PH_SIGNATURE_BYTES)
        return;
    memcpy(from->seal, seal->manifest, PH_HASH_BYTES);
    memcpy(from->seal + PH_HASH_BYTES, seal->signature.data, PH_SIGNATURE_BYTES);
}

static void on_up(void *context, ph_peer *peer) {
    if (find(context, ph_peer_id(peer)))
        ask(context, peer);
}

ph_seeder_search *ph_seeder_search_new(ph_nodera_node *node, const ph_hash *world, const char *lane,
                                       const ph_seeder_search_callbacks *callbacks, void *context) {
    static const ph_handler handlers[] = {{&ph_kind_world_manifest_answer, on_answer},
                                          {&ph_kind_region_answer, on_region_answer},
                                          {&ph_kind_seal, on_seal},
                                          {0}};
    static const ph_mesh_observer observer = {.handlers = handlers, .up = on_up};
    ph_seeder_search *search = ph_alloc(sizeof *search);
    *search = (ph_seeder_search){.node = node,
                                 .world = *world,
                                 .callbacks = callbacks,
                                 .context = context,
                                 .timer = ph_timer_new(node->loop, on_tick, search),
                                 .asking = true};
    snprintf(search->lane, sizeof search->lane, "%s", lane);
    ph_timer_after(search->timer, 0);
    ph_mesh_observe(node->mesh, &observer, search);
    return search;
}

void ph_seeder_search_close(ph_seeder_search *search) {
    if (!search)
        return;
    ph_mesh_unobserve(search->node->mesh, search);
    ph_timer_close(search->timer);
    ph_lookup_close(search->lookup);
    ph_buf_free(&search->listed_roots);
    free(search);
}

static bool awaits(const ph_seeder_search *search, bool only_hosts) {
    const ph_nodera_node *node = search->node;
    for (const seeder *each = search->seeders; each < search->seeders + search->seeder_count; each++)
        if (!each->answered && (each->is_host || !only_hosts) &&
            (ph_mesh_find(node->mesh, &each->id) || ph_net_is_reaching(node->net, &each->id)))
            return true;
    return !search->looked_ms;
}

bool ph_seeder_search_is_waiting(const ph_seeder_search *search) {
    return awaits(search, false);
}

bool ph_seeder_search_has_heard_enough(const ph_seeder_search *search) {
    uint64_t patience_ms = awaits(search, true) ? HOST_HEARING_MS : HEARING_MS;
    return !awaits(search, false) ||
           (search->first_offer_ms && uv_now(search->node->loop) - search->first_offer_ms >= patience_ms);
}

size_t ph_seeder_search_count(const ph_seeder_search *search) {
    return search->seeder_count;
}

const char *ph_seeder_search_name(const ph_seeder_search *search) {
    return search->name;
}

void ph_seeder_search_supply(ph_seeder_search *search, ph_download *download) {
    search->asking = false;
    search->download = download;
    for (size_t i = 0; i < search->seeder_count; i++) {
        ph_peer *peer = ph_mesh_find(search->node->mesh, &search->seeders[i].id);
        if (peer)
            ask(search, peer);
    }
}
