/* Serves peers' requests in turn, reading off the loop and no faster than each link and the budget take. */
#include "swarm/internal.h"
#include "swarm/patch.h"
#include "swarm/piece_list_cache.h"
#include "swarm/promises.h"
#include "world/archives.h"
#include "world/packs.h"
#include "world/verify.h"

enum {
    MAX_REQUESTS = 1024,       /* of one peer; further ones are dropped, and it asks again */
    MAX_BASES_BYTES = 1 << 20, /* of one peer; further pieces are sent whole */
    BATCH_BYTES = 512 << 10,
    MAX_BACKLOG_BYTES = 512 << 10,
    BUDGET_WAIT_MS = 50,
    PIECE_LIST_CACHE_MS = 30000,
};

typedef struct {
    ph_piece_list_id list_id;
    uint32_t indexes[PH_MAX_ASKED_PIECES];
    uint8_t base_counts[PH_MAX_ASKED_PIECES];
    size_t count;
} request;

typedef struct requester {
    ph_peer *peer;
    ph_buf requests, bases; /* the second holds the hashes for all of the first */
    TAILQ_ENTRY(requester) entry;
} requester;

struct ph_uploader {
    ph_swarm *swarm;
    ph_worker *worker;
    ph_timer *timer;
    TAILQ_HEAD(, requester) requesters; /* the next to be served first */
    ph_promises promises;
    bool has_world, busy;
    ph_hash world;

    /* The job's, while it runs. */
    ph_job job;
    ph_peer *served; /* NULL if it has gone meanwhile */
    request request;
    size_t max_bytes, answered;
    ph_piece_list_cache cache;
    ph_buf bases, piece, patch;
    ph_patcher patcher;
    ph_buf pieces; /* each after a byte that says whether it is a patch, and its length in 4 */
    ph_buf bitmap;
    bool lacks;
};

static size_t bases_bytes(const request *each, size_t count) {
    size_t hashes = 0;
    while (count)
        hashes += each->base_counts[--count];
    return hashes * PH_HASH_BYTES;
}

/* For the piece that has just been read. */
static bool make_patch(ph_uploader *uploader, ph_store *store, const ph_piece *piece) {
    size_t count = uploader->request.base_counts[uploader->answered], packed_bytes = uploader->piece.len;
    if (!count)
        return false;
    ph_bytes hashes = {uploader->bases.data + bases_bytes(&uploader->request, uploader->answered),
                       count * PH_HASH_BYTES};
    ph_buf content = {0};
    bool made = ph_patcher_load(&uploader->patcher, store, hashes) &&
                !ph_piece_read(store, &piece->hash, &content, NULL) &&
                ph_patch_make(&uploader->patcher, ph_buf_bytes(&content), packed_bytes, &uploader->patch);
    ph_buf_free(&content);
    return made;
}

static int read_request(ph_job *job, ph_store *store, ph_error *error) {
    ph_uploader *uploader = PH_OWNER(job, ph_uploader, job);
    const ph_piece_list_id *list_id = &uploader->request.list_id;
    const ph_piece_list *list =
        ph_piece_list_cache_get(&uploader->cache, store, uploader->has_world ? &uploader->world : NULL, list_id);
    ph_piece_list bad = {0};
    for (; uploader->answered < uploader->request.count && uploader->pieces.len < uploader->max_bytes;
         uploader->answered++) {
        const ph_piece *piece = list && uploader->request.indexes[uploader->answered] < list->count
                                    ? &list->at[uploader->request.indexes[uploader->answered]]
                                    : NULL;
        int status = !piece ? PH_ERR_NOT_FOUND
                            : (ph_layer_is_plain(list_id->layer) ? ph_piece_read : ph_piece_read_packed)(
                                  store, &piece->hash, &uploader->piece, NULL);
        if (piece && status == PH_ERR_DAMAGED)
            ph_piece_list_add(&bad, piece);
        uploader->lacks |= status != 0;
        bool is_patch = !status && make_patch(uploader, store, piece);
        ph_buf_put_be(&uploader->pieces, 1, is_patch);
        ph_buf_put_sized(&uploader->pieces, 4,
                         status ? (ph_bytes){0} : ph_buf_bytes(is_patch ? &uploader->patch : &uploader->piece));
    }
    int status = bad.count ? ph_store_condemn(store, &bad, error) : 0;
    size_t held;
    if (!status && list && uploader->lacks && list_id->layer == PH_LAYER_ARCHIVE)
        status = ph_pieces_bitmap(store, list, &uploader->bitmap, &held, error);
    ph_piece_list_free(&bad);
    return status;
}

