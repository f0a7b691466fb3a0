#include "world/restore.h"

#include "os/file.h"
#include "world/history.h"
#include "world/marker.h"
#include "world/pages.h"
#include "world/scan.h"
#include "world/unpack.h"
#include "world/verify.h"
#include "world/wording.h"

#include <stdio.h>
#include <unistd.h>

typedef struct {
    ph_store *store;
    const ph_restore_options *options;
    ph_restored *restored;
    char *target;
} restoring;

static int damaged(const restoring *self, const ph_piece_list *bad, ph_error *error) {
    ph_store_condemn(self->store, bad, NULL);
    return ph_fail(error, PH_ERR_DAMAGED,
                   "Version %s of %s is damaged in the store, so nothing was written. Join a friend who has the world "
                   "and it is repaired, or take another version from `porthole world log` with --version.",
                   PH_HEAD_LABEL(&self->restored->head), self->restored->world.name);
}

static int write_files(const restoring *self, ph_unpacker *unpacker, ph_error *error) {
    ph_piece_list pieces = {0}, bad = {0};
    ph_buf content = {0};
    int status = ph_pages_read(self->store, &self->restored->head, &pieces, error);
    bool unreadable = status == PH_ERR_DAMAGED || status == PH_ERR_NOT_FOUND;
    ph_progress_expect(self->options->progress, pieces.bytes);
    for (size_t i = 0; !status && i < pieces.count; i++) {
        status = ph_piece_read(self->store, &pieces.at[i].hash, &content, error);
        if ((unreadable = status == PH_ERR_DAMAGED || status == PH_ERR_NOT_FOUND))
            ph_piece_list_add(&bad, &pieces.at[i]);
        if (!status && !(status = ph_unpacker_feed(unpacker, ph_buf_bytes(&content), error)))
            status = ph_progress_advance(self->options->progress, content.len, error);
    }
    if (unreadable)
        status = damaged(self, &bad, error);
    ph_piece_list_free(&pieces);
    ph_piece_list_free(&bad);
    ph_buf_free(&content);
    return status;
}

/* Succeeds if nothing in the folder would be lost by replacing it. */
static int secure_target(const restoring *self, ph_error *error) {
    bool empty;
    ph_marker marker;
    int status = ph_unpack_inspect(self->target, &empty, error);
    if (status || empty)
        return status;
    status = self->options->replace_as ? ph_marker_read(self->target, &marker, error) : PH_ERR_NOT_FOUND;
    if (status == PH_ERR_NOT_FOUND || (!status && !ph_hash_equal(&marker.world.id, &self->restored->world.id)))
        return ph_fail(error, PH_ERR_NOT_EMPTY,
                       "%s is not empty%s, so nothing was written. Give a new or empty folder.", self->options->folder,
                       self->options->replace_as ? " and is not this world" : "");
    ph_snapshot found;
    ph_snapshot_options options = {
        .folder = self->target, .author = self->options->replace_as, .progress = self->options->progress};
    if (!status && !(status = ph_snapshot_take_locked(self->store, &options, &found, error)) &&
        (found.created || !self->restored->before.created))
        self->restored->before = found;
    return status;
}

/* Links to folders and the like are in no version, so a folder that had any is kept. */
static int keep_old_folder(const restoring *self, const char *old, ph_error *error) {
    char *kept = ph_format("%s.before-XXXXXX", self->target);
    int status = !mkdtemp(kept) || rename(old, kept) ? ph_file_fail(error, "write", kept) : 0;
    snprintf(self->restored->kept_as, sizeof self->restored->kept_as, "%s", strrchr(kept, '/') + 1);
    free(kept);
    return status;
}

static bool has_file(const char *folder, const char *name) {
    char *path = ph_format("%s/%s", folder, name);
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

static bool folder_is_newer(const restoring *self) {
    const ph_restored *restored = self->restored;
    return !self->options->chosen && ph_head_compare(&restored->before.head, &restored->head) > 0;
}

static int write_marker(const restoring *self, const char *folder, ph_error *error) {
    ph_marker marker = {.world = self->restored->world, .has_base = true, .base = self->restored->head};
    int status = self->options->chosen
                     ? ph_history_newest(self->store, &marker.world.id, PH_HELD_DAMAGED, &marker.base, error)
                     : 0;
    if (!ph_hash_equal(&marker.base.id, &self->options->version))
        marker.restored = self->options->version;
    return status ? status : ph_marker_write(folder, &marker, error);
}

static int replace_target(const restoring *self, ph_error *error) {
    ph_restored *restored = self->restored;
    int status = secure_target(self, error);
    if (status || folder_is_newer(self))
        return status;
    if (ph_hash_equal(&restored->before.head.list, &restored->head.list))
        return write_marker(self, self->target, error);
    ph_unpacker *unpacker;
    /* Writing can take minutes, so the target is looked at again just before it goes. */
    if (!(status = ph_unpacker_new(&unpacker, self->target, error)) && !(status = write_files(self, unpacker, error)) &&
        !(status = secure_target(self, error)) && !folder_is_newer(self) &&
        !(status = write_marker(self, ph_unpacker_folder(unpacker), error)) &&
        !(status = ph_unpacker_finish(unpacker, error)) && !(status = secure_target(self, error)) &&
        !folder_is_newer(self))
        restored->written = !(status = ph_unpacker_install(unpacker, error));
    restored->was_current = ph_unpack_is_current(self->target);
    if (restored->written && restored->before.skipped)
        status = keep_old_folder(self, ph_unpacker_folder(unpacker), error);
    ph_unpacker_free(unpacker);
    /* Only the client takes a picture of the world. */
    restored->single_player = has_file(self->target, "level.dat") && has_file(self->target, "icon.png");
    return status;
}

static int restore_pinned(const restoring *self, ph_error *error) {
    ph_version version;
    int status = ph_history_get(self->store, &self->options->version, &version, error);
    if (status || (status = ph_store_world(self->store, &version.head.world, &self->restored->world, error)))
        return status;
    self->restored->head = version.head;
    if (version.held < PH_HELD_DAMAGED)
        return ph_fail(error, PH_ERR_NO_SUCH_VERSION, "Version %s of %s is %s. `porthole world log` shows which are.",
                       PH_HEAD_LABEL(&version.head), self->restored->world.name,
                       version.held == PH_HELD_PARTLY ? "not yet whole here" : "not kept here");
    return replace_target(self, error);
}

int ph_restore(ph_store *store, const ph_restore_options *options, ph_restored *restored, ph_error *error) {
    restoring self = {store, options, restored, NULL};
    *restored = (ph_restored){0};
    int status = ph_unpack_target(options->folder, &self.target, error);
    if (!status && !(status = ph_save_folder_lock(store, self.target, options->progress, error))) {
        if (!(status = ph_pieces_pin(store, options->progress, error))) {
            status = restore_pinned(&self, error);
            ph_pieces_unpin(store);
        }
        ph_save_folder_unlock(store, self.target);
    }
    free(self.target);
    return status;
}
