#include "nodera/replicator.h"

#include "mesh/placement.h"
#include "nodera/fetch.h"
#include "nodera/internal.h"
#include "nodera/world_pass.h"
#include "nodera/worlds.h"
#include "os/clock.h"

enum {
    FIRST_MS = 3000,  /* for the trackers' directory to name relays */
    RETRY_MS = 45000, /* this and the number of adoptions are a stock worker's */
    ADOPTIONS_PER_PASS = 2,
    SEARCH_MS = 30000, /* time for a relay and a punch, and for a second try */
};

struct ph_replicator {
    ph_nodera_node *node;
    ph_world_pass pass;
    size_t adoptions; /* in this pass */
};

static bool is_strangers(const ph_public_world *world) {
    return world && (world->role == PH_WORLD_ADOPTING || world->role == PH_WORLD_ADOPTED);
}

static uint64_t bytes_of(const ph_public_world *world) {
    const ph_held_version *newest = ph_public_world_newest(world, PH_ARCHIVE_LANE, false);
    return newest && is_strangers(world) ? newest->row.bytes : 0;
}

static uint64_t used_bytes(const ph_nodera_node *node) {
    uint64_t used = 0;
    size_t cursor = 0;
    for (const ph_public_world *world; (world = ph_registry_next(&node->registry, &cursor));)
        used += bytes_of(world);
    return used;
}

static void release(ph_nodera_node *node, const ph_public_world *world) {
    ph_hash id = world->id;
    if (world->role == PH_WORLD_ADOPTED)
        ph_emit(node->config.events, "released",
                json_pack("{so so}", "world", ph_json_hex(&id, sizeof id), "name", ph_json_text(world->name)),
                "No longer keeping a copy of the public world %s: it is over the space for strangers' worlds.",
                world->name);
    ph_world_fetch_cancel(node, &id);
    ph_worlds_drop(node, &id, (ph_completion){0});
}

void ph_replicator_fit_budget(ph_replicator *r) {
    if (!r)
        return;
    ph_nodera_node *node = r->node;
    if (is_strangers(ph_registry_find(&node->registry, &r->pass.current)))
        ph_world_fetch_cancel(node, &r->pass.current); /* it was begun under another budget */
    while (used_bytes(node) > node->limits.replication_bytes) {
        const ph_public_world *latest = NULL;
        size_t cursor = 0;
        for (const ph_public_world *world; (world = ph_registry_next(&node->registry, &cursor));)
            if (bytes_of(world) && (!latest || world->added_at > latest->added_at))
                latest = world;
        if (!latest)
            return;
        release(node, latest);
    }
}

static bool is_placed(const ph_nodera_node *node, const ph_found_world *found) {
    ph_eligible peers[PH_LOOKUP_MAX_PEERS + 1] = {{node->id, false}};
    size_t count = 1;
    for (size_t i = 0; i < found->peer_count; i++) {
        const ph_found_peer *each = &found->peers[i];
        if (!ph_node_id_equal(&each->id, &node->id))
            peers[count++] = (ph_eligible){each->id, (each->roles & PH_ROLE_FULL_ARCHIVE) != 0};
    }
    return ph_is_placed(found->world, peers, count, &peers[0]);
}

static void adopt(ph_replicator *r, const char *name) {
    ph_nodera_node *node = r->node;
    ph_public_world *world;
    if (ph_registry_enter(&node->registry, &r->pass.current, PH_WORLD_ADOPTED, ph_text_bytes(name), ph_unix_ms(),
                          &world, NULL))
        return;
    r->adoptions++;
    ph_worlds_save(node, world);
    ph_emit(node->config.events, "adopted",
            json_pack("{so so}", "world", ph_json_hex(&world->id, sizeof world->id), "name", ph_json_text(world->name)),
            "Keeping a copy of the public world %s.", world->name);
}

static void on_fetched(void *context, json_t *result, const ph_error *error) {
    ph_replicator *r = context;
    ph_public_world *world = ph_registry_find(&r->node->registry, &r->pass.current);
    if (error && error->code != PH_ERR_TOO_LARGE)
        r->pass.pause_ms = PH_MIN(r->pass.pause_ms, RETRY_MS);
    if (world && world->role == PH_WORLD_ADOPTING && !error)
        adopt(r, json_string_value(json_object_get(result, "name")));
    else if (world && world->role == PH_WORLD_ADOPTING && !world->holdings.count)
        world->role = PH_WORLD_UNANNOUNCED;
    ph_world_pass_go_on(&r->pass);
}

