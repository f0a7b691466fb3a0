#include "nodera/fetch.h"

#include "base/log.h"
#include "base/text.h"
#include "nodera/author.h"
#include "nodera/internal.h"
#include "nodera/ownership.h"
#include "nodera/registry_store.h"
#include "nodera/version_download.h"
#include "nodera/worlds.h"
#include "wire/public.h"

/* Both as a stock worker's, which the mod is tuned to. */
enum { WITH_COPY_MS = 8000, MIN_STALL_MS = 20000 };
/* With a copy to fall back on, a download that has no seeder left gets only this part of the time-out. */
enum { DESERTED_SHARE = 4 };
enum { MAX_WAITERS = 32, MAX_OTHER_MANIFESTS = 8 };

/* How far a manifest is believed. */
typedef enum { NOT_AT_ALL, OFFERED, LISTED, SEALED } trust;
typedef enum { SEARCHING, DOWNLOADING, STORING } phase;

typedef struct ph_archive_fetch {
    ph_nodera_node *node;
    ph_world_fetch_request request;
    ph_completion waiters[MAX_WAITERS];
    size_t waiter_count;
    phase phase;
    ph_seeder_search *search;
    ph_version_download *download;
    ph_worker *worker;
    uint64_t began_ms, supplied_ms, fetched_bytes;

    struct {
        trust trust;
        ph_buf manifest;
        uint64_t version, bytes;
        ph_hash root;
        uint8_t seal[PH_SEAL_BYTES];
    } best;
    ph_manifest others[MAX_OTHER_MANIFESTS]; /* see ph_version_download_config */
    size_t other_count;
    LIST_ENTRY(ph_archive_fetch) entry;
} fetch;

static fetch *find(const ph_nodera_node *node, const ph_hash *world) {
    fetch *f;
    LIST_FOREACH (f, &node->archive_fetches, entry)
        if (ph_hash_equal(&f->request.world, world))
            break;
    return f;
}

static ph_public_world *world_of(const fetch *f) {
    return ph_registry_find(&f->node->registry, &f->request.world);
}

static const ph_held_version *own_copy(const fetch *f) {
    return ph_public_world_newest(world_of(f), PH_ARCHIVE_LANE, true);
}

static json_t *describe_result(const fetch *f) {
    const ph_held_version *own = own_copy(f), *begun = ph_public_world_newest(world_of(f), PH_ARCHIVE_LANE, false);
    uint64_t newest = PH_MAX(f->best.version, begun ? begun->row.version : 0);
    return json_pack("{so sI sb so*}", "name", ph_json_text(ph_seeder_search_name(f->search)), "fetched_bytes",
                     (json_int_t)f->fetched_bytes, "confirmed", f->best.trust != NOT_AT_ALL, "newer_version",
                     own && newest > own->row.version ? json_integer((json_int_t)newest) : NULL);
}

/* With `closing`, the waiters are abandoned. */
static void end(fetch *f, const ph_error *error, bool closing) {
    json_t *result = describe_result(f);
    LIST_REMOVE(f, entry);
    ph_worker_close(f->worker);
    ph_version_download_close(f->download);
    ph_seeder_search_close(f->search);
    for (ph_completion *each = f->waiters; each < f->waiters + f->waiter_count; each++)
        if (closing)
            ph_completion_abandon(each);
        else
            ph_complete(each, json_incref(result), error);
    json_decref(result);
    for (size_t i = 0; i < f->other_count; i++)
        ph_piece_list_free(&f->others[i].pieces);
    ph_buf_free(&f->best.manifest);
    free(f);
}

/* A copy that is here does, where nothing newer can be had. */
static void fall_back(fetch *f, const ph_error *error) {
    ph_log("public: a fetch %s: %s", own_copy(f) ? "keeps to the copy that is here" : "failed", error->message);
    end(f, own_copy(f) ? NULL : error, false);
}

typedef struct {
    fetch *fetch;
    ph_hash world, root;
    ph_buf manifest;
    bool seeks_author;
    ph_author author;
    ph_holdings holdings;
} keep_job;

static int keep(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    keep_job *job = data;
    int status = ph_progress_advance(progress, 0, error);
    if (status || (status = ph_registry_store_keep(store, &job->world, ph_buf_bytes(&job->manifest), progress, error)))
        return status;
    if (job->seeks_author)
        job->author = ph_author_of_archive(store, &job->world, &job->root, progress);
    return ph_holdings_read(store, &job->world, &job->holdings, error);
}

