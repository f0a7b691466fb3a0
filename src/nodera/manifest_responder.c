#include "nodera/manifest_responder.h"

#include "base/text.h"
#include "nodera/internal.h"
#include "nodera/owner_gossip.h"
#include "wire/public.h"

/* Each region's manifest is about 12 KiB, so 64 of them, as a stock worker sends, are most of an answer. */
enum { MAX_OPEN_QUERIES = 64, MAX_ARCHIVES = 8, MAX_REGIONS = 64, MAX_ANSWER_BYTES = 3 << 20 };

typedef struct {
    ph_nodera_node *node;
    ph_node_id asker;
    ph_hash world, roots[MAX_ARCHIVES + MAX_REGIONS];
    char lane[PH_LANE_NAME_BYTES]; /* of a RegionQuery; else empty */
    size_t count;
    ph_buf manifests[MAX_ARCHIVES + MAX_REGIONS];
} query;

static int read_manifests(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error PH_UNUSED) {
    query *q = data;
    for (size_t i = 0, bytes = 0; i < q->count && bytes < MAX_ANSWER_BYTES; bytes += q->manifests[i++].len)
        ph_archives_encoded(store, &q->world, &q->roots[i], &q->manifests[i], NULL); /* it may have been trimmed */
    return 0;
}

static void answer(void *data, const ph_error *error PH_UNUSED) {
    query *q = data;
    ph_manifest_blob blobs[PH_COUNT(q->manifests)];
    size_t count = 0;
    for (size_t i = 0; i < q->count; i++)
        if (q->manifests[i].len)
            blobs[count++] = (ph_manifest_blob){.manifest = ph_buf_bytes(&q->manifests[i])};
    ph_peer *peer = ph_mesh_find(q->node->mesh, &q->asker);
    if (peer && *q->lane)
        ph_peer_send(
            peer, &ph_kind_region_answer,
            &(ph_region_answer){.world = q->world.bytes, .lane = ph_text_bytes(q->lane), .manifests = {blobs, count}});
    else if (peer)
        ph_peer_send(peer, &ph_kind_world_manifest_answer,
                     &(ph_manifest_answer){.world = ph_hash_bytes(&q->world), .manifests = {blobs, count}});
    q->node->open_queries--;
}

static void release(void *data) {
    query *q = data;
    for (size_t i = 0; i < q->count; i++)
        ph_buf_free(&q->manifests[i]);
}

static void choose_lane(query *q, const ph_holdings *holdings, const char *lane) {
    for (size_t i = 0; i < holdings->count && q->count < MAX_ARCHIVES; i++)
        if (holdings->versions[i].bitmap.len && strcmp(holdings->versions[i].row.lane, lane) == 0)
            q->roots[q->count++] = holdings->versions[i].row.root;
}

/* A stock peer can fetch only what it was told of here: the newest of each region, and older ones where they fit. */
static void choose_regions(query *q, const ph_holdings *holdings) {
    size_t end = q->count + MAX_REGIONS;
    for (int newest = 1; newest >= 0; newest--) {
        for (size_t i = 0; i < holdings->count && q->count < end; i++) {
            const ph_held_version *each = &holdings->versions[i];
            if (each->row.held == PH_HELD_WHOLE && each->is_newest_whole == newest &&
                strcmp(each->row.lane, PH_ARCHIVE_LANE) != 0)
                q->roots[q->count++] = each->row.root;
        }
    }
}

static void serve(query *q, ph_peer *peer) {
    ph_nodera_node *node = q->node;
    const ph_public_world *world = ph_registry_find(&node->registry, &q->world);
    if (node->open_queries >= MAX_OPEN_QUERIES)
        return;
    if (world) {
        ph_owner_show(world, peer);
        choose_lane(q, &world->holdings, *q->lane ? q->lane : PH_ARCHIVE_LANE);
    }
    if (world && !ph_peer_has_feature(peer, PH_FEATURE_REGIONS))
        choose_regions(q, &world->holdings);
    q->asker = *ph_peer_id(peer);
    node->open_queries++;
    ph_worker_run(node->quick_worker, &(ph_task){.work = read_manifests, .done = answer, .release = release}, q,
                  sizeof *q);
}

static void on_query(void *context, ph_peer *peer, const ph_message *message) {
    serve(&(query){.node = context, .world = ph_hash_from(ph_as_world_manifest_query(message)->world)}, peer);
}

static void on_region_query(void *context, ph_peer *peer, const ph_message *message) {
    const ph_region_query *asked = message->body;
    query q = {.node = context, .world = ph_hash_from((ph_bytes){asked->world, PH_HASH_BYTES})};
    ph_text_clean(q.lane, sizeof q.lane, asked->lane);
    serve(&q, peer);
}

static const ph_handler handlers[] = {
    {&ph_kind_world_manifest_query, on_query}, {&ph_kind_region_query, on_region_query}, {0}};
const ph_mesh_observer ph_manifest_responder_observer = {.handlers = handlers};
