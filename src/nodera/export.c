#include "nodera/export.h"

#include "nodera/author.h"
#include "nodera/internal.h"
#include "nodera/key_derivation.h"
#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "world/blob.h"
#include "world/save.h"
#include "world/unpack.h"

#include <sodium.h>

typedef struct {
    ph_nodera_node *node;
    ph_completion completion;
    ph_archive_row row;
    char *path;
    bool is_sealed;
    ph_buf password;
    ph_cipher_key key;
    ph_manifest manifest; /* with no pieces until it has been read */
    ph_author author;
} export_job;

static void release(void *data) {
    export_job *job = data;
    ph_completion_abandon(&job->completion);
    ph_piece_list_free(&job->manifest.pieces);
    ph_buf_free(&job->password);
    sodium_memzero(&job->key, sizeof job->key);
    free(job->path);
}

static int read_manifest(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    export_job *job = data;
    return job->manifest.pieces.count ? 0
                                      : ph_archives_get(store, &job->row.world, &job->row.root, &job->manifest, error);
}

/* The store keeps the durable copy, so this one is not synced. */
static int write_draft(export_job *job, ph_store *store, ph_progress *progress, ph_error *error) {
    char *start = ph_format("%s" PH_FILE_DRAFT, job->path), *draft;
    uv_file file = ph_fs_open_unique(start, &draft);
    int status = file < 0 ? 0 : ph_blob_write(store, &job->manifest, file, progress, error);
    int cause = file < 0 ? file : ph_fs_close(file);
    if (!status && (cause || (cause = ph_fs_rename(draft, job->path))))
        status = ph_fs_fail(error, cause, "write", job->path);
    if (status && file >= 0)
        ph_fs_remove(draft);
    free(start);
    free(draft);
    return status;
}

static int write_file(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    export_job *job = data;
    char *above = ph_path_parent(job->path);
    int status = read_manifest(job, store, progress, error);
    if (!status && !(status = ph_folder_make(above, error)))
        status = write_draft(job, store, progress, error);
    free(above);
    return status;
}

static int feed(void *unpacker, ph_bytes part, ph_error *error) {
    return ph_unpacker_feed(unpacker, part, error);
}

static int require_empty(const char *target, ph_error *error) {
    bool empty;
    int status = ph_unpack_inspect(target, &empty, error);
    return status || empty ? status
                           : ph_fail(error, PH_ERR_NOT_EMPTY, "%s is not empty. Give a new or empty folder.", target);
}

/* Writing can take minutes, so the target is looked at again just before it goes. */
static int unpack_into(const char *target, export_job *job, ph_store *store, ph_progress *progress, ph_error *error) {
    const ph_cipher_key *key = job->manifest.encrypted ? &job->key : NULL;
    ph_unpacker *unpacker = NULL;
    int status;
    if (!(status = require_empty(target, error)) && !(status = ph_unpacker_new(&unpacker, target, error)) &&
        !(status = ph_blob_read(store, &job->manifest, key, feed, unpacker, progress, error)) &&
        !(status = ph_unpacker_finish(unpacker, error)) && !(status = require_empty(target, error)))
        status = ph_unpacker_install(unpacker, error);
    ph_unpacker_free(unpacker);
    if (!status && key && !job->is_sealed) /* only now can it be read */
        job->author = ph_author_of_folder(target, &job->row.world);
    return status;
}

static int write_folder(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    export_job *job = data;
    char *target = NULL;
    int status = read_manifest(job, store, progress, error);
    if (!status && !(status = ph_save_real_path(job->path, &target, error)) &&
        !(status = ph_save_folder_lock(store, target, progress, error))) {
        status = unpack_into(target, job, store, progress, error);
        ph_save_folder_unlock(store, target);
    }
    free(target);
    return status;
}

static void on_written(void *data, const ph_error *error) {
    export_job *job = data;
    ph_author_adopt(job->node, &job->row.world, &job->author);
    ph_complete(&job->completion,
                json_pack("{sI sI so sb}", "bytes", (json_int_t)job->row.bytes, "version", (json_int_t)job->row.version,
                          "hash", ph_json_hex(&job->manifest.blob_hash, PH_HASH_BYTES), "sealed", job->is_sealed),
                error);
}

static void queue(const export_job *job, bool as_folder) {
    ph_worker_run(
        job->node->bulk_worker,
        &(ph_task){as_folder ? write_folder : write_file, on_written, release, job->completion.events, "Writing"}, job,
        sizeof *job);
}

static void on_key_derived(void *context, const ph_cipher_key *key, const ph_error *error) {
    export_job *job = context;
    if (error) {
        ph_complete(&job->completion, NULL, error);
        release(job);
    } else {
        job->key = *key;
        queue(job, true);
        sodium_memzero(&job->key, sizeof job->key);
    }
    free(job);
}

static void on_manifest_read(void *data, const ph_error *error) {
    export_job *job = data;
    if (error) {
        ph_complete(&job->completion, NULL, error);
        return;
    }
    export_job *moved = ph_memdup(job, sizeof *job);
    *job = (export_job){0};
    ph_key_derivation_start(moved->node, &moved->manifest.key, ph_buf_bytes(&moved->password), on_key_derived, moved);
}

static bool prepare(export_job *job, ph_nodera_node *node, const ph_hash *id, const char *path,
                    ph_completion completion) {
    const ph_public_world *world = ph_registry_find(&node->registry, id);
    const ph_held_version *newest = ph_public_world_newest(world, PH_ARCHIVE_LANE, true);
    if (!world || !newest) {
        ph_complete(&completion, NULL,
                    &(ph_error){.code = PH_ERR_NO_SUCH_VERSION, .message = "No version of that is whole here."});
        return false;
    }
    *job = (export_job){.node = node,
                        .completion = completion,
                        .row = newest->row,
                        .path = ph_strdup(path),
                        .is_sealed = world->seal.len != 0};
    return true;
}

void ph_export_file(ph_nodera_node *node, const ph_hash *world, const char *path, ph_completion completion) {
    export_job job;
    if (prepare(&job, node, world, path, completion))
        queue(&job, false);
}

void ph_export_folder(ph_nodera_node *node, const ph_hash *world, const char *folder, ph_bytes password,
                      ph_completion completion) {
    export_job job;
    if (!prepare(&job, node, world, folder, completion))
        return;
    if (!job.row.encrypted) {
        queue(&job, true);
    } else if (password.len) {
        ph_buf_put(&job.password, password.data, password.len);
        ph_worker_run(node->quick_worker,
                      &(ph_task){.work = read_manifest, .done = on_manifest_read, .release = release}, &job,
                      sizeof job);
    } else {
        ph_complete(&job.completion, NULL,
                    &(ph_error){.code = PH_ERR_WRONG_PASSWORD,
                                .message = "This world has a password. Ask its owner.",
                                .cause = "world_password"});
        release(&job);
    }
}
