#include "world/restore.h"

#include "os/fs.h"
#include "os/fs_path.h"
#include "world/assemble.h"
#include "world/capture.h"
#include "world/history.h"
#include "world/install.h"
#include "world/pages.h"
#include "world/save_use.h"
#include "world/unpack.h"
#include "world/verify.h"
#include "world/wording.h"

typedef struct {
    ph_store *store;
    const ph_restore_options *options;
    ph_restored *restored;
    ph_save save;
    ph_excludes excludes; /* of the save as it is */
} restoring;

static int damaged(const restoring *self, const ph_piece_list *bad, ph_error *error) {
    ph_store_condemn(self->store, bad, NULL);
    return ph_fail_because(error, PH_ERR_DAMAGED, "damaged_version",
                           "Version %s of %s is damaged in the store, so nothing was written. Join a friend who has "
                           "the world and it is repaired.",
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

static int locate(ph_save *save, const ph_world *world, const char *given, ph_error *error) {
    char *real_folder, *real_path = NULL;
    int status = ph_save_real_path(given, &real_folder, error);
    if (!status) {
        char *path = ph_save_path(world, real_folder);
        status = ph_save_real_path(path, &real_path, error);
        free(path);
    }
    size_t name_len = strcspn(world->files, "/");
    if (!status && name_len &&
        !ph_bytes_equal(ph_text_bytes(ph_path_name(real_path)), (ph_bytes){(const uint8_t *)world->files, name_len}))
        status = ph_fail(error, PH_ERR_REFUSED, "This save is one file, and %s cannot hold a file of its name, %s.",
                         given, world->name);
    if (!status)
        ph_save_init(save, real_path, world->files);
    free(real_folder);
    free(real_path);
    return status;
}

/* *is_world: it is not empty, and holds this world. Anything else that is not empty is refused. */
static int examine(restoring *self, bool may_replace, bool *is_world, ph_error *error) {
    ph_marker marker;
    ph_error unreadable;
    int found = ph_claim_peek(self->store, self->save.path, &marker, &unreadable);
    bool is_ours = !found && ph_hash_equal(&marker.world.id, &self->restored->world.id);
    self->excludes = is_ours ? marker.excludes : (ph_excludes){0};
    int status = self->options->excludes ? ph_excludes_set(&self->excludes, self->options->excludes, error) : 0;
    ph_scan_rules rules = {&self->save, &self->excludes, self->store, .top_only = !is_ours};
    bool empty = true;
    if (!status)
        status = ph_save_inspect(&rules, &empty, error);
    *is_world = !empty && is_ours && may_replace;
    if (empty || *is_world || (status && status != PH_ERR_REFUSED))
        return status;
    if (may_replace && found && found != PH_ERR_NOT_FOUND)
        return ph_fail_because(error, found, unreadable.cause, "%s", unreadable.message);
    return ph_fail(error, PH_ERR_NOT_EMPTY, "%s %s%s, so nothing was written. Give a new or empty folder.",
                   *self->save.files ? self->save.path : self->options->folder,
                   *self->save.files ? "exists" : "is not empty", may_replace ? " and is not this world" : "");
}

/* Succeeds if nothing in the folder would be lost by replacing it. */
static int secure_target(restoring *self, ph_error *error) {
    bool is_world;
    int status = examine(self, self->options->replace_as, &is_world, error);
    if (status || !is_world)
        return status;
    ph_snapshot found;
    ph_snapshot_options options = {.folder = self->save.path,
                                   .author = self->options->replace_as,
                                   .world = &self->restored->world.id,
                                   .excludes = self->options->excludes,
                                   .progress = self->options->progress};
    if (!(status = ph_snapshot_take_locked(self->store, &options, &found, error)) &&
        (found.created || !self->restored->before.created))
        self->restored->before = found;
    return status;
}

static bool folder_is_newer(const restoring *self) {
    const ph_restored *restored = self->restored;
    return !self->options->chosen && ph_head_compare(&restored->before.head, &restored->head) > 0;
}

/* Completes a marker that has its `excludes` and `adapted`. */
static int write_marker(const restoring *self, const char *path, ph_marker *marker, ph_error *error) {
    marker->world = self->restored->world;
    marker->has_base = true;
    marker->base = self->restored->head;
    marker->restored = (ph_hash){0};
    int status = self->options->chosen
                     ? ph_history_newest(self->store, &marker->world.id, PH_HELD_DAMAGED, &marker->base, error)
                     : 0;
    if (!ph_hash_equal(&marker->base.id, &self->options->version)) {
        marker->restored = self->options->version;
        marker->adapted = (ph_hash){0};
    }
    return status ? status : ph_marker_write(path, marker, error);
}

/* What a snapshot will find in the new files, where that may not be the version's own content. */
static int adapt(const restoring *self, const ph_unpacker *unpacker, ph_marker *marker, ph_error *error) {
    const ph_restore_options *options = self->options;
    const ph_excludes *came_with = ph_unpacker_findings(unpacker)->excludes;
    const char *staged = ph_unpacker_folder(unpacker);
    bool edited = false;
    marker->excludes = options->excludes || !came_with->len ? self->excludes : *came_with;
    int status = options->adapt ? options->adapt(options->context, staged, &self->restored->head, &edited, error) : 0;
    if (status || (!edited && ph_bytes_equal(ph_excludes_bytes(came_with), ph_excludes_bytes(&marker->excludes))))
        return status;
    ph_save save;
    ph_tree tree = {0};
    uint64_t paused_ms;
    ph_save_init(&save, staged, "");
    status = ph_capture(self->store, &tree, NULL, &(ph_scan_rules){.save = &save, .excludes = &marker->excludes},
                        &(ph_snapshot_options){.progress = options->progress}, &paused_ms, error);
    ph_hash content = ph_tree_content(&tree);
    if (!ph_hash_equal(&content, &self->restored->head.content))
        marker->adapted = content;
    ph_tree_free(&tree);
    ph_save_free(&save);
    return status;
}

/* Writing and syncing can each take minutes, so the target is looked at again after them. */
static int write_and_replace(restoring *self, ph_unpacker *unpacker, ph_marker *marker, ph_error *error) {
    ph_restored *restored = self->restored;
    int status;
    if ((status = write_files(self, unpacker, error)) || (status = ph_unpacker_finish(unpacker, error)) ||
        (status = adapt(self, unpacker, marker, error)) || (status = ph_unpacker_sync(unpacker, error)) ||
        (status = secure_target(self, error)) || folder_is_newer(self) ||
        (status = write_marker(self, ph_unpacker_folder(unpacker), marker, error)) ||
        (status =
             ph_unpacker_replace(unpacker, &(ph_scan_rules){&self->save, &self->excludes, self->store, false}, error)))
        return status;
    const ph_unpacked *findings = ph_unpacker_findings(unpacker);
    restored->written = true;
    restored->was_current = ph_unpacker_replaced_current(unpacker);
    restored->substitutes = findings->substitutes;
    memcpy(restored->first_substituted, findings->first_substituted, sizeof restored->first_substituted);
    return 0;
}

static int replace_target(restoring *self, ph_error *error) {
    ph_restored *restored = self->restored;
    ph_marker marker = {0};
    int status = ph_install_recover(&self->save, error);
    if (status || (status = secure_target(self, error)) || folder_is_newer(self))
        return status;
    if (ph_hash_equal(&restored->before.head.list, &restored->head.list)) {
        if (!(status = ph_marker_read(self->save.path, &marker, error)))
            status = write_marker(self, self->save.path, &marker, error);
    } else {
        ph_unpacker *unpacker;
        if (!(status = ph_unpacker_new_for(&unpacker, &self->save, error)))
            status = write_and_replace(self, unpacker, &marker, error);
        ph_unpacker_free(unpacker);
        if (!restored->written)
            return status;
    }
    /* If this fails, the next claim learns it from the marker. */
    if (!status)
        ph_claim_remember(self->store, self->save.path, &marker, NULL);
    return status;
}

static int restore_pinned(restoring *self, ph_error *error) {
    ph_version version;
    int status = ph_history_get(self->store, &self->options->version, &version, error);
    if (!status && version.held < PH_HELD_DAMAGED)
        return ph_fail_because(error, PH_ERR_NO_SUCH_VERSION, "which_version", "Version %s of %s is %s.",
                               PH_HEAD_LABEL(&version.head), self->restored->world.name,
                               version.held == PH_HELD_PARTLY ? "not yet whole here" : "not kept here");
    return status ? status : replace_target(self, error);
}

int ph_restore(ph_store *store, const ph_restore_options *options, ph_restored *restored, ph_error *error) {
    restoring self = {.store = store, .options = options, .restored = restored};
    ph_version version;
    *restored = (ph_restored){0};
    int status;
    if ((status = ph_history_get(store, &options->version, &version, error)) ||
        (status = ph_store_world(store, &version.head.world, &restored->world, error)) ||
        (status = locate(&self.save, &restored->world, options->folder, error)))
        return status;
    restored->head = version.head;
    if (!(status = ph_save_folder_lock(store, self.save.path, options->progress, error))) {
        if (!(status = ph_pieces_pin(store, options->progress, error))) {
            status = restore_pinned(&self, error);
            ph_pieces_unpin(store);
        }
        ph_save_folder_unlock(store, self.save.path);
    }
    ph_save_free(&self.save);
    return status;
}

/* The folder itself, or the nearest one above that exists. */
static int check_writable(const ph_save *save, ph_error *error) {
    char *folder = ph_strdup(save->folder);
    while (!ph_fs_exists(folder) && *ph_path_name(folder)) {
        char *above = ph_path_parent(folder);
        free(folder);
        folder = above;
    }
    uv_file probe = ph_fs_open_temporary(folder);
    int status = probe < 0 ? ph_fs_fail(error, probe, "write in", folder) : 0;
    ph_fs_close(probe);
    free(folder);
    return status;
}

int ph_restore_check(ph_store *store, const ph_world *world, const char *folder, const char *const *excludes,
                     ph_error *error) {
    ph_restore_options options = {.folder = folder, .excludes = excludes};
    ph_restored restored = {.world = *world};
    restoring self = {.store = store, .options = &options, .restored = &restored};
    bool is_world;
    int status = locate(&self.save, world, folder, error);
    if (status)
        return status;
    if (ph_save_holds_store(store, self.save.path))
        status = ph_fail(error, PH_ERR_NOT_EMPTY, "%s holds Porthole's own files. Give a new or empty folder.", folder);
    else if (!(status = examine(&self, true, &is_world, error)) || status == PH_ERR_REFUSED)
        status = check_writable(&self.save, error);
    ph_save_free(&self.save);
    return status;
}
