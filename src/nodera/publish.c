#include "nodera/publish.h"

#include "base/text.h"
#include "nodera/internal.h"
#include "nodera/key_derivation.h"
#include "nodera/owner_gossip.h"
#include "nodera/ownership.h"
#include "nodera/region.h"
#include "nodera/registry_store.h"
#include "nodera/world_keys.h"
#include "nodera/worlds.h"
#include "os/clock.h"
#include "os/fs.h"
#include "os/home.h"
#include "world/blob.h"
#include "world/packs.h"
#include "world/snapshot.h"

#include <sodium.h>

typedef struct {
    ph_nodera_node *node;
    ph_completion completion;
    ph_hash world;
    uv_file file;
    bool has_world_key, is_encrypted;
    ph_keypair world_key;
    ph_key_material key_material;
    ph_cipher_key key;
    uint64_t last_version;
    ph_region_writer writer;
    ph_buf manifest;
    ph_holdings holdings;
} version_job;

static void release_version(void *data) {
    version_job *job = data;
    ph_completion_abandon(&job->completion);
    ph_fs_close(job->file);
    ph_buf_free(&job->manifest);
    ph_holdings_free(&job->holdings);
    sodium_memzero(job, sizeof *job);
}

static void refuse(version_job *job, const ph_error *error) {
    ph_complete(&job->completion, NULL, error);
    release_version(job);
}

static void note_archive(const version_job *job, ph_public_world *world, const ph_manifest *manifest) {
    uint8_t seal[PH_SEAL_BYTES];
    ph_seal_sign(seal, &job->world, ph_buf_bytes(&job->manifest), &job->world_key);
    world->seal.len = 0;
    ph_buf_put(&world->seal, seal, job->has_world_key ? sizeof seal : 0);
    world->locked = manifest->encrypted;
    world->backups_stopped = false;
    world->last_version = PH_MAX(world->last_version, manifest->version);
}

static void on_stored(void *data, const ph_error *error) {
    version_job *job = data;
    ph_public_world *world = error ? NULL : ph_worlds_take_holdings(job->node, &job->world, &job->holdings);
    if (!world) {
        ph_complete(&job->completion, NULL, error ? error : &ph_error_world_deleted);
        return;
    }
    ph_manifest manifest;
    ph_manifest_decode(&manifest, ph_buf_bytes(&job->manifest));
    if (strcmp(manifest.lane, PH_ARCHIVE_LANE) == 0)
        note_archive(job, world, &manifest);
    world->updated_at = ph_unix_ms();
    ph_worlds_save(job->node, world);
    ph_complete(&job->completion,
                json_pack("{so so so sI sI sI}", "world", ph_json_hex(&job->world, PH_HASH_BYTES), "name",
                          ph_json_text(world->name), "root", ph_json_hex(&manifest.root, PH_HASH_BYTES), "version",
                          (json_int_t)manifest.version, "pieces", (json_int_t)manifest.pieces.count, "bytes",
                          (json_int_t)manifest.pieces.bytes),
                NULL);
    ph_piece_list_free(&manifest.pieces);
}

/* The newest version of a lane, from holdings that are read now: a job that came before this one
 * may not have reached the loop when this one was queued. */
static const ph_archive_row *read_newest(version_job *job, ph_store *store, const char *lane, int *status,
                                         ph_error *error) {
    *status = ph_holdings_read(store, &job->world, &job->holdings, error);
    for (size_t i = 0; !*status && i < job->holdings.count; i++)
        if (strcmp(job->holdings.versions[i].row.lane, lane) == 0)
            return &job->holdings.versions[i].row;
    return NULL;
}

static int store_archive(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    version_job *job = data;
    uint64_t stored_version;
    int status = ph_archives_last_version(store, &job->world, &stored_version, error);
    ph_blob blob = {.fd = job->file,
                    .key = job->is_encrypted ? &job->key : NULL,
                    .manifest.key = job->key_material,
                    .manifest.version = PH_MAX(job->last_version, stored_version) + 1};
    if (status || (status = ph_pieces_pin(store, progress, error)))
        return status;
    if (!(status = ph_blob_cut(store, &blob, progress, error))) {
        ph_manifest_encode(&job->manifest, &blob.manifest);
        status = ph_registry_store_note(store, &job->world, ph_buf_bytes(&job->manifest), PH_HELD_WHOLE, error);
    }
    ph_pieces_unpin(store);
    ph_piece_list_free(&blob.manifest.pieces);
    if (!status)
        status = ph_registry_store_keep(store, &job->world, ph_buf_bytes(&job->manifest), progress, error);
    return status ? status : ph_holdings_read(store, &job->world, &job->holdings, error);
}

