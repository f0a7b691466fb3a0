#include "world/snapshot.h"

#include "base/text.h"
#include "os/clock.h"
#include "world/assemble.h"
#include "world/audit.h"
#include "world/capture.h"
#include "world/db.h"
#include "world/extras.h"
#include "world/history.h"
#include "world/install.h"
#include "world/prune.h"
#include "world/tree_cache.h"

typedef struct {
    ph_store *store;
    const ph_snapshot_options *options;
    ph_snapshot *snapshot;
    ph_pack_writer *writer;
    ph_marker marker;
    ph_save save;
    ph_tree tree;
    bool marker_changed;
} taking;

static uint64_t latest_change_ms(const ph_tree *tree) {
    uint64_t latest_ns = 0;
    for (size_t i = 0; i < tree->count; i++)
        if (!tree->at[i].folder)
            latest_ns = PH_MAX(latest_ns, tree->at[i].stamp.changed_ns);
    return latest_ns / 1000000;
}

static int set_excludes(taking *self, ph_error *error) {
    ph_excludes given;
    int status = self->options->excludes ? ph_excludes_set(&given, self->options->excludes, error) : 0;
    if (!status && self->options->excludes &&
        !ph_bytes_equal(ph_excludes_bytes(&given), ph_excludes_bytes(&self->marker.excludes))) {
        self->marker.excludes = given;
        self->marker_changed = true;
    }
    return status;
}

/* The marker is written for the user alone, so it shows whether this disk keeps permissions. */
static bool disk_keeps_permissions(const ph_save *save) {
    char *path = ph_save_own_path(save, "");
    ph_fs_info info;
    bool keeps = ph_fs_stat(path, &info) == 0 && !(info.permissions & 0122);
    free(path);
    return keeps;
}

/* Returns whether other files can be run than in the base. On a disk that cannot say, they are the base's. */
static bool settle_executables(taking *self, const ph_extras *base) {
    bool keeps = disk_keeps_permissions(&self->save), differs = false;
    for (ph_entry *each = self->tree.at; each < self->tree.at + self->tree.count; each++) {
        bool ran = !each->folder && ph_path_map_get(&base->executables, each->path);
        each->executable = keeps ? each->executable : ran;
        differs |= each->executable != ran;
    }
    return differs && base->has_attributes;
}

static void note_oddities(const taking *self, const ph_extras *base) {
    ph_snapshot *snapshot = self->snapshot;
    const ph_tree *tree = &self->tree;
    for (size_t i = 0; i < tree->left_out_count; i++)
        if (tree->left_out[i].why == PH_LEFT_SKIPPED && !snapshot->skipped++)
            ph_text_clean(snapshot->first_skipped, sizeof snapshot->first_skipped,
                          ph_text_bytes(tree->left_out[i].disk_path));
    for (size_t i = tree->count; !base->has_attributes && i-- > 0;)
        if (tree->at[i].anchor == PH_ANCHOR_LINK)
            ph_text_clean(snapshot->first_linked, sizeof snapshot->first_linked, ph_text_bytes(tree->at[i].path));
}

/* A base that is not whole here is made again from the folder, if that gives the very same archive. */
static int describe(taking *self, bool *is_base, ph_error *error) {
    const ph_marker *marker = &self->marker;
    ph_head *head = &self->snapshot->head;
    ph_extras extras = {0};
    ph_version base = {0};
    if (marker->has_base && !ph_history_get(self->store, &marker->base.id, &base, NULL) && base.held)
        ph_extras_load(self->store, &marker->base, &extras);
    bool runs_differently = settle_executables(self, &extras);
    note_oddities(self, &extras);
    ph_extras_free(&extras);
    head->content = ph_tree_content(&self->tree);
    *is_base =
        marker->has_base && !self->options->even_if_unchanged && !runs_differently &&
        (ph_hash_equal(&head->content, &marker->base.content) || ph_hash_equal(&head->content, &marker->adapted));
    if (*is_base && base.held == PH_HELD_WHOLE)
        return 0;
    if (*is_base && ph_hash_equal(&head->content, &marker->base.root))
        return ph_assemble(self->writer, &self->tree, NULL, head, error);
    int status = ph_assemble(self->writer, &self->tree, &marker->excludes, head, error);
    if (*is_base && !ph_hash_equal(&head->list, &marker->base.list))
        *is_base = false;
    return status;
}

/* The same files as a base that cannot be made again, since their times are others, are no change that counts. */
static int sign(taking *self, ph_error *error) {
    ph_marker *marker = &self->marker;
    ph_head *head = &self->snapshot->head;
    ph_version_facts facts = self->options->facts;
    bool same_files = marker->has_base && (ph_hash_equal(&head->content, &marker->base.content) ||
                                           ph_hash_equal(&head->content, &marker->adapted));
    static const ph_play idle = {.origin = PH_ORIGIN_IDLE};
    if (same_files && !facts.play)
        facts.play = &idle;
    head->world = marker->world.id;
    head->created_ms = ph_unix_ms();
    head->restores = same_files ? (ph_hash){{0}} : marker->restored;
    ph_folder_change change = {self->snapshot->new_bytes, latest_change_ms(&self->tree)};
    int status = ph_lineage_sign(self->store, &marker->base, &facts, &change, self->options->author, head, error);
    if (status)
        return status;
    self->snapshot->parent = marker->base;
    marker->has_base = self->marker_changed = true;
    marker->base = *head;
    marker->adapted = (ph_hash){0};
    return 0;
}

