#include "nodera/replicator.h"

#include "mesh/placement.h"
#include "nodera/fetch.h"
#include "nodera/ownership.h"

enum { FIRST_MS = 3000, RETRY_MS = 45000, SEARCH_MS = 30000, ADOPTIONS_PER_SWEEP = 2 };

struct ph_replicator {
    ph_nodera_node *nodera;
    ph_timer *timer;
    ph_lookup *lookup;
    ph_buf waiting; /* ids */
    ph_hash current;
    size_t adopted;
    bool sweeping, retry;
};

static uint64_t bytes_of(const ph_public_world *v) {
    const ph_archive_row *newest = ph_public_world_newest(v, PH_ARCHIVE_LANE, false);
    return newest && (v->adopted || !v->has_row) ? newest->bytes : 0;
}

/* Of the budget, with that world's own share counted as free. */
static uint64_t room_for(const ph_nodera_node *s, const ph_hash *world) {
    uint64_t used = 0;
    size_t cursor = 0;
    for (const ph_public_world *v; (v = ph_map_next(&s->public_worlds, &cursor));)
        used += ph_hash_equal(&v->id, world) ? 0 : bytes_of(v);
    return s->config.replication_bytes - PH_MIN(used, s->config.replication_bytes);
}

static bool is_placed(const ph_nodera_node *s, const ph_found_world *found) {
    ph_eligible peers[PH_LOOKUP_MAX_PEERS + 1] = {{s->id, false}};
    size_t count = 1;
    for (size_t at = 0; at < found->peer_count; at++) {
        const ph_found_peer *each = &found->peers[at];
        if (!ph_node_id_equal(&each->id, &s->id))
            peers[count++] = (ph_eligible){each->id, (each->roles & PH_ROLE_FULL_ARCHIVE) != 0};
    }
    return ph_is_placed(found->world, peers, count, &peers[0]);
}

static void on_acquired(void *context, json_t *result, const ph_error *error) {
    ph_replicator *r = context;
    ph_nodera_node *s = r->nodera;
    ph_public_world *v = ph_public_world_find(s, &r->current);
    r->retry |= error && error->code != PH_ERR_TOO_LARGE;
    if (!error && v && !v->has_row &&
        !ph_public_world_enter(s, &r->current, ph_text_bytes(json_string_value(json_object_get(result, "name"))), &v,
                               NULL)) {
        v->adopted = true;
        r->adopted++;
        ph_public_world_changed(s, v);
        ph_emit(s->config.events, "adopted",
                json_pack("{so so}", "world", ph_json_hex(&v->id, sizeof v->id), "name", ph_json_text(v->name)),
                "Keeping a copy of the public world %s.", v->name);
    }
    ph_timer_after(r->timer, 0);
}

static void fetch(ph_replicator *r, uint64_t max_bytes) {
    ph_world_fetch(r->nodera, &(ph_world_request){r->current, max_bytes, SEARCH_MS},
                   (ph_outcome){.done = on_acquired, .context = r});
}

static void on_found(void *context, const ph_found_world *found) {
    ph_replicator *r = context;
    ph_nodera_node *s = r->nodera;
    ph_public_world *v = ph_public_world_find(s, &r->current);
    uint64_t room = room_for(s, &r->current);
    bool is_kept = v && v->has_row, is_known = found->answers && found->peer_count, placed = is_placed(s, found);
    r->lookup = NULL;
    if (is_known && room && found->roots.len && (is_kept || placed)) {
        fetch(r, room);
        return;
    }
    if (is_known && is_kept && v->adopted && !placed && room < bytes_of(v))
        ph_public_world_leave(s, v, true);
    ph_timer_after(r->timer, 0);
}

static void on_catalog(void *context, const ph_found_catalog *found) {
    ph_replicator *r = context;
    r->lookup = NULL;
    for (size_t i = found->count; i-- > 0;) {
        ph_hash id = ph_hash_from((ph_bytes){found->rows[i].world, PH_HASH_BYTES});
        const ph_public_world *v = ph_public_world_find(r->nodera, &id);
        if (!v || !(v->has_row || ph_public_world_is_deleted(v)))
            ph_buf_put(&r->waiting, &id, sizeof id);
    }
    ph_timer_after(r->timer, 0);
}

static void begin(ph_replicator *r) {
    ph_nodera_node *s = r->nodera;
    r->sweeping = true;
    r->retry = false;
    r->adopted = 0;
    size_t cursor = 0;
    for (const ph_public_world *v; (v = ph_map_next(&s->public_worlds, &cursor));)
        if (v->has_row && !v->is_lan &&
            !(ph_public_world_is_ours(s, v) && ph_public_world_newest(v, PH_ARCHIVE_LANE, true)))
            ph_buf_put(&r->waiting, &v->id, sizeof v->id);
    if (s->config.replication_bytes)
        r->lookup = ph_lookup_catalog(s->loop, ph_service_monitor_services(s->monitor), on_catalog, r);
    else
        ph_timer_after(r->timer, 0);
}

static void step(void *context) {
    ph_replicator *r = context;
    ph_nodera_node *s = r->nodera;
    if (!r->sweeping) {
        begin(r);
        return;
    }
    if (!r->waiting.len) {
        r->sweeping = false;
        uint64_t period_ms = 1000 * PH_MAX(s->sweep_s, PH_MIN_SWEEP_S);
        ph_timer_after(r->timer, r->retry ? PH_MIN(RETRY_MS, period_ms) : period_ms);
        return;
    }
    r->waiting.len -= sizeof r->current;
    memcpy(&r->current, r->waiting.data + r->waiting.len, sizeof r->current);
    const ph_public_world *v = ph_public_world_find(s, &r->current);
    if (v && v->has_row && !v->adopted)
        fetch(r, 0);
    else if ((v && v->has_row) || r->adopted < ADOPTIONS_PER_SWEEP)
        r->lookup = ph_lookup_world(s->loop, ph_service_monitor_services(s->monitor), r->current.bytes, on_found, r);
    else
        ph_timer_after(r->timer, 0);
}

ph_replicator *ph_replicator_new(ph_nodera_node *s) {
    ph_replicator *r = ph_alloc(sizeof *r);
    *r = (ph_replicator){.nodera = s, .timer = ph_timer_new(s->loop, step, r)};
    ph_timer_after(r->timer, FIRST_MS);
    return r;
}

void ph_replicator_close(ph_replicator *r) {
    if (!r)
        return;
    ph_timer_close(r->timer);
    ph_lookup_close(r->lookup);
    ph_buf_free(&r->waiting);
    free(r);
}

void ph_replicator_hurry(ph_replicator *r) {
    if (r && !r->sweeping)
        ph_timer_after(r->timer, FIRST_MS);
}
