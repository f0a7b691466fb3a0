#include "nodera/peer_refresh.h"

#include "nodera/internal.h"
#include "nodera/nodera_home.h"
#include "nodera/world_pass.h"
#include "nodera/worlds.h"
#include "os/clock.h"

enum {
    FIRST_MS = 300,   /* for our own announce to arrive first */
    ROUND_MS = 30000, /* as a stock worker */
    PEERS_MET_PER_WORLD = 16,
    SOONEST_MS = 3600000,
};

struct ph_peer_refresh {
    ph_nodera_node *node;
    ph_world_pass pass;
    bool in_commons;
};

uint64_t ph_retention_next(uint64_t deadline, bool is_seeded, uint64_t proposed, uint64_t now) {
    if (is_seeded)
        return 0;
    uint64_t own = deadline ? deadline : now + PH_RETENTION_MS;
    return proposed >= now + SOONEST_MS ? PH_MIN(own, proposed) : own;
}

void ph_peer_refresh_note(ph_nodera_node *node, const ph_found_world *found) {
    ph_hash id = ph_hash_from((ph_bytes){found->world, PH_HASH_BYTES});
    ph_public_world *world = ph_registry_find(&node->registry, &id);
    if (!world || !found->answers)
        return;
    world->holder_count = 0;
    *world->game_elsewhere = '\0';
    for (size_t at = 0; at < found->peer_count; at++) {
        const ph_found_peer *each = &found->peers[at];
        if (ph_node_id_equal(&each->id, &node->id))
            continue;
        if (each->holds && world->holder_count < PH_MAX_KNOWN_HOLDERS)
            world->holders[world->holder_count++] = each->id;
        if (each->game.port)
            ph_service_addr_text(world->game_elsewhere, &each->game);
    }
}

static void count_down(ph_nodera_node *node, ph_public_world *world, const ph_found_world *found) {
    bool is_seeded = world->role == PH_WORLD_HOSTED || !world->holdings.count ||
                     ph_public_world_newest(world, PH_ARCHIVE_LANE, true);
    for (size_t i = 0; i < found->peer_count; i++)
        is_seeded |= (found->peers[i].roles & (PH_ROLE_FULL_ARCHIVE | PH_ROLE_WORLD_SEEDER)) != 0;
    uint64_t now = ph_unix_ms(),
             deadline = ph_retention_next(world->retention_deadline, is_seeded, found->retention_deadline, now);
    if (deadline && deadline <= now) {
        ph_emit_notice(node->config.events, "retention_over",
                       "Nobody has had all of %s for a day, so its pieces were dropped.", world->name);
        ph_worlds_drop(node, &world->id, (ph_completion){0});
    } else if (deadline != world->retention_deadline) {
        world->retention_deadline = deadline;
        ph_worlds_save(node, world);
    }
}

static void on_found(void *context, const ph_found_world *found) {
    ph_peer_refresh *r = context;
    ph_nodera_node *node = r->node;
    ph_hash id = ph_hash_from((ph_bytes){found->world, PH_HASH_BYTES});
    ph_public_world *world = ph_registry_find(&node->registry, &id);
    r->pass.lookup = NULL;
    ph_peer_refresh_note(node, found);
    if (ph_public_world_is_announced(world) && found->answers)
        count_down(node, world, found);
    for (size_t i = 0; i < PH_MIN(found->peer_count, PEERS_MET_PER_WORLD); i++)
        ph_net_reach(node->net, found->world, &found->peers[i]);
    ph_world_pass_go_on(&r->pass);
}

static void visit(void *context) {
    ph_peer_refresh *r = context;
    r->pass.lookup = ph_lookup_world(r->node->loop, ph_service_monitor_services(r->node->monitor),
                                     r->pass.current.bytes, on_found, r);
}

static void begin(void *context) {
    ph_peer_refresh *r = context;
    size_t cursor = 0;
    r->pass.pause_ms = ROUND_MS;
    ph_worlds_announce_soon(r->node); /* leases run out */
    for (const ph_public_world *world; (world = ph_registry_next(&r->node->registry, &cursor));)
        if (ph_public_world_is_announced(world))
            ph_world_pass_add(&r->pass, world->id.bytes);
    if (r->in_commons) {
        ph_announcer_set(
            r->node->announcer,
            &(ph_announcement){.world = ph_commons_id, .role = PH_ROLE_FULL_ARCHIVE, .name = "Nodera commons"});
        ph_world_pass_add(&r->pass, ph_commons_id);
    }
    ph_world_pass_go_on(&r->pass);
}

ph_peer_refresh *ph_peer_refresh_new(ph_nodera_node *node) {
    static const ph_world_pass_callbacks callbacks = {begin, visit};
    ph_peer_refresh *r = ph_alloc(sizeof *r);
    *r = (ph_peer_refresh){.node = node, .in_commons = ph_nodera_switch("COMMONS", false)};
    ph_world_pass_open(&r->pass, node->loop, FIRST_MS, &callbacks, r);
    return r;
}

void ph_peer_refresh_close(ph_peer_refresh *r) {
    if (r)
        ph_world_pass_close(&r->pass);
    free(r);
}

void ph_peer_refresh_hurry(ph_peer_refresh *r) {
    if (r)
        ph_world_pass_hurry(&r->pass);
}