static void queue_archive(const version_job *job) {
    const ph_events *events = job->completion.events;
    ph_worker_run(job->node->bulk_worker, &(ph_task){store_archive, on_stored, release_version, events, "Publishing"},
                  job, sizeof *job);
}

static void on_key_derived(void *context, const ph_cipher_key *key, const ph_error *error) {
    version_job *job = context;
    if (error) {
        refuse(job, error);
    } else {
        job->key = *key;
        queue_archive(job);
        sodium_memzero(job, sizeof *job);
    }
    free(job);
}

static int check_archive(version_job *job, const ph_public_world *world, ph_error *error) {
    int status = ph_world_key_load(&job->world, false, &job->world_key, error);
    job->has_world_key = !status;
    if (ph_public_world_is_deleted(world))
        return (*error = ph_error_world_deleted).code;
    if (job->is_encrypted)
        return 0;
    if (status == PH_ERR_NOT_FOUND)
        return ph_fail(error, PH_ERR_REFUSED,
                       "this peer does not administer that world, so it cannot publish a version of it");
    if (!status && world && world->locked)
        return ph_fail_because(
            error, PH_ERR_REFUSED, "world_password",
            "this world has a password, so it is not published without one; delete it first to remove that");
    return status;
}

void ph_publish_archive(ph_nodera_node *node, const ph_hash *id, uv_file file, ph_bytes password,
                        ph_completion completion) {
    const ph_public_world *world = ph_registry_find(&node->registry, id);
    version_job job = {.node = node,
                       .completion = completion,
                       .world = *id,
                       .file = file,
                       .is_encrypted = password.len != 0,
                       .key_material = ph_key_material_new(),
                       .last_version = world ? world->last_version : 0};
    ph_error error;
    if (check_archive(&job, world, &error))
        refuse(&job, &error);
    else if (job.is_encrypted)
        ph_key_derivation_start(node, &job.key_material, password, on_key_derived, ph_memdup(&job, sizeof job));
    else
        queue_archive(&job);
}

static int read_snapshot(uv_file file, ph_buf *out, ph_error *error) {
    ph_fs_info info;
    int64_t got = ph_fs_fstat(file, &info);
    if (!got && info.size > PH_REGION_MAX_BYTES)
        return ph_fail(error, PH_ERR_TOO_LARGE, "not a region snapshot: it is over %d MiB", PH_REGION_MAX_BYTES >> 20);
    if (!got)
        got = ph_fs_read(file, ph_buf_reserve(out, info.size + 1), info.size, 0);
    out->len = (size_t)PH_MAX(got, 0);
    return got < 0 ? ph_fs_fail(error, (int)got, "read", "the snapshot") : 0;
}

static int store_region(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    version_job *job = data;
    ph_buf snapshot = {0}, previous = {0};
    char lane[PH_LANE_NAME_BYTES];
    int status = read_snapshot(job->file, &snapshot, error);
    const ph_archive_row *newest =
        !status && ph_region_lane(ph_buf_bytes(&snapshot), lane) ? read_newest(job, store, lane, &status, error) : NULL;
    if (newest)
        status = ph_archives_encoded(store, &job->world, &newest->root, &previous, error);
    if (!status)
        status =
            ph_region_describe(&job->manifest, ph_buf_bytes(&snapshot), ph_buf_bytes(&previous), &job->writer, error);
    ph_buf_free(&snapshot);
    ph_buf_free(&previous);
    if (!status)
        status = ph_registry_store_add(store, &job->world, ph_buf_bytes(&job->manifest), job->file, progress, error);
    return status ? status : ph_holdings_read(store, &job->world, &job->holdings, error);
}