static void on_kept(void *data, const ph_error *error) {
    keep_job *job = data;
    fetch *f = job->fetch;
    ph_public_world *world = error ? NULL : ph_worlds_take_holdings(f->node, &job->world, &job->holdings);
    if (world) {
        world->seal.len = 0;
        ph_buf_put(&world->seal, f->best.seal, f->best.trust == SEALED ? PH_SEAL_BYTES : 0);
        ph_worlds_save(f->node, world);
        ph_author_adopt(f->node, &job->world, &job->author);
    }
    end(f, world || error ? error : &ph_error_world_deleted, false);
}

static void release(void *data) {
    keep_job *job = data;
    ph_buf_free(&job->manifest);
    ph_holdings_free(&job->holdings);
}

static void on_downloaded(void *context, uint64_t fetched_bytes, const ph_error *error) {
    fetch *f = context;
    f->fetched_bytes = fetched_bytes;
    if (error) {
        fall_back(f, error);
        return;
    }
    const ph_public_world *world = world_of(f);
    keep_job job = {.fetch = f,
                    .world = f->request.world,
                    .root = f->best.root,
                    .manifest = f->best.manifest,
                    .seeks_author = f->best.trust != SEALED && !(world && world->has_author)};
    f->best.manifest = (ph_buf){0};
    f->phase = STORING;
    ph_worker_run(f->worker, &(ph_task){.work = keep, .done = on_kept, .release = release}, &job, sizeof job);
}

static int oldest_first(const void *left, const void *right) {
    uint64_t a = ((const ph_manifest *)left)->version, b = ((const ph_manifest *)right)->version;
    return (a > b) - (a < b);
}

static void download_best(fetch *f) {
    if (f->request.max_bytes && f->best.bytes > f->request.max_bytes) {
        fall_back(f, &(ph_error){.code = PH_ERR_TOO_LARGE,
                                 .message = "That world is larger than the space that it may have."});
        return;
    }
    qsort(f->others, f->other_count, sizeof *f->others, oldest_first);
    f->phase = DOWNLOADING;
    f->supplied_ms = uv_now(f->node->loop);
    f->worker = ph_worker_new(f->node->loop, NULL);
    f->download = ph_version_download_start(
        f->node, &(ph_version_download_config){.world = f->request.world,
                                               .manifest = ph_buf_bytes(&f->best.manifest),
                                               .others = f->others,
                                               .other_count = f->other_count,
                                               .seeders = f->search,
                                               .worker = f->worker,
                                               .stall_ms = PH_MAX(f->request.timeout_ms, MIN_STALL_MS),
                                               .done = on_downloaded,
                                               .context = f});
}

static void note_other(fetch *f, const ph_offer *offer) {
    if (ph_peer_has_feature(offer->from, PH_FEATURE_PUBLIC) || f->other_count == MAX_OTHER_MANIFESTS)
        return;
    for (size_t i = 0; i < f->other_count; i++)
        if (ph_hash_equal(&f->others[i].root, &offer->manifest->root))
            return;
    ph_manifest_decode(&f->others[f->other_count++], offer->encoded);
}

static void on_offered(void *context, const ph_offer *offer) {
    fetch *f = context;
    /* Once the owner has sealed a version, only another sealed one follows it. */
    trust judged = offer->seal ? SEALED : world_of(f)->seal.len ? NOT_AT_ALL : offer->is_listed ? LISTED : OFFERED;
    note_other(f, offer);
    if (!judged || judged < f->best.trust || (judged == f->best.trust && offer->manifest->version <= f->best.version))
        return;
    f->best.trust = judged;
    f->best.version = offer->manifest->version;
    f->best.bytes = offer->manifest->pieces.bytes;
    f->best.root = offer->manifest->root;
    if (offer->seal)
        memcpy(f->best.seal, offer->seal, PH_SEAL_BYTES);
    f->best.manifest.len = 0;
    ph_buf_put(&f->best.manifest, offer->encoded.data, offer->encoded.len);
}