static void free_buffers(ph_uploader *uploader) {
    ph_piece_list_cache_free(&uploader->cache);
    ph_buf_free(&uploader->piece);
    ph_buf_free(&uploader->pieces);
    ph_buf_free(&uploader->bases);
    ph_buf_free(&uploader->patch);
    ph_patcher_free(&uploader->patcher);
    ph_promises_free(&uploader->promises);
    ph_buf_free(&uploader->bitmap);
}

static requester *find(const ph_uploader *uploader, const ph_peer *peer) {
    requester *each;
    TAILQ_FOREACH (each, &uploader->requesters, entry)
        if (each->peer == peer)
            break;
    return each;
}

static void deliver(ph_uploader *uploader, requester *to) {
    ph_reader pieces = ph_reader_of(uploader->pieces.data, uploader->pieces.len);
    for (size_t i = 0; i < uploader->answered; i++) {
        bool is_patch = ph_read_be(&pieces, 1);
        ph_swarm_give(to->peer, &uploader->request.list_id, uploader->request.indexes[i], ph_read_sized(&pieces, 4),
                      is_patch);
    }
    ph_budget_spend(uploader->swarm->budget, true, uploader->pieces.len);
    ph_holding holding = {.root = ph_hash_bytes(&uploader->request.list_id.id),
                          .bitmap = ph_buf_bytes(&uploader->bitmap)};
    if (uploader->lacks && uploader->request.list_id.layer == PH_LAYER_ARCHIVE)
        ph_peer_send_bulk(
            to->peer, &ph_kind_content_availability,
            &(ph_content_availability){.holder = *ph_mesh_id(uploader->swarm->mesh), .holdings = {&holding, 1}});
    request *first = (request *)(void *)to->requests.data;
    size_t done = uploader->answered ? uploader->answered : first->count; /* none were, if the store cannot be opened */
    ph_buf_consume(&to->bases, bases_bytes(first, done));
    first->count -= done;
    memmove(first->indexes, first->indexes + done, first->count * sizeof *first->indexes);
    memmove(first->base_counts, first->base_counts + done, first->count);
    if (!first->count)
        ph_buf_consume(&to->requests, sizeof *first);
}

static void on_read(ph_job *job, const ph_error *error PH_UNUSED, bool abandoned) {
    ph_uploader *uploader = PH_OWNER(job, ph_uploader, job);
    if (abandoned) {
        free_buffers(uploader);
        free(uploader);
        return;
    }
    uploader->busy = false;
    if (uploader->served)
        deliver(uploader, find(uploader, uploader->served));
    ph_timer_after(uploader->timer, PIECE_LIST_CACHE_MS);
    ph_uploader_pump(uploader);
}

static requester *next_requester(const ph_uploader *uploader) {
    requester *each;
    TAILQ_FOREACH (each, &uploader->requesters, entry)
        if (each->requests.len && ph_peer_backlog(each->peer) < MAX_BACKLOG_BYTES)
            break;
    return each;
}

void ph_uploader_pump(ph_uploader *uploader) {
    requester *next = uploader->busy ? NULL : next_requester(uploader);
    if (!next)
        return;
    uploader->max_bytes =
        PH_MIN(BATCH_BYTES, ph_budget_allowance(uploader->swarm->budget, true, uv_now(uploader->swarm->loop)));
    if (!uploader->max_bytes) {
        ph_timer_after(uploader->timer, BUDGET_WAIT_MS);
        return;
    }
    TAILQ_REMOVE(&uploader->requesters, next, entry);
    TAILQ_INSERT_TAIL(&uploader->requesters, next, entry);
    memcpy(&uploader->request, next->requests.data, sizeof uploader->request);
    uploader->bases.len = 0;
    ph_buf_put(&uploader->bases, next->bases.data, bases_bytes(&uploader->request, uploader->request.count));
    uploader->served = next->peer;
    uploader->answered = uploader->pieces.len = uploader->bitmap.len = 0;
    uploader->lacks = false;
    uploader->busy = true;
    uploader->job = (ph_job){.work = read_request, .done = on_read};
    ph_worker_submit(uploader->worker, &uploader->job);
}

static void on_timer(void *context) {
    ph_uploader *uploader = context;
    if (!uploader->busy && !next_requester(uploader))
        free_buffers(uploader);
    ph_uploader_pump(uploader);
}

static bool is_requested(const requester *from, const ph_piece_list_id *list_id, uint32_t index) {
    const request *requests = (const request *)(const void *)from->requests.data;
    for (size_t i = 0; i < from->requests.len / sizeof *requests; i++) {
        const request *each = &requests[i];
        if (index < each->indexes[0] || index > each->indexes[each->count - 1] ||
            !ph_piece_list_id_equal(&each->list_id, list_id))
            continue;
        for (size_t k = 0; k < each->count; k++)
            if (each->indexes[k] == index)
                return true;
    }
    return false;
}

