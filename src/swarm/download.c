/* Fetches one piece list: asks as the picker says, and checks and stores what arrives off the loop. */
#include "swarm/internal.h"
#include "swarm/patch.h"
#include "swarm/picker.h"
#include "world/archives.h"
#include "world/pages.h"

#include <sodium.h>

enum {
    MAX_UNWRITTEN_BYTES = 8 << 20,
    /* Others can have a piece only once it is committed, and each commit waits for the disk. */
    SHARED_COMMIT_MS = 200,
    LONE_COMMIT_MS = 2000,
    /* Each tells all the others what it has asked for and got. Past this many, that costs more than it saves. */
    FEW_SOURCES = 8,
    PATIENCE_MS = 15000,
    STOCK_PATIENCE_MS = 3000, /* a stock peer drops requests past its budget in silence */
    /* Where all is new, bases only cost the holder time: after this many in vain, one request in 16 names them. */
    UNPATCHED_PIECES = 64,
    /* A referral costs half a second. Up to this much for all who fetch, that is longer than sending it would take. */
    UNREFERRED_BYTES = 128 << 10,
};

/* In a buffer, each is followed by its bytes. */
typedef struct {
    uint32_t index, len;
    uint8_t key[PH_KEY_BYTES];
    bool is_patch;
    enum { WRONG, SOUND, BASES_GONE } verdict;
} arrival;

struct ph_download {
    ph_swarm *swarm;
    ph_download_config config;
    ph_picker picker;
    ph_timer *timer;
    ph_buf arrivals, uncommitted; /* the second holds indexes */
    uint64_t fetched_bytes, moved_ms, committed_ms;
    bool scanned, shared, busy, closed;
    bool patches, worth_referring;
    size_t unpatched, requests;
    uint64_t *stored_bytes, counted_bytes;
    ph_bases bases;
    LIST_ENTRY(ph_download) entry;

    /* The job's, while it runs. */
    ph_job job;
    ph_pack_writer *writer;
    ph_buf batch, hashes, patched;
    ph_patcher patcher;
    bool commits;
};

static void destroy(ph_download *d) {
    ph_pack_writer_free(d->writer);
    ph_picker_free(&d->picker);
    ph_piece_list_free(&d->config.pieces);
    ph_buf_free(&d->arrivals);
    ph_buf_free(&d->uncommitted);
    ph_buf_free(&d->batch);
    ph_buf_free(&d->hashes);
    ph_buf_free(&d->patched);
    ph_patcher_free(&d->patcher);
    ph_bases_free(&d->bases);
    free(d);
}

void ph_download_close(ph_download *d) {
    if (!d)
        return;
    LIST_REMOVE(d, entry);
    ph_timer_close(d->timer);
    d->closed = true;
    if (!d->busy)
        destroy(d);
}

static void finish(ph_download *d, const ph_error *error) {
    ph_download_config config = d->config;
    uint64_t fetched_bytes = d->fetched_bytes;
    ph_download_close(d);
    config.done(config.context, fetched_bytes, error);
}

static void tell(const ph_download *d, ph_peer *peer, ph_piece_news news) {
    news.version = d->config.list_id.id.bytes;
    if (d->config.list_id.layer != PH_LAYER_PIECES)
        return;
    if (peer)
        ph_peer_send(peer, &ph_kind_piece_news, &news);
    else if (d->shared)
        ph_mesh_broadcast(d->swarm->mesh, &ph_kind_piece_news, &news, NULL);
}

static void show_bitmap(const ph_download *d, ph_peer *peer, bool starts) {
    ph_buf bitmap = {0};
    ph_picker_bitmap(&d->picker, &bitmap);
    tell(d, peer, (ph_piece_news){.starts = starts, .bitmap = ph_buf_bytes(&bitmap)});
    ph_buf_free(&bitmap);
}

static void request(ph_download *d, const ph_source *source, ph_u32_set indexes) {
    ph_buf bases = {0};
    bool names_bases = d->patches && (d->unpatched < UNPATCHED_PIECES || ++d->requests % 16 == 0);
    for (size_t i = 0; names_bases && i < indexes.count; i++) {
        ph_buf_put_be(&bases, 1, d->bases.count[indexes.items[i]]);
        ph_bases_put(&d->bases, indexes.items[i], &bases);
    }
    bool may_refer = d->worth_referring && ph_source_may_refer(&d->picker, source, indexes.items, indexes.count);
    ph_swarm_ask(source->peer, &d->config.list_id, &(ph_asked_pieces){indexes, ph_buf_bytes(&bases), may_refer});
    ph_buf_free(&bases);
}