static int hold(ph_store *store, ph_snapshot *snapshot, ph_error *error) {
    ph_version version;
    int status = ph_history_add(store, &snapshot->head, error);
    if (status || (status = ph_history_get(store, &snapshot->head.id, &version, error)))
        return status;
    snapshot->created = version.held != PH_HELD_WHOLE;
    if (!snapshot->created) {
        snapshot->new_bytes = 0;
        return 0;
    }
    return ph_history_hold(store, &snapshot->head.id, PH_HELD_WHOLE, snapshot->new_bytes, error);
}

/* The marker is written first. If we die before the store has the head, the next snapshot takes it from there; the
 * other way round, the next would start a second line from the same parent. */
static int record(taking *self, const ph_hash *cached, ph_error *error) {
    ph_store *store = self->store;
    ph_marker *marker = &self->marker;
    ph_snapshot *snapshot = self->snapshot;
    /* The cache may name only pieces that its version keeps in the store. */
    bool is_cacheable = !ph_hash_is_set(&marker->adapted);
    self->marker_changed |= ph_hash_is_set(&marker->restored);
    marker->restored = (ph_hash){0};
    int status = self->marker_changed ? ph_marker_write(self->save.path, marker, error) : 0;
    if (status)
        return status;
    snapshot->world = marker->world;
    snapshot->head = marker->base;
    if (!(status = ph_db_begin(store, error)) && !(status = hold(store, snapshot, error)) &&
        !(status = ph_claim_remember(store, self->save.path, marker, error)) && is_cacheable)
        status = ph_tree_cache_save(store, &snapshot->head, &self->tree, cached, error);
    return ph_db_finish(store, status, error);
}

static int recall_tree(taking *self, ph_hash *cached, ph_error *error) {
    ph_tree *last_read = self->options->last_read;
    int status = ph_tree_cache_load(self->store, &self->marker.world.id, &self->tree, cached, error);
    if (last_read) {
        ph_tree_take_fingerprints(&self->tree, last_read);
        ph_tree_free(last_read);
    }
    return status;
}

static int store_files(taking *self, ph_error *error) {
    const ph_snapshot_options *options = self->options;
    ph_scan_rules rules = {.save = &self->save, .excludes = &self->marker.excludes, .store = self->store};
    ph_hash cached;
    bool is_base;
    int status;
    if ((status = set_excludes(self, error)) || (status = ph_store_audit(self->store, options->progress, error)) ||
        (status = recall_tree(self, &cached, error)) ||
        (status =
             ph_capture(self->store, &self->tree, self->writer, &rules, options, &self->snapshot->paused_ms, error)) ||
        (status = describe(self, &is_base, error)) ||
        (options->plain_archive &&
         (status = ph_assemble_plain(self->writer, &self->tree, options->plain_archive, error))) ||
        (status = ph_pack_commit(self->writer, error)))
        return status;
    self->snapshot->new_bytes = ph_pack_written(self->writer);
    if (!is_base && (status = sign(self, error)))
        return status;
    return record(self, &cached, error);
}

int ph_snapshot_take_locked(ph_store *store, const ph_snapshot_options *options, ph_snapshot *snapshot,
                            ph_error *error) {
    taking self = {.store = store, .options = options, .snapshot = snapshot};
    ph_claim_options claim = {.path = options->folder, .owner = options->author, .world = options->world};
    char *real_path = NULL;
    *snapshot = (ph_snapshot){0};
    int status = ph_save_claim(store, &claim, &self.marker, &snapshot->news, error);
    if (!status && !(status = ph_save_real_path(options->folder, &real_path, error)) &&
        !(status = ph_pieces_pin(store, options->progress, error))) {
        /* An older Porthole keeps a save that is a file as a folder. */
        ph_save_init(&self.save, real_path, ph_fs_is(real_path, PH_FS_FOLDER) ? "" : self.marker.world.files);
        self.writer = ph_pack_writer_new(store);
        status = store_files(&self, error);
        ph_pack_writer_free(self.writer);
        if (!status && options->last_read)
            *options->last_read = self.tree;
        else
            ph_tree_free(&self.tree);
        ph_save_free(&self.save);
        ph_pieces_unpin(store);
    }
    free(real_path);
    return status;
}

int ph_snapshot_take(ph_store *store, const ph_snapshot_options *options, ph_snapshot *snapshot, ph_error *error) {
    char *real_path;
    int status = ph_save_real_path(options->folder, &real_path, error);
    if (!status && !(status = ph_save_folder_lock(store, real_path, options->progress, error))) {
        ph_save save;
        ph_save_init_as_found(&save, real_path);
        if (!(status = ph_install_recover(&save, error)))
            status = ph_snapshot_take_locked(store, options, snapshot, error);
        ph_save_free(&save);
        ph_save_folder_unlock(store, real_path);
    }
    free(real_path);
    if (status == PH_ERR_DISK_FULL)
        ph_store_reclaim(store, options->progress, NULL);
    return status;
}
