#include "nodera/version_download.h"

#include "nodera/internal.h"
#include "nodera/registry_store.h"
#include "nodera/worlds.h"
#include "os/clock.h"

/* A stock seeder hashes its whole archive for each piece that it serves, so it can be this slow to begin. */
enum { OTHER_ROOT_STALL_MS = 10000 };

struct ph_version_download {
    ph_nodera_node *node;
    ph_version_download_config config;
    ph_manifest manifest;
    size_t others_tried;
    ph_download *download;
    bool is_own_root;
    ph_download_progress skipped; /* by the download under another root */
    uint64_t fetched_bytes;
};

static ph_piece_list copy_of(const ph_piece_list *list) {
    return (ph_piece_list){ph_memdup(list->at, list->count * sizeof *list->at), list->count, list->count, list->bytes};
}

static void start_next(ph_version_download *d);

static void on_downloaded(void *context, uint64_t fetched_bytes, const ph_error *error) {
    ph_version_download *d = context;
    d->download = NULL;
    d->fetched_bytes += fetched_bytes;
    ph_seeder_search_supply(d->config.seeders, NULL);
    if (d->is_own_root)
        d->config.done(d->config.context, d->fetched_bytes, error);
    else
        start_next(d); /* what was not to be had there is asked for under the next root */
}

static void skip_unwanted(ph_version_download *d, const ph_piece_list *other) {
    ph_map wanted = PH_MAP(ph_piece, hash);
    for (ph_piece *piece = d->manifest.pieces.at; piece < d->manifest.pieces.at + d->manifest.pieces.count; piece++)
        if (!ph_map_get(&wanted, &piece->hash))
            ph_map_add(&wanted, piece);
    for (size_t i = 0; i < other->count; i++) {
        if (ph_map_get(&wanted, &other->at[i].hash))
            continue;
        ph_download_skip(d->download, i);
        d->skipped.held_pieces++;
        d->skipped.held_bytes += other->at[i].len;
    }
    ph_map_free(&wanted);
}

static void start_next(ph_version_download *d) {
    const ph_version_download_config *config = &d->config;
    while (d->others_tried < config->other_count && config->others[d->others_tried].version >= d->manifest.version)
        d->others_tried++;
    d->is_own_root = d->others_tried == config->other_count;
    const ph_manifest *from = d->is_own_root ? &d->manifest : &config->others[d->others_tried++];
    d->skipped = (ph_download_progress){0};
    d->download = ph_download_start(
        d->node->swarm, &(ph_download_config){.list_id = {from->root, PH_LAYER_ARCHIVE},
                                              .pieces = copy_of(&from->pieces),
                                              .stall_ms = d->is_own_root ? config->stall_ms : OTHER_ROOT_STALL_MS,
                                              .done = on_downloaded,
                                              .context = d});
    if (!d->is_own_root)
        skip_unwanted(d, &from->pieces);
    ph_seeder_search_supply(config->seeders, d->download);
}

typedef struct {
    ph_version_download *download;
    ph_hash world;
    ph_buf manifest;
    ph_holdings holdings;
} note_job;

static int note_manifest(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    note_job *job = data;
    int status = ph_progress_advance(progress, 0, error);
    if (!status)
        status = ph_registry_store_note(store, &job->world, ph_buf_bytes(&job->manifest), PH_HELD_PARTLY, error);
    return status ? status : ph_holdings_read(store, &job->world, &job->holdings, error);
}

static void on_noted(void *data, const ph_error *error) {
    note_job *job = data;
    ph_version_download *d = job->download;
    ph_public_world *world = error ? NULL : ph_worlds_take_holdings(d->node, &job->world, &job->holdings);
    if (!world) {
        d->config.done(d->config.context, 0, error ? error : &ph_error_world_deleted);
        return;
    }
    if (!*world->name)
        memcpy(world->name, ph_seeder_search_name(d->config.seeders), sizeof world->name);
    world->added_at = world->added_at ? world->added_at : ph_unix_ms();
    ph_worlds_save(d->node, world);
    start_next(d);
}

static void release(void *data) {
    note_job *job = data;
    ph_buf_free(&job->manifest);
    ph_holdings_free(&job->holdings);
}

ph_version_download *ph_version_download_start(ph_nodera_node *node, const ph_version_download_config *config) {
    ph_version_download *d = ph_memdup(&(ph_version_download){.node = node, .config = *config}, sizeof *d);
    note_job job = {.download = d, .world = config->world};
    ph_manifest_decode(&d->manifest, config->manifest);
    ph_buf_put(&job.manifest, config->manifest.data, config->manifest.len);
    ph_seeder_search_supply(config->seeders, NULL);
    ph_worker_run(config->worker, &(ph_task){.work = note_manifest, .done = on_noted, .release = release}, &job,
                  sizeof job);
    return d;
}

void ph_version_download_close(ph_version_download *d) {
    if (!d)
        return;
    ph_seeder_search_supply(d->config.seeders, NULL);
    ph_download_close(d->download);
    ph_piece_list_free(&d->manifest.pieces);
    free(d);
}

ph_download_progress ph_version_download_describe(const ph_version_download *d) {
    ph_download_progress progress = d->download ? ph_download_describe(d->download) : d->skipped;
    progress.pieces = d->manifest.pieces.count;
    progress.bytes = d->manifest.pieces.bytes;
    progress.held_pieces = PH_MIN(progress.held_pieces - d->skipped.held_pieces, progress.pieces);
    progress.held_bytes = PH_MIN(progress.held_bytes - d->skipped.held_bytes, progress.bytes);
    return progress;
}

bool ph_version_download_bitmap(const ph_version_download *d, ph_buf *out) {
    if (d->download && d->is_own_root)
        ph_download_bitmap(d->download, out);
    return d->download && d->is_own_root;
}