static void ask(ph_download *d) {
    uint64_t now_ms = uv_now(d->swarm->loop);
    ph_picker *picker = &d->picker;
    for (ph_source *source = picker->sources; d->scanned && source < picker->sources + picker->source_count; source++) {
        uint32_t indexes[64];
        for (size_t count, before = source->asked_bytes;
             d->arrivals.len < MAX_UNWRITTEN_BYTES &&
             (count = ph_picker_next(picker, source, ph_budget_allowance(d->swarm->budget, false, now_ms), indexes,
                                     now_ms));
             before = source->asked_bytes) {
            ph_budget_spend(d->swarm->budget, false, source->asked_bytes - before);
            request(d, source, (ph_u32_set){indexes, count});
            if (source->tier && picker->source_count <= FEW_SOURCES)
                tell(d, NULL, (ph_piece_news){.asked = {indexes, count}});
        }
    }
}

static bool next_arrival(const ph_buf *batch, size_t *at, arrival *head, ph_bytes *content) {
    if (*at == batch->len)
        return false;
    memcpy(head, batch->data + *at, sizeof *head);
    *content = (ph_bytes){batch->data + *at + sizeof *head, head->len};
    *at += sizeof *head + head->len;
    return true;
}

/* Replaces a patch by what it makes, or by nothing. False if the fault is ours. */
static bool unpatch(ph_download *d, ph_store *store, size_t index, ph_bytes *content) {
    uint32_t len = d->config.pieces.at[index].len;
    d->hashes.len = 0;
    ph_bases_put(&d->bases, index, &d->hashes);
    if (!ph_patcher_load(&d->patcher, store, ph_buf_bytes(&d->hashes)))
        return false;
    ph_patch_apply(&d->patcher, *content, len ? len : PH_TABLE_MAX_BYTES, &d->patched);
    *content = ph_buf_bytes(&d->patched);
    return true;
}

static int write_pinned(ph_download *d, ph_store *store, ph_error *error) {
    arrival head;
    ph_bytes content;
    int status = 0;
    for (size_t at = 0, start = 0; !status && next_arrival(&d->batch, &at, &head, &content); start = at) {
        ph_piece piece = d->config.pieces.at[head.index];
        bool plain = head.is_patch || ph_layer_is_plain(d->config.list_id.layer);
        bool readable = !head.is_patch || unpatch(d, store, head.index, &content);
        piece.len = piece.len ? piece.len : (uint32_t)content.len;
        bool fits = content.len && (plain ? content.len == piece.len : content.len <= piece.len);
        head.verdict = !readable ? BASES_GONE : fits && ph_piece_check(store, &piece, content) ? SOUND : WRONG;
        memcpy(d->batch.data + start, &head, sizeof head);
        if (head.verdict == SOUND)
            status = (plain ? ph_pack_put : ph_pack_put_packed)(d->writer, &piece, content, error);
    }
    return status || !d->commits ? status : ph_pack_commit(d->writer, error);
}

static int work(ph_job *job, ph_store *store, ph_error *error) {
    ph_download *d = PH_OWNER(job, ph_download, job);
    int status = ph_pieces_pin(store, &job->progress, error);
    if (status)
        return status;
    size_t held;
    if (!d->writer) {
        d->writer = ph_pack_writer_new(store);
        status = ph_pieces_bitmap(store, &d->config.pieces, &d->batch, &held, error);
    } else {
        status = write_pinned(d, store, error);
    }
    ph_pieces_unpin(store);
    return status;
}

static void take_scan(ph_download *d) {
    for (size_t i = 0; i < 8 * d->batch.len; i++)
        if (d->batch.data[i / 8] >> i % 8 & 1 && !(d->picker.held[i / 64] >> i % 64 & 1))
            ph_picker_hold(&d->picker, i);
    d->scanned = true;
    d->worth_referring =
        d->config.list_id.layer == PH_LAYER_PIECES &&
        (d->config.pieces.bytes - d->picker.held_bytes) * (ph_mesh_member_count(d->swarm->mesh) - 1) > UNREFERRED_BYTES;
    for (ph_peer *peer = NULL;
         d->picker.held_count < d->config.pieces.count && (peer = ph_mesh_next(d->swarm->mesh, peer));)
        show_bitmap(d, peer, true);
}

