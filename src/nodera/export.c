#include "nodera/export.h"

#include "os/file.h"
#include "world/blob.h"
#include "world/scan.h"
#include "world/unpack.h"

#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    ph_outcome outcome;
    ph_archive_row archive;
    char *path;
    bool unpack, sealed;
    ph_buf password;
    ph_manifest manifest;
} writing;

/* The store keeps the durable copy, so this one is not synced. */
static int write_file(writing *w, ph_store *store, ph_progress *progress, ph_error *error) {
    char *above = ph_strdup(w->path), *temporary = ph_format("%s.XXXXXX", w->path);
    int status = ph_folder_make(dirname(above), error), fd = status ? -1 : mkstemp(temporary);
    if (fd < 0 && !status)
        status = ph_file_fail(error, "write", w->path);
    if (!status)
        status = ph_blob_write(store, &w->manifest, fd, progress, error);
    if (fd >= 0 && (close(fd) || status || rename(temporary, w->path))) {
        status = status ? status : ph_file_fail(error, "write", w->path);
        unlink(temporary);
    }
    free(above);
    free(temporary);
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
static int unpack_into(const char *target, writing *w, ph_store *store, ph_progress *progress, ph_error *error) {
    ph_unpacker *unpacker = NULL;
    int status;
    if (!(status = require_empty(target, error)) && !(status = ph_unpacker_new(&unpacker, target, error)) &&
        !(status = ph_blob_read(store, &w->manifest, ph_buf_bytes(&w->password), feed, unpacker, progress, error)) &&
        !(status = ph_unpacker_finish(unpacker, error)) && !(status = require_empty(target, error)))
        status = ph_unpacker_install(unpacker, error);
    ph_unpacker_free(unpacker);
    return status;
}

static int write_folder(writing *w, ph_store *store, ph_progress *progress, ph_error *error) {
    if (w->manifest.encrypted && !w->password.len)
        return ph_fail(error, PH_ERR_WRONG_PASSWORD, "This world has a password. Ask its owner, and give it too.");
    char *target;
    int status = ph_unpack_target(w->path, &target, error);
    if (!status && !(status = ph_save_folder_lock(store, target, progress, error))) {
        status = unpack_into(target, w, store, progress, error);
        ph_save_folder_unlock(store, target);
    }
    free(target);
    return status;
}

static int write_out(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    writing *w = data;
    int status = ph_archives_get(store, &w->archive.world, &w->archive.root, &w->manifest, error);
    return status ? status : (w->unpack ? write_folder : write_file)(w, store, progress, error);
}

static void on_written(void *data, const ph_error *error) {
    writing *w = data;
    ph_outcome_tell(&w->outcome,
                    json_pack("{sI sI so sb}", "bytes", (json_int_t)w->archive.bytes, "version",
                              (json_int_t)w->archive.version, "hash",
                              ph_json_hex(&w->manifest.blob_hash, PH_HASH_BYTES), "sealed", w->sealed),
                    error);
}

static void release(void *data) {
    writing *w = data;
    ph_outcome_tell(&w->outcome, NULL, NULL);
    ph_piece_list_free(&w->manifest.pieces);
    ph_buf_free(&w->password);
    free(w->path);
}

void ph_export_start(ph_nodera_node *s, const ph_export *export, ph_outcome outcome) {
    const ph_public_world *v = ph_public_world_find(s, &export->world);
    const ph_archive_row *newest = ph_public_world_newest(v, export->lane, true);
    if (!newest) {
        ph_outcome_tell(&outcome, NULL, &(ph_error){PH_ERR_NO_SUCH_VERSION, "No version of that is whole here."});
        return;
    }
    writing w = {.outcome = outcome,
                 .archive = *newest,
                 .path = ph_strdup(export->path),
                 .unpack = export->unpack,
                 .sealed = v->seal.len != 0};
    ph_buf_put(&w.password, export->password.data, export->password.len);
    ph_worker_run(s->bulk_worker,
                  &(ph_task){write_out, on_written, release, outcome.events, outcome.events ? "Writing" : NULL}, &w,
                  sizeof w);
}