static void fetch(ph_replicator *r, uint64_t max_bytes) {
    ph_world_fetch_start(r->node, &(ph_world_fetch_request){r->pass.current, max_bytes, SEARCH_MS},
                         (ph_completion){.done = on_fetched, .context = r});
}

static void on_found(void *context, const ph_found_world *found) {
    ph_replicator *r = context;
    ph_nodera_node *node = r->node;
    ph_public_world *world = ph_registry_get(&node->registry, &r->pass.current);
    uint64_t budget = node->limits.replication_bytes,
             room = budget - PH_MIN(used_bytes(node) - bytes_of(world), budget);
    bool is_adopted = world && world->role == PH_WORLD_ADOPTED, is_known = found->answers && found->peer_count;
    bool placed = is_placed(node, found);
    r->pass.lookup = NULL;
    if (world && is_known && room && found->roots.len && (is_adopted || placed)) {
        world->role = PH_MAX(world->role, PH_WORLD_ADOPTING);
        fetch(r, room);
        return;
    }
    if (is_known && is_adopted && !placed && room < bytes_of(world))
        release(node, world);
    ph_world_pass_go_on(&r->pass);
}

/* A deleted world that is listed again may have been revived, which only its peers can show. */
static void on_catalog(void *context, const ph_found_catalog *found) {
    ph_replicator *r = context;
    r->pass.lookup = NULL;
    for (size_t i = found->count; i-- > 0;) {
        ph_hash id = ph_hash_from((ph_bytes){found->rows[i].world, PH_HASH_BYTES});
        const ph_public_world *world = ph_registry_find(&r->node->registry, &id);
        if (!ph_public_world_is_announced(world) && !ph_public_world_is_owned_by(world, r->node->keypair.public_key))
            ph_world_pass_add(&r->pass, id.bytes);
    }
    ph_world_pass_go_on(&r->pass);
}

static void begin_pass(void *context) {
    ph_replicator *r = context;
    ph_nodera_node *node = r->node;
    r->pass.pause_ms = 1000 * node->limits.replication_period_s;
    r->adoptions = 0;
    size_t cursor = 0;
    for (const ph_public_world *world; (world = ph_registry_next(&node->registry, &cursor));) {
        bool is_source = ph_public_world_is_owned_by(world, node->keypair.public_key) &&
                         ph_public_world_newest(world, PH_ARCHIVE_LANE, true);
        if (ph_public_world_is_announced(world) && !world->lan_port && !is_source)
            ph_world_pass_add(&r->pass, world->id.bytes);
    }
    if (node->limits.replication_bytes)
        r->pass.lookup = ph_lookup_catalog(node->loop, ph_service_monitor_services(node->monitor), on_catalog, r);
    else
        ph_world_pass_go_on(&r->pass);
}

static void visit(void *context) {
    ph_replicator *r = context;
    ph_nodera_node *node = r->node;
    const ph_public_world *world = ph_registry_find(&node->registry, &r->pass.current);
    if (world && world->role > PH_WORLD_ADOPTED)
        fetch(r, 0);
    else if (ph_public_world_is_announced(world) || r->adoptions < ADOPTIONS_PER_PASS)
        r->pass.lookup =
            ph_lookup_world(node->loop, ph_service_monitor_services(node->monitor), r->pass.current.bytes, on_found, r);
    else
        ph_world_pass_go_on(&r->pass);
}

ph_replicator *ph_replicator_new(ph_nodera_node *node) {
    static const ph_world_pass_callbacks callbacks = {begin_pass, visit};
    ph_replicator *r = ph_memdup(&(ph_replicator){.node = node}, sizeof *r);
    ph_world_pass_open(&r->pass, node->loop, FIRST_MS, &callbacks, r);
    return r;
}

void ph_replicator_close(ph_replicator *r) {
    if (r)
        ph_world_pass_close(&r->pass);
    free(r);
}

void ph_replicator_hurry(ph_replicator *r) {
    if (r)
        ph_world_pass_hurry(&r->pass);
}