static int ascending(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

static void take_written(ph_download *d) {
    arrival head;
    ph_bytes content;
    const uint8_t *offender = NULL;
    uint8_t last_offender[PH_KEY_BYTES];
    for (size_t at = 0; next_arrival(&d->batch, &at, &head, &content);) {
        if (head.verdict == SOUND) {
            d->fetched_bytes += head.len;
            d->moved_ms = uv_now(d->swarm->loop);
            ph_buf_put(&d->uncommitted, &head.index, sizeof head.index);
            continue;
        }
        ph_picker_reopen(&d->picker, head.index);
        if (head.verdict == BASES_GONE)
            d->patches = false;
        else if (!offender || memcmp(offender, head.key, PH_KEY_BYTES) != 0)
            ph_swarm_shut_out(d->swarm, offender = memcpy(last_offender, head.key, PH_KEY_BYTES));
    }
    ph_u32_set got = {(const uint32_t *)(void *)d->uncommitted.data, d->uncommitted.len / sizeof(uint32_t)};
    if (!d->commits || !got.count)
        return;
    qsort(d->uncommitted.data, got.count, sizeof(uint32_t), ascending);
    for (size_t i = 0; i < got.count; i++)
        ph_picker_hold(&d->picker, got.items[i]);
    tell(d, NULL, (ph_piece_news){.got = got});
    d->uncommitted.len = 0;
}

static void write_soon(ph_download *d);

static void on_worked(ph_job *job, const ph_error *error, bool abandoned PH_UNUSED) {
    ph_download *d = PH_OWNER(job, ph_download, job);
    d->busy = false;
    if (d->closed) {
        destroy(d);
        return;
    }
    if (!error)
        (d->scanned ? take_written : take_scan)(d);
    d->batch.len = 0;
    if (!error && d->stored_bytes) {
        *d->stored_bytes += ph_pack_written(d->writer) - d->counted_bytes;
        d->counted_bytes = ph_pack_written(d->writer);
    }
    if (error || d->picker.held_count == d->config.pieces.count) {
        finish(d, error);
        return;
    }
    write_soon(d);
    ask(d);
}

static void submit(ph_download *d) {
    d->busy = true;
    d->job = (ph_job){.work = work, .done = on_worked};
    ph_worker_submit(d->swarm->writer, &d->job);
}

static void write_soon(ph_download *d) {
    uint64_t now_ms = uv_now(d->swarm->loop);
    size_t here = d->picker.held_count + d->uncommitted.len / sizeof(uint32_t);
    if (d->busy)
        return;
    uint64_t gap_ms = d->shared ? SHARED_COMMIT_MS * (1 + d->picker.source_count / FEW_SOURCES) : LONE_COMMIT_MS;
    d->commits = here == d->config.pieces.count || now_ms - d->committed_ms >= gap_ms;
    if (!d->arrivals.len && !(d->commits && d->uncommitted.len))
        return;
    ph_buf emptied = d->batch;
    d->batch = d->arrivals;
    d->arrivals = emptied;
    d->committed_ms = d->commits ? now_ms : d->committed_ms;
    submit(d);
}

static void rank(ph_source *source, bool busy) {
    source->tier = (busy ? PH_TIER_BUSY : 0) | (ph_peer_is_relayed(source->peer) ? PH_TIER_RELAYED : 0);
}

static void on_tick(void *context) {
    ph_download *d = context;
    uint64_t now_ms = uv_now(d->swarm->loop);
    if (d->busy || !ph_budget_allowance(d->swarm->budget, false, now_ms))
        d->moved_ms = now_ms;
    if (now_ms - d->moved_ms >= d->config.stall_ms) {
        ph_error error;
        ph_error_set(&error, PH_ERR_TIMED_OUT, "Nobody in reach has the rest of it: %zu of %zu pieces are here.",
                     d->picker.held_count, d->config.pieces.count);
        finish(d, &error);
        return;
    }
    for (size_t i = 0; i < d->picker.source_count; i++)
        rank(&d->picker.sources[i], d->picker.sources[i].tier & PH_TIER_BUSY);
    ph_picker_tick(&d->picker, d->config.list_id.layer == PH_LAYER_ARCHIVE ? STOCK_PATIENCE_MS : PATIENCE_MS, now_ms);
    write_soon(d);
    ask(d);
}

ph_download *ph_download_start(ph_swarm *swarm, const ph_download_config *config) {
    ph_download *d = ph_alloc(sizeof *d);
    d->swarm = swarm;
    d->config = *config;
    d->moved_ms = d->committed_ms = uv_now(swarm->loop);
    d->timer = ph_timer_new(swarm->loop, on_tick, d);
    ph_timer_every(d->timer, PH_PICKER_TICK_MS);
    ph_picker_init(&d->picker, &d->config.pieces, (uint64_t)randombytes_random() << 32 | randombytes_random());
    LIST_INSERT_HEAD(&swarm->downloads, d, entry);
    submit(d);
    return d;
}

void ph_download_patch(ph_download *d, ph_bases bases, uint64_t *stored_bytes) {
    d->bases = bases;
    d->patches = bases.count != NULL;
    d->stored_bytes = stored_bytes;
}

void ph_download_skip(ph_download *d, size_t index) {
    ph_picker_hold(&d->picker, index);
}

static ph_source *source_of(ph_download *d, ph_peer *peer) {
    ph_source *source =
        ph_swarm_trusts(d->swarm, peer) ? ph_picker_add(&d->picker, peer, uv_now(d->swarm->loop)) : NULL;
    if (source)
        rank(source, source->tier & PH_TIER_BUSY);
    return source;
}

void ph_download_offer(ph_download *d, ph_peer *peer, bool busy) {
    ph_source *source = source_of(d, peer);
    if (!source)
        return;
    rank(source, busy);
    ph_source_has(&d->picker, source, NULL, uv_now(d->swarm->loop));
    ask(d);
}

void ph_download_on_bitmap(ph_download *d, ph_peer *peer, ph_bytes bitmap) {
    ph_source *source = source_of(d, peer);
    if (source)
        ph_source_has(&d->picker, source, &bitmap, uv_now(d->swarm->loop));
    ask(d);
}

void ph_download_on_news(ph_download *d, ph_peer *peer, const ph_piece_news *news) {
    uint64_t now_ms = uv_now(d->swarm->loop);
    ph_source *source = source_of(d, peer);
    if (!source)
        return;
    d->shared = true;
    if (news->starts && d->scanned)
        show_bitmap(d, peer, false);
    if (news->bitmap.len)
        ph_source_has(&d->picker, source, &news->bitmap, now_ms);
    for (size_t i = 0; i < news->got.count; i++)
        ph_source_got(&d->picker, source, news->got.items[i], now_ms);
    for (size_t i = 0; i < news->asked.count; i++)
        ph_source_expects(&d->picker, source, news->asked.items[i], now_ms);
    ask(d);
}

void ph_download_on_referral(ph_download *d, ph_peer *peer, const ph_piece_referral *referral) {
    ph_source *source = ph_picker_find(&d->picker, peer);
    ph_peer *other = source ? ph_mesh_find(d->swarm->mesh, &referral->holder) : NULL;
    ph_source *holder = other ? source_of(d, other) : NULL;
    for (size_t i = 0; source && i < referral->indexes.count; i++)
        ph_source_refers(&d->picker, source, holder, referral->indexes.items[i], uv_now(d->swarm->loop));
    ask(d);
}

static bool could_be(const ph_download *d, size_t index, ph_bytes piece, bool is_patch) {
    uint32_t len = d->config.pieces.at[index].len;
    return piece.len <= (len ? len : PH_TABLE_MAX_BYTES) && (!is_patch || (d->bases.count && d->bases.count[index]));
}

void ph_download_on_piece(ph_download *d, ph_peer *peer, uint32_t index, ph_bytes piece, bool is_patch) {
    ph_source *source = d->scanned ? ph_picker_find(&d->picker, peer) : NULL;
    if (!source)
        return;
    if (!piece.len) {
        ph_source_lacks(&d->picker, source, index);
    } else if (index < d->config.pieces.count && !could_be(d, index, piece, is_patch)) {
        ph_swarm_shut_out(d->swarm, ph_peer_key(peer));
    } else if (d->arrivals.len < 4 * MAX_UNWRITTEN_BYTES &&
               ph_picker_arrived(&d->picker, source, index, uv_now(d->swarm->loop))) {
        arrival head = {.index = index, .len = (uint32_t)piece.len, .is_patch = is_patch};
        d->unpatched = is_patch ? 0 : d->unpatched + 1;
        memcpy(head.key, ph_peer_key(peer), PH_KEY_BYTES);
        ph_buf_put(&d->arrivals, &head, sizeof head);
        ph_buf_put(&d->arrivals, piece.data, piece.len);
        write_soon(d);
    }
    ask(d);
}

ph_download *ph_download_find(const ph_swarm *swarm, const ph_piece_list_id *list_id) {
    ph_download *d;
    LIST_FOREACH (d, &swarm->downloads, entry)
        if (ph_piece_list_id_equal(&d->config.list_id, list_id))
            break;
    return d;
}

void ph_downloads_greet(const ph_swarm *swarm, ph_peer *peer) {
    const ph_download *d;
    LIST_FOREACH (d, &swarm->downloads, entry)
        if (d->scanned)
            show_bitmap(d, peer, true);
}

void ph_downloads_forget(const ph_swarm *swarm, const ph_peer *peer) {
    ph_download *d;
    LIST_FOREACH (d, &swarm->downloads, entry) {
        ph_source *source = ph_picker_find(&d->picker, peer);
        if (source)
            ph_picker_remove(&d->picker, source);
    }
}

ph_download_progress ph_download_describe(const ph_download *d) {
    return (ph_download_progress){d->config.pieces.count, d->picker.held_count, d->picker.source_count,
                                  d->config.pieces.bytes, d->picker.held_bytes};
}

void ph_download_bitmap(const ph_download *d, ph_buf *out) {
    ph_picker_bitmap(&d->picker, out);
}
