#include "nodera/region_fetch.h"

#include "base/text.h"
#include "nodera/internal.h"
#include "nodera/region.h"
#include "nodera/registry_store.h"
#include "nodera/version_download.h"
#include "nodera/worlds.h"
#include "os/file.h"
#include "world/blob.h"

#include <stdio.h>

/* A player stands in that region meanwhile, so with a copy here the peers get little time to offer a newer one. */
enum { WITH_COPY_MS = 2000 };

typedef struct {
    ph_buf manifest; /* empty for none */
    uint64_t version;
} candidate;

typedef struct {
    ph_hash world, root;
    char lane[PH_LANE_NAME_BYTES];
} wanted;

typedef struct ph_region_fetch {
    ph_nodera_node *node;
    wanted wanted;
    char *path;
    uint64_t began_ms, timeout_ms;
    ph_completion completion;
    ph_worker *worker;
    ph_seeder_search *search;
    ph_version_download *download;
    candidate held, offered;
    LIST_ENTRY(ph_region_fetch) entry;
} fetch;

static void end(fetch *f, json_t *result, const ph_error *error) {
    LIST_REMOVE(f, entry);
    ph_worker_close(f->worker);
    ph_version_download_close(f->download);
    ph_seeder_search_close(f->search);
    ph_complete(&f->completion, result, error);
    ph_buf_free(&f->held.manifest);
    ph_buf_free(&f->offered.manifest);
    free(f->path);
    free(f);
}

static void consider(candidate *best, const wanted *w, const ph_manifest *manifest, ph_bytes encoded) {
    ph_hash index_root = {0};
    if (manifest->encrypted || manifest->pieces.bytes > PH_REGION_MAX_BYTES ||
        (best->manifest.len && manifest->version <= best->version) ||
        (manifest->chunk_index.len && !ph_region_index_root(manifest, &index_root)) ||
        (ph_hash_is_set(&w->root) && !ph_hash_equal(&w->root, &index_root) &&
         !ph_hash_equal(&w->root, &manifest->root)))
        return;
    best->version = manifest->version;
    best->manifest.len = 0;
    ph_buf_put(&best->manifest, encoded.data, encoded.len);
}

/* What a job needs. It has copies, since it may outlast the fetch. */
typedef struct {
    fetch *fetch;
    wanted wanted;
    char *path;
    candidate chosen;
    bool is_new;
    ph_buf snapshot;
    ph_hash hash; /* of that */
    ph_holdings holdings;
} job;

static void release(void *data) {
    job *j = data;
    free(j->path);
    ph_buf_free(&j->chosen.manifest);
    ph_buf_free(&j->snapshot);
    ph_holdings_free(&j->holdings);
}

static int append(void *buffer, ph_bytes part, ph_error *error PH_UNUSED) {
    ph_buf_put(buffer, part.data, part.len);
    return 0;
}

/* Manifests are not signed, so one may claim an index root that its pieces do not have. */
static int check_and_write(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    job *j = data;
    ph_bytes encoded = ph_buf_bytes(&j->chosen.manifest);
    ph_manifest manifest;
    ph_manifest_decode(&manifest, encoded);
    j->hash = manifest.state_root;
    int status = ph_blob_read(store, &manifest, NULL, append, &j->snapshot, progress, error);
    if (!status && !ph_region_matches(&manifest, ph_buf_bytes(&j->snapshot))) {
        ph_archives_drop(store, &j->wanted.world, &manifest.root, NULL);
        status = ph_fail(error, PH_ERR_DAMAGED, "region %s is not what its manifest says", j->wanted.lane);
    }
    if (!status && j->is_new)
        status = ph_registry_store_keep(store, &j->wanted.world, encoded, progress, error);
    ph_piece_list_free(&manifest.pieces);
    ph_holdings_read(store, &j->wanted.world, &j->holdings, NULL);
    return status ? status : ph_file_replace(j->path, ph_buf_bytes(&j->snapshot), error);
}

static void on_written(void *data, const ph_error *error) {
    job *j = data;
    if (j->holdings.versions && (j->is_new || error))
        ph_worlds_take_holdings(j->fetch->node, &j->wanted.world, &j->holdings);
    end(j->fetch,
        json_pack("{sI so}", "bytes", (json_int_t)j->snapshot.len, "hash", ph_json_hex(&j->hash, PH_HASH_BYTES)),
        error);
}

static void write_out(fetch *f, candidate *chosen) {
    job j = {
        .fetch = f, .wanted = f->wanted, .path = ph_strdup(f->path), .chosen = *chosen, .is_new = chosen != &f->held};
    *chosen = (candidate){0};
    ph_version_download_close(f->download);
    ph_seeder_search_close(f->search);
    f->download = NULL;
    f->search = NULL;
    ph_worker_run(f->worker, &(ph_task){.work = check_and_write, .done = on_written, .release = release}, &j, sizeof j);
}