static void tend_search(fetch *f) {
    uint64_t age_ms = uv_now(f->node->loop) - f->began_ms;
    const ph_held_version *own = own_copy(f);
    size_t seeders = ph_seeder_search_count(f->search);
    bool all_heard = !ph_seeder_search_is_waiting(f->search), has_waited = all_heard || age_ms >= WITH_COPY_MS;
    if (ph_public_world_is_deleted(world_of(f))) { /* unless a peer shows that its owner has shared it again */
        if (has_waited)
            end(f, &ph_error_world_deleted, false);
    } else if (f->best.trust && !(own && own->row.version >= f->best.version)) {
        if (ph_seeder_search_has_heard_enough(f->search))
            download_best(f);
    } else if (age_ms >= f->request.timeout_ms || (all_heard && !seeders) || (own && has_waited)) {
        char id[13];
        ph_error error;
        ph_error_set(&error, PH_ERR_NOT_FOUND, "no %s seeder for world %s", seeders ? "reachable" : "routable",
                     ph_hex(id, &f->request.world, sizeof id / 2));
        end(f, own ? NULL : &error, false);
    }
}

static void tend_download(fetch *f) {
    ph_download_progress got = ph_version_download_describe(f->download);
    uint64_t now_ms = uv_now(f->node->loop);
    for (const ph_completion *each = f->waiters; each < f->waiters + f->waiter_count; each++) {
        if (!each->events)
            continue;
        ph_emit(each->events, "pieces",
                json_pack("{sI sI}", "held", (json_int_t)got.held_pieces, "count", (json_int_t)got.pieces), NULL);
        ph_emit_progress(each->events, "Fetching", got.held_bytes, got.bytes);
    }
    if (got.sources)
        f->supplied_ms = now_ms;
    if (ph_public_world_is_deleted(world_of(f)))
        end(f, &ph_error_world_deleted, false);
    else if (own_copy(f) && now_ms - f->supplied_ms >= PH_MAX(f->request.timeout_ms, MIN_STALL_MS) / DESERTED_SHARE)
        fall_back(f, &(ph_error){.code = PH_ERR_TIMED_OUT, .message = "Its seeders have gone."});
}

static void on_tick(void *context) {
    fetch *f = context;
    if (f->phase == SEARCHING)
        tend_search(f);
    else if (f->phase == DOWNLOADING)
        tend_download(f);
}

void ph_world_fetch_start(ph_nodera_node *node, const ph_world_fetch_request *request, ph_completion completion) {
    static const ph_seeder_search_callbacks callbacks = {on_offered, on_tick};
    fetch *f = find(node, &request->world);
    ph_public_world *world = ph_registry_get(&node->registry, &request->world);
    if (!world || (f && f->waiter_count == MAX_WAITERS)) {
        ph_complete(&completion, NULL, &(ph_error){.code = PH_ERR_BUSY, .message = "too many fetches are under way"});
        return;
    }
    /* Anyone can claim and delete a world that we have only heard of, and would so keep us from ever fetching it. */
    if (ph_public_world_is_deleted(world) && !ph_public_world_is_worth_storing(world))
        ph_ownership_forget(world);
    if (!f) {
        f = ph_alloc(sizeof *f);
        f->node = node;
        f->request = *request;
        f->began_ms = uv_now(node->loop);
        f->search = ph_seeder_search_new(node, &request->world, PH_ARCHIVE_LANE, &callbacks, f);
        LIST_INSERT_HEAD(&node->archive_fetches, f, entry);
    }
    f->request.max_bytes = request->max_bytes ? f->request.max_bytes : 0;
    f->waiters[f->waiter_count++] = completion;
}

void ph_world_fetch_cancel(ph_nodera_node *node, const ph_hash *world) {
    fetch *f = world ? find(node, world) : NULL;
    if (f)
        end(f, &(ph_error){.code = PH_ERR_CANCELLED, .message = "That world is no longer kept here."}, false);
    for (fetch *each = world ? NULL : LIST_FIRST(&node->archive_fetches), *next; each; each = next) {
        next = LIST_NEXT(each, entry);
        end(each, NULL, true);
    }
}

void ph_world_fetch_bitmap(const ph_nodera_node *node, const ph_held_version *version, ph_buf *out) {
    const fetch *f = find(node, &version->row.world);
    if (!f || !f->download || !ph_hash_equal(&f->best.root, &version->row.root) ||
        !ph_version_download_bitmap(f->download, out))
        ph_buf_put(out, version->bitmap.data, version->bitmap.len);
}
