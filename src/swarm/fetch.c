#include "swarm/fetch.h"

#include "swarm/internal.h"
#include "swarm/piece_list_cache.h"
#include "world/archives.h"
#include "world/audit.h"
#include "world/verify.h"
#include "world/worker.h"

/* Longer than a link takes to find a new path, or a holder to be passed over for another. */
#define STALL_MS 30000

struct ph_fetch {
    ph_swarm *swarm;
    ph_worker *worker;
    ph_hash world;
    ph_piece_list_id list_id;
    ph_download *download;
    uint64_t fetched_bytes, stored_bytes;
    const ph_fetch_callbacks *callbacks;
    void *context;
};

typedef struct {
    ph_fetch *fetch;
    ph_hash world;
    ph_piece_list_id list_id;
    uint64_t stored_bytes;
    ph_piece_list pieces;
    ph_bases bases;
} step;

static void run_step(ph_fetch *fetch, const ph_task *task) {
    ph_worker_run(
        fetch->worker, task,
        &(step){.fetch = fetch, .world = fetch->world, .list_id = fetch->list_id, .stored_bytes = fetch->stored_bytes},
        sizeof(step));
}

static void release(void *data) {
    ph_piece_list_free(&((step *)data)->pieces);
    ph_bases_free(&((step *)data)->bases);
}

/* Another process may have thinned the version out meanwhile, so every piece is looked up once more. */
static int record_pinned(step *s, ph_store *store, ph_error *error) {
    ph_version version;
    ph_buf bitmap = {0};
    size_t held = 0;
    int status;
    if (!(status = ph_history_get(store, &s->list_id.id, &version, error)) &&
        !(status = ph_piece_list_id_read(store, &s->world, &s->list_id, &s->pieces, error)))
        status = ph_pieces_bitmap(store, &s->pieces, &bitmap, &held, error);
    ph_buf_free(&bitmap);
    if (!status && held < s->pieces.count)
        return ph_fail(error, PH_ERR_TIMED_OUT, "Some pieces were cleared away while they were fetched.");
    if (!status)
        status = ph_history_hold(store, &s->list_id.id, PH_HELD_WHOLE, s->stored_bytes, error);
    /* Its pieces may be what other versions were missing. */
    return !status && version.held == PH_HELD_DAMAGED ? ph_store_condemn(store, &(ph_piece_list){0}, error) : status;
}

static int record(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    int status = ph_pieces_pin(store, progress, error);
    if (status)
        return status;
    if (!(status = ph_store_audit(store, progress, error)))
        status = record_pinned(data, store, error);
    ph_pieces_unpin(store);
    return status;
}

static void on_recorded(void *data, const ph_error *error) {
    const ph_fetch *fetch = ((step *)data)->fetch;
    fetch->callbacks->done(fetch->context, fetch->fetched_bytes, error);
}

/* With no older version to be read, the pieces come whole. */
static void find_bases(step *s, ph_store *store) {
    ph_head head;
    ph_piece_list older = {0};
    if (ph_history_newest(store, &s->world, PH_HELD_WHOLE, &head, NULL) ||
        ph_piece_list_id_read(store, &s->world, &(ph_piece_list_id){head.id, s->list_id.layer}, &older, NULL))
        ph_piece_list_free(&older);
    else
        s->bases = ph_bases_find(older, &s->pieces);
}

static int open_layer(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    step *s = data;
    ph_version version;
    int status = ph_history_get(store, &s->list_id.id, &version, error);
    if (!status && version.held == PH_HELD_HEAD)
        status = ph_history_hold(store, &s->list_id.id, PH_HELD_PARTLY, 0, error);
    if (!status && !(status = ph_piece_list_id_read(store, &s->world, &s->list_id, &s->pieces, error)))
        find_bases(s, store);
    return status;
}

static void on_opened(void *data, const ph_error *error);

static void on_downloaded(void *context, uint64_t fetched_bytes, const ph_error *error) {
    ph_fetch *fetch = context;
    fetch->download = NULL;
    fetch->fetched_bytes += fetched_bytes;
    if (error) {
        fetch->callbacks->done(fetch->context, fetch->fetched_bytes, error);
    } else if (fetch->list_id.layer == PH_LAYER_PIECES) {
        run_step(fetch, &(ph_task){.work = record, .done = on_recorded, .release = release});
    } else {
        fetch->list_id.layer++;
        run_step(fetch, &(ph_task){.work = open_layer, .done = on_opened, .release = release});
    }
}

static void on_opened(void *data, const ph_error *error) {
    step *s = data;
    ph_fetch *fetch = s->fetch;
    if (error) {
        on_recorded(data, error);
        return;
    }
    fetch->download = ph_download_start(
        fetch->swarm, &(ph_download_config){fetch->list_id, s->pieces, STALL_MS, on_downloaded, fetch});
    ph_download_patch(fetch->download, s->bases, &fetch->stored_bytes);
    s->pieces = (ph_piece_list){0};
    s->bases = (ph_bases){0};
    fetch->callbacks->begun(fetch->context, fetch->download);
}

ph_fetch *ph_fetch_start(uv_loop_t *loop, ph_swarm *swarm, const ph_head *head, const ph_fetch_callbacks *callbacks,
                         void *context) {
    ph_fetch *fetch = ph_alloc(sizeof *fetch);
    *fetch = (ph_fetch){.swarm = swarm,
                        .worker = ph_worker_new(loop, NULL),
                        .world = head->world,
                        .list_id = {head->id, PH_LAYER_TABLE},
                        .callbacks = callbacks,
                        .context = context};
    run_step(fetch, &(ph_task){.work = open_layer, .done = on_opened, .release = release});
    return fetch;
}

void ph_fetch_close(ph_fetch *fetch) {
    if (!fetch)
        return;
    ph_download_close(fetch->download);
    ph_worker_close(fetch->worker);
    free(fetch);
}

ph_download *ph_fetch_download(const ph_fetch *fetch, bool pieces_only) {
    return fetch && (!pieces_only || fetch->list_id.layer == PH_LAYER_PIECES) ? fetch->download : NULL;
}