void ph_publish_region(ph_nodera_node *node, const ph_hash *id, uv_file file, ph_completion completion) {
    version_job job = {
        .node = node, .completion = completion, .world = *id, .file = file, .writer = {node->id, ph_unix_ms()}};
    if (ph_public_world_is_deleted(ph_registry_find(&node->registry, id)))
        refuse(&job, &ph_error_world_deleted);
    else
        ph_worker_run(node->bulk_worker,
                      &(ph_task){.work = store_region, .done = on_stored, .release = release_version}, &job,
                      sizeof job);
}

typedef struct {
    ph_nodera_node *node;
    ph_completion completion;
    char *folder, *name;
    ph_buf password;
    ph_keypair user;
    ph_world room_world;
    uv_file archive;
} folder_job;

static void release_folder(void *data) {
    folder_job *job = data;
    ph_completion_abandon(&job->completion);
    ph_fs_close(job->archive);
    ph_buf_free(&job->password);
    free(job->folder);
    free(job->name);
    sodium_memzero(&job->user, sizeof job->user);
}

static int pack_folder(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    folder_job *job = data;
    ph_snapshot snapshot;
    ph_manifest plain = {0};
    ph_snapshot_options options = {
        .folder = job->folder, .author = &job->user, .plain_archive = &plain.pieces, .progress = progress};
    int status = ph_pieces_pin(store, progress, error);
    if (status)
        return status;
    if (!(status = ph_snapshot_take(store, &options, &snapshot, error))) {
        char *home = ph_home_path(PH_HOME_DATA, ".");
        job->room_world = snapshot.world;
        job->archive = ph_fs_open_temporary(home);
        status = job->archive < 0 ? ph_fs_fail(error, job->archive, "write in", home)
                                  : ph_blob_write(store, &plain, job->archive, progress, error);
        free(home);
    }
    ph_pieces_unpin(store);
    ph_piece_list_free(&plain.pieces);
    return status;
}

static int host_folder(folder_job *job, const ph_hash *id, ph_error *error) {
    ph_nodera_node *node = job->node;
    ph_public_world *world = ph_registry_find(&node->registry, id);
    const char *name = job->name ? job->name : world && *world->name ? "" : job->room_world.name;
    int status;
    if ((status = ph_owner_claim(node, id, (int64_t)ph_unix_ms(), error)) ||
        (status = ph_owner_revive(node, id, error)) ||
        (status =
             ph_registry_enter(&node->registry, id, PH_WORLD_HOSTED, ph_text_bytes(name), ph_unix_ms(), &world, error)))
        return status;
    free(world->folder);
    world->folder = ph_strdup(job->folder);
    return 0;
}

static void on_packed(void *data, const ph_error *failure) {
    folder_job *job = data;
    ph_hash id = ph_public_world_id_for(&job->room_world.id, job->node->keypair.public_key);
    ph_error error;
    if (failure || host_folder(job, &id, &error)) {
        ph_complete(&job->completion, NULL, failure ? failure : &error);
        return;
    }
    ph_publish_archive(job->node, &id, job->archive, ph_buf_bytes(&job->password), job->completion);
    job->archive = UV_EBADF;
    job->completion = (ph_completion){0};
}

void ph_publish_folder(ph_nodera_node *node, const char *folder, const char *name, ph_bytes password,
                       ph_completion completion) {
    folder_job job = {.node = node,
                      .completion = completion,
                      .folder = ph_strdup(folder),
                      .name = ph_strdup_or_null(name),
                      .user = *node->config.keypair,
                      .archive = UV_EBADF};
    ph_buf_put(&job.password, password.data, password.len);
    ph_worker_run(node->bulk_worker, &(ph_task){pack_folder, on_packed, release_folder, completion.events, "Saving"},
                  &job, sizeof job);
}

void ph_publish_note_missing_password(ph_nodera_node *node, const ph_hash *id) {
    ph_public_world *world = ph_registry_find(&node->registry, id);
    if (!world || !world->locked)
        return;
    world->backups_stopped = true;
    ph_worlds_save(node, world);
    ph_emit(node->config.events, "notice",
            json_pack("{ss so}", "reason", "backups_stopped", "world", ph_json_hex(id, sizeof *id)),
            PH_BACKUPS_STOPPED_TEXT, world->name);
}