static void on_downloaded(void *context, uint64_t fetched_bytes PH_UNUSED, const ph_error *error) {
    fetch *f = context;
    if (error && !f->held.manifest.len)
        end(f, NULL, error);
    else
        write_out(f, error ? &f->held : &f->offered);
}

static void on_offered(void *context, const ph_offer *offer) {
    fetch *f = context;
    consider(&f->offered, &f->wanted, offer->manifest, offer->encoded);
}

static void on_tick(void *context) {
    fetch *f = context;
    if (f->download)
        return;
    bool has_copy = f->held.manifest.len,
         has_better = f->offered.manifest.len && (!has_copy || f->offered.version > f->held.version);
    if (has_better && (ph_hash_is_set(&f->wanted.root) || ph_seeder_search_has_heard_enough(f->search))) {
        f->download = ph_version_download_start(
            f->node, &(ph_version_download_config){.world = f->wanted.world,
                                                   .manifest = ph_buf_bytes(&f->offered.manifest),
                                                   .seeders = f->search,
                                                   .worker = f->worker,
                                                   .stall_ms = f->timeout_ms,
                                                   .done = on_downloaded,
                                                   .context = f});
        return;
    }
    uint64_t age_ms = uv_now(f->node->loop) - f->began_ms;
    if (has_better || (ph_seeder_search_is_waiting(f->search) && age_ms < (has_copy ? WITH_COPY_MS : f->timeout_ms)))
        return;
    if (has_copy) {
        write_out(f, &f->held);
        return;
    }
    char world[13];
    ph_error error;
    ph_error_set(&error, PH_ERR_NOT_FOUND, "no manifest known for region %s of world %s", f->wanted.lane,
                 ph_hex(world, &f->wanted.world, sizeof world / 2));
    end(f, NULL, &error);
}

static int find_held(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    job *j = data;
    ph_archive_row *rows;
    size_t count;
    int status = ph_archives_list(store, &j->wanted.world, &rows, &count, error);
    for (size_t i = 0; !status && i < count; i++) {
        ph_buf encoded = {0};
        ph_manifest manifest = {0};
        if (rows[i].held == PH_HELD_WHOLE && strcmp(rows[i].lane, j->wanted.lane) == 0 &&
            !ph_archives_encoded(store, &rows[i].world, &rows[i].root, &encoded, NULL) &&
            ph_manifest_decode(&manifest, ph_buf_bytes(&encoded)))
            consider(&j->chosen, &j->wanted, &manifest, ph_buf_bytes(&encoded));
        ph_piece_list_free(&manifest.pieces);
        ph_buf_free(&encoded);
    }
    free(rows);
    return status;
}

static void on_looked(void *data, const ph_error *error) {
    static const ph_seeder_search_callbacks callbacks = {on_offered, on_tick};
    job *j = data;
    fetch *f = j->fetch;
    f->held = j->chosen;
    j->chosen = (candidate){0};
    if (error || ph_public_world_is_deleted(ph_registry_get(&f->node->registry, &f->wanted.world)))
        end(f, NULL, error ? error : &ph_error_world_deleted);
    else if (f->held.manifest.len && ph_hash_is_set(&f->wanted.root))
        write_out(f, &f->held);
    else
        f->search = ph_seeder_search_new(f->node, &f->wanted.world, f->wanted.lane, &callbacks, f);
}

void ph_region_fetch_start(ph_nodera_node *node, const ph_region_request *request, ph_completion completion) {
    fetch *f = ph_alloc(sizeof *f);
    *f = (fetch){.node = node,
                 .wanted = {.world = request->world, .root = request->root},
                 .path = ph_strdup(request->path),
                 .began_ms = uv_now(node->loop),
                 .timeout_ms = request->timeout_ms,
                 .completion = completion,
                 .worker = ph_worker_new(node->loop, NULL)};
    snprintf(f->wanted.lane, sizeof f->wanted.lane, "%s", request->lane);
    LIST_INSERT_HEAD(&node->region_fetches, f, entry);
    ph_worker_run(f->worker, &(ph_task){.work = find_held, .done = on_looked, .release = release},
                  &(job){.fetch = f, .wanted = f->wanted}, sizeof(job));
}

void ph_region_fetches_close(ph_nodera_node *node) {
    for (fetch *f = LIST_FIRST(&node->region_fetches), *next; f; f = next) {
        next = LIST_NEXT(f, entry);
        ph_completion_abandon(&f->completion);
        end(f, NULL, NULL);
    }
}
