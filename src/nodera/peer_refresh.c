#include "nodera/peer_refresh.h"

#include "nodera/nodera_home.h"
#include "os/clock.h"

enum { FIRST_MS = 300, ROUND_MS = 30000, PEERS_MET_PER_WORLD = 16, SOONEST_MS = 3600000 };

struct ph_peer_refresh {
    ph_nodera_node *nodera;
    ph_timer *timer;
    ph_lookup *lookup;
    ph_buf waiting; /* ids */
    bool again, in_commons;
};

uint64_t ph_retention_next(uint64_t deadline, bool is_seeded, uint64_t proposed, uint64_t now) {
    if (is_seeded)
        return 0;
    uint64_t own = deadline ? deadline : now + PH_RETENTION_MS;
    return proposed >= now + SOONEST_MS ? PH_MIN(own, proposed) : own;
}

void ph_peer_refresh_note(ph_nodera_node *s, const ph_found_world *found) {
    ph_hash id = ph_hash_from((ph_bytes){found->world, PH_HASH_BYTES});
    ph_public_world *v = ph_public_world_find(s, &id);
    if (!v || !found->answers)
        return;
    v->holder_count = 0;
    *v->game_elsewhere = '\0';
    for (size_t at = 0; at < found->peer_count; at++) {
        const ph_found_peer *each = &found->peers[at];
        if (ph_node_id_equal(&each->id, &s->id))
            continue;
        if (each->holds && v->holder_count < PH_MAX_KNOWN_HOLDERS)
            v->holders[v->holder_count++] = each->id;
        if (each->game.port)
            ph_service_addr_text(v->game_elsewhere, &each->game);
    }
}

static void count_down(ph_nodera_node *s, ph_public_world *v, const ph_found_world *found) {
    bool is_seeded = v->hosted || !v->archive_count || ph_public_world_newest(v, PH_ARCHIVE_LANE, true);
    for (size_t i = 0; i < found->peer_count; i++)
        is_seeded |= (found->peers[i].roles & (PH_ROLE_FULL_ARCHIVE | PH_ROLE_WORLD_SEEDER)) != 0;
    uint64_t now = ph_unix_ms(),
             deadline = ph_retention_next(v->retention_deadline, is_seeded, found->retention_deadline, now);
    if (deadline && deadline <= now) {
        ph_emit_notice(s->config.events, "retention_over",
                       "Nobody has had all of %s for a day, so its pieces were dropped.", v->name);
        ph_public_world_leave(s, v, true);
    } else if (deadline != v->retention_deadline) {
        v->retention_deadline = deadline;
        ph_public_world_changed(s, v);
    }
}

static void visit_next(ph_peer_refresh *r);

static void on_found(void *context, const ph_found_world *found) {
    ph_peer_refresh *r = context;
    ph_nodera_node *s = r->nodera;
    ph_hash id = ph_hash_from((ph_bytes){found->world, PH_HASH_BYTES});
    ph_public_world *v = ph_public_world_find(s, &id);
    r->lookup = NULL;
    ph_peer_refresh_note(s, found);
    if (v && v->has_row && found->answers)
        count_down(s, v, found);
    for (size_t i = 0; i < PH_MIN(found->peer_count, PEERS_MET_PER_WORLD); i++)
        ph_net_reach(s->net, found->world, &found->peers[i]);
    visit_next(r);
}

static void visit_next(ph_peer_refresh *r) {
    if (!r->waiting.len) {
        ph_timer_after(r->timer, r->again ? FIRST_MS : ROUND_MS);
        return;
    }
    r->waiting.len -= PH_HASH_BYTES;
    r->lookup = ph_lookup_world(r->nodera->loop, ph_service_monitor_services(r->nodera->monitor),
                                r->waiting.data + r->waiting.len, on_found, r);
}

static void begin(void *context) {
    ph_peer_refresh *r = context;
    size_t cursor = 0;
    r->again = false;
    ph_registry_post_soon(r->nodera); /* leases run out */
    for (const ph_public_world *v; (v = ph_map_next(&r->nodera->public_worlds, &cursor));)
        if (v->has_row)
            ph_buf_put(&r->waiting, &v->id, sizeof v->id);
    if (r->in_commons) {
        ph_announcer_set(
            r->nodera->announcer,
            &(ph_announcement){.world = ph_commons_id, .role = PH_ROLE_FULL_ARCHIVE, .name = "Nodera commons"});
        ph_buf_put(&r->waiting, ph_commons_id, PH_HASH_BYTES);
    }
    visit_next(r);
}

ph_peer_refresh *ph_peer_refresh_new(ph_nodera_node *s) {
    ph_peer_refresh *r = ph_alloc(sizeof *r);
    *r = (ph_peer_refresh){
        .nodera = s, .timer = ph_timer_new(s->loop, begin, r), .in_commons = ph_nodera_switch("COMMONS", false)};
    ph_timer_after(r->timer, FIRST_MS);
    return r;
}

void ph_peer_refresh_close(ph_peer_refresh *r) {
    if (!r)
        return;
    ph_timer_close(r->timer);
    ph_lookup_close(r->lookup);
    ph_buf_free(&r->waiting);
    free(r);
}

void ph_peer_refresh_hurry(ph_peer_refresh *r) {
    if (r && r->lookup)
        r->again = true;
    else if (r)
        ph_timer_after(r->timer, FIRST_MS);
}