/* For a run of pieces that one holder has been promised. */
typedef struct {
    const ph_peer *holder;
    uint32_t indexes[PH_MAX_ASKED_PIECES];
    size_t count;
} referral;

static void send_referral(referral *run, ph_peer *peer, const ph_hash *version) {
    if (run->count)
        ph_peer_send(peer, &ph_kind_piece_referral,
                     &(ph_piece_referral){.version = version->bytes,
                                          .holder = *ph_peer_id(run->holder),
                                          .indexes = {run->indexes, run->count}});
    run->count = 0;
}

/* False if the piece is this peer's to fetch from us. */
static bool refer(ph_uploader *uploader, ph_peer *peer, const ph_hash *version, uint32_t index, bool may_refer,
                  referral *run) {
    uint64_t now_ms = uv_now(uploader->swarm->loop);
    const ph_peer *holder = may_refer ? ph_promises_find(&uploader->promises, version, index, now_ms) : NULL;
    if (!holder || holder == peer) {
        ph_promises_add(&uploader->promises, version, index, peer, now_ms);
        return false;
    }
    if (holder != run->holder)
        send_referral(run, peer, version);
    run->holder = holder;
    run->indexes[run->count++] = index;
    return true;
}

void ph_uploader_request(ph_uploader *uploader, ph_peer *peer, const ph_piece_list_id *list_id,
                         const ph_asked_pieces *asked) {
    requester *from = find(uploader, peer);
    if (!from) {
        from = ph_memdup(&(requester){.peer = peer}, sizeof *from);
        TAILQ_INSERT_HEAD(&uploader->requesters, from, entry);
    }
    request fresh = {.list_id = *list_id};
    referral run = {0};
    ph_reader bases = ph_reader_of(asked->bases.data, asked->bases.len);
    size_t count =
        from->requests.len < MAX_REQUESTS * sizeof fresh ? PH_MIN(asked->indexes.count, PH_MAX_ASKED_PIECES) : 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t index = asked->indexes.items[i];
        ph_bytes hashes = ph_read_bytes(&bases, ph_read_be(&bases, 1) * PH_HASH_BYTES);
        if (is_requested(from, list_id, index) ||
            (list_id->layer == PH_LAYER_PIECES && refer(uploader, peer, &list_id->id, index, asked->may_refer, &run)))
            continue;
        if (hashes.len <= PH_MAX_BASES * PH_HASH_BYTES && from->bases.len < MAX_BASES_BYTES) {
            ph_buf_put(&from->bases, hashes.data, hashes.len);
            fresh.base_counts[fresh.count] = (uint8_t)(hashes.len / PH_HASH_BYTES);
        }
        fresh.indexes[fresh.count++] = index;
    }
    send_referral(&run, peer, &list_id->id);
    if (fresh.count)
        ph_buf_put(&from->requests, &fresh, sizeof fresh);
    ph_uploader_pump(uploader);
}

static void free_requester(requester *from) {
    ph_buf_free(&from->requests);
    ph_buf_free(&from->bases);
    free(from);
}

void ph_uploader_forget(ph_uploader *uploader, const ph_peer *peer) {
    requester *from = find(uploader, peer);
    ph_promises_forget(&uploader->promises, peer);
    if (uploader->served == peer)
        uploader->served = NULL;
    if (!from)
        return;
    TAILQ_REMOVE(&uploader->requesters, from, entry);
    free_requester(from);
}

ph_uploader *ph_uploader_new(ph_swarm *swarm, const ph_hash *world) {
    ph_uploader *uploader = ph_alloc(sizeof *uploader);
    *uploader = (ph_uploader){.swarm = swarm,
                              .worker = ph_worker_new(swarm->loop, NULL),
                              .timer = ph_timer_new(swarm->loop, on_timer, uploader),
                              .has_world = world != NULL,
                              .world = world ? *world : (ph_hash){{0}}};
    TAILQ_INIT(&uploader->requesters);
    return uploader;
}

void ph_uploader_close(ph_uploader *uploader) {
    for (requester *from = TAILQ_FIRST(&uploader->requesters), *next; from; from = next) {
        next = TAILQ_NEXT(from, entry);
        free_requester(from);
    }
    ph_timer_close(uploader->timer);
    ph_worker_close(uploader->worker);
    if (uploader->busy)
        return;
    free_buffers(uploader);
    free(uploader);
}
