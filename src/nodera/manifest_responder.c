#include "nodera/manifest_responder.h"

#include "nodera/ownership.h"

enum { MAX_OPEN_QUERIES = 64, MAX_MANIFESTS = 72, MAX_ANSWER_BYTES = 3 << 20 };

typedef struct {
    ph_nodera_node *nodera;
    ph_node_id asker;
    ph_hash world, roots[MAX_MANIFESTS];
    size_t count;
    ph_buf manifests[MAX_MANIFESTS];
} query;

static int read_manifests(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error PH_UNUSED) {
    query *q = data;
    for (size_t i = 0, bytes = 0; i < q->count && bytes < MAX_ANSWER_BYTES; bytes += q->manifests[i++].len)
        ph_archives_encoded(store, &q->world, &q->roots[i], &q->manifests[i], NULL); /* it may have been trimmed */
    return 0;
}

static void answer(void *data, const ph_error *error PH_UNUSED) {
    query *q = data;
    ph_manifest_blob blobs[MAX_MANIFESTS];
    size_t count = 0;
    for (size_t i = 0; i < q->count; i++)
        if (q->manifests[i].len)
            blobs[count++] = (ph_manifest_blob){.manifest = ph_buf_bytes(&q->manifests[i])};
    ph_peer *peer = ph_mesh_find(q->nodera->mesh, &q->asker);
    if (peer)
        ph_peer_send(peer, &ph_kind_world_manifest_answer,
                     &(ph_manifest_answer){.world = ph_hash_bytes(&q->world), .manifests = {blobs, count}});
    q->nodera->open_queries--;
}

static void release(void *data) {
    query *q = data;
    for (size_t i = 0; i < q->count; i++)
        ph_buf_free(&q->manifests[i]);
}

/* The world's own versions first, and then the newest of each region. */
static void choose(query *q, const ph_public_world *v) {
    for (int regions = 0; regions < 2; regions++) {
        for (size_t at = 0; at < v->archive_count; at++) {
            const ph_archive_row *each = &v->archives[at];
            bool is_world = strcmp(each->lane, PH_ARCHIVE_LANE) == 0;
            if (q->count < MAX_MANIFESTS && (regions ? !is_world && each == ph_public_world_newest(v, each->lane, true)
                                                     : is_world && ph_public_world_bitmap(v, each).len))
                q->roots[q->count++] = each->root;
        }
    }
}

static void on_query(void *context, ph_peer *peer, const ph_message *message) {
    ph_nodera_node *s = context;
    query q = {
        .nodera = s, .asker = *ph_peer_id(peer), .world = ph_hash_from(ph_as_world_manifest_query(message)->world)};
    const ph_public_world *v = ph_public_world_find(s, &q.world);
    if (s->open_queries >= MAX_OPEN_QUERIES)
        return;
    if (v) {
        ph_world_owner_show(v, peer);
        choose(&q, v);
    }
    s->open_queries++;
    ph_worker_run(s->quick_worker, &(ph_task){.work = read_manifests, .done = answer, .release = release}, &q,
                  sizeof q);
}

const ph_mesh_observer ph_manifest_responder_observer = {
    .handlers = (const ph_handler[]){{&ph_kind_world_manifest_query, on_query}, {0}}};
