#include "world/claim.h"

#include "base/text.h"
#include "os/clock.h"
#include "os/fs_path.h"
#include "world/archive.h"
#include "world/db.h"
#include "world/history.h"
#include "world/install.h"

/* Under each save's real path: a format, which folder that was, whether it has had a marker of format 1, and its
 * marker. */
#define KIND "save"
enum { FORMAT = 1 };

/* Survives a rename, and no copy has it. */
typedef struct {
    uint64_t device, inode, created_ns;
} folder_id;

typedef struct {
    char *path;
    folder_id id;
    bool had_format_1;
    ph_marker marker;
} sighting;

typedef struct {
    sighting *at;
    size_t count;
} sightings;

static folder_id id_at(const char *path) {
    ph_fs_info info;
    ph_fs_stat(path, &info);
    return (folder_id){info.device, info.inode, info.created_ns};
}

static bool same_folder(folder_id a, folder_id b) {
    return a.inode && memcmp(&a, &b, sizeof a) == 0;
}

static bool decode(sighting *found, ph_bytes value) {
    ph_reader reader = ph_reader_of(value.data, value.len);
    bool known = ph_read_be(&reader, 1) == FORMAT;
    found->id.device = ph_read_be(&reader, 8);
    found->id.inode = ph_read_be(&reader, 8);
    found->id.created_ns = ph_read_be(&reader, 8);
    found->had_format_1 = ph_read_be(&reader, 1);
    return known && !ph_marker_decode(&found->marker, (ph_bytes){reader.data, reader.len}, "", NULL);
}

static bool recall(ph_store *store, const char *real_path, sighting *found) {
    sqlite3_stmt *query = ph_db_query(store, "SELECT value FROM records WHERE kind = '" KIND "' AND key = ?", "b",
                                      ph_text_bytes(real_path));
    bool known = ph_db_row(store, query) && decode(found, ph_db_bytes(query, 0));
    return !ph_db_end(store, query, NULL) && known;
}

static int forget_path(ph_store *store, const char *real_path, ph_error *error) {
    return ph_db_run(store, error, "DELETE FROM records WHERE kind = '" KIND "' AND key = ?", "b",
                     ph_text_bytes(real_path));
}

int ph_claim_remember(ph_store *store, const char *real_path, const ph_marker *marker, ph_error *error) {
    folder_id id = id_at(real_path);
    ph_buf value = {0}, kept = {0};
    ph_buf_put_be(&value, 1, FORMAT);
    ph_buf_put_be(&value, 8, id.device);
    ph_buf_put_be(&value, 8, id.inode);
    ph_buf_put_be(&value, 8, id.created_ns);
    sighting last;
    bool was_seen = !ph_record_get(store, &marker->world.id, KIND, ph_text_bytes(real_path), &kept, NULL) &&
                    decode(&last, ph_buf_bytes(&kept));
    ph_buf_put_be(&value, 1, marker->was_format_1 || (was_seen && last.had_format_1));
    ph_marker_encode(&value, marker);
    int status = ph_db_begin(store, error);
    if (!status && !ph_bytes_equal(ph_buf_bytes(&kept), ph_buf_bytes(&value)) &&
        !(status = forget_path(store, real_path, error)))
        status = ph_record_put(store, &marker->world.id, KIND, ph_text_bytes(real_path), ph_buf_bytes(&value), error);
    ph_buf_free(&value);
    ph_buf_free(&kept);
    return ph_db_finish(store, status, error);
}

static bool is_lost(int status) {
    return status == PH_ERR_NOT_FOUND || status == PH_ERR_DAMAGED;
}

int ph_claim_peek(ph_store *store, const char *path, ph_marker *marker, ph_error *error) {
    char *real_path = NULL;
    sighting last;
    int status = ph_marker_read(path, marker, error);
    if (is_lost(status) && !ph_save_real_path(path, &real_path, NULL) && ph_fs_exists(real_path) &&
        recall(store, real_path, &last)) {
        *marker = last.marker;
        status = 0;
    }
    free(real_path);
    return status;
}

typedef struct {
    ph_store *store;
    const ph_claim_options *options;
    const ph_save *save;
    ph_marker *marker;
    ph_claim_news *news;
} claiming;

static void tell(const claiming *self, int kind, const ph_world *world, const char *original) {
    ph_claim_news *news = self->news;
    news->kind = kind;
    memcpy(news->world, world->name, sizeof news->world);
    ph_text_clean(news->path, sizeof news->path, ph_text_bytes(self->save->path));
    ph_text_clean(news->original, sizeof news->original, ph_text_bytes(original));
}

static int found_world(const claiming *self, const char *files_before, ph_error *error) {
    const char *name = ph_path_name(self->save->path);
    ph_buf files = {0};
    ph_buf_printf(&files, "%s", *files_before ? files_before : self->save->files);
    bool are_names = true;
    for (const char *const *each = self->options->companions; each && *each && files.len && !*files_before; each++) {
        are_names &= ph_path_is_safe_name(ph_text_bytes(*each));
        ph_buf_printf(&files, "/%s", *each);
    }
    int status = 0;
    if (files.len && (!are_names || files.len >= PH_WORLD_FILES_BYTES || !ph_archive_path_safe(ph_buf_bytes(&files))))
        status = ph_fail(error, PH_ERR_IO, "A save's names must be UTF-8, and at most %d bytes in all. Rename %s.",
                         PH_WORLD_FILES_BYTES - 1, self->save->path);
    if (!status) {
        *self->marker = (ph_marker){.excludes = self->marker->excludes};
        ph_world_found_on_files(&self->marker->world, name, (const char *)files.data, self->options->owner,
                                ph_unix_ms());
        status = ph_marker_write(self->save->path, self->marker, error);
    }
    ph_buf_free(&files);
    return status;
}

static bool is_empty(const ph_save *save) {
    ph_tree tree = {0};
    bool empty = !ph_tree_scan(&tree, &(ph_scan_rules){.save = save, .top_only = true}, NULL, NULL) && tree.count == 1;
    ph_tree_free(&tree);
    return empty;
}

/* `status` says how the marker was lost. */
static int replace_marker(const claiming *self, const sighting *last, int status, ph_error *error) {
    const ph_hash *expected = self->options->world;
    *self->marker = (ph_marker){0};
    if (last && !expected && is_empty(self->save)) {
        /* As the old world, it would put nothing in the place of everybody's play. */
        tell(self, PH_CLAIM_STARTED_AFRESH, &last->marker.world, "");
        return found_world(self, "", error);
    }
    if (last && (!expected || ph_hash_equal(expected, &last->marker.world.id))) {
        *self->marker = last->marker;
        tell(self, PH_CLAIM_MARKER_REWRITTEN, &last->marker.world, "");
    } else if (!expected) {
        return status == PH_ERR_NOT_FOUND ? found_world(self, "", error) : status;
    } else if ((status = ph_store_world(self->store, expected, &self->marker->world, error))) {
        return status;
    }
    return ph_marker_write(self->save->path, self->marker, error);
}

static bool follows(ph_store *store, const ph_marker *later, const ph_marker *earlier) {
    bool descends = !earlier->has_base;
    if (!descends && later->has_base)
        ph_history_descends(store, &later->base.id, &earlier->base.id, &descends, NULL);
    return descends;
}

static int notice_backup(const claiming *self, const sighting *last, ph_error *error) {
    ph_marker *marker = self->marker;
    if (ph_hash_equal(&marker->base.id, &last->marker.base.id) || !follows(self->store, &last->marker, marker))
        return 0;
    ph_hash restored = ph_hash_is_set(&marker->restored) ? marker->restored : marker->base.id;
    *marker = last->marker;
    marker->restored = restored;
    tell(self, PH_CLAIM_BACKUP, &marker->world, "");
    return ph_marker_write(self->save->path, marker, error);
}

static void collect(void *context, const ph_hash *world PH_UNUSED, ph_bytes path, ph_bytes value) {
    sightings *all = context;
    all->at = ph_realloc(all->at, all->count + 1, sizeof *all->at);
    if (decode(&all->at[all->count], value))
        all->at[all->count++].path = ph_memdup(path.data, path.len);
}

static bool still_holds(const claiming *self, const char *path, bool was_seen) {
    ph_marker there;
    int status = ph_marker_read(path, &there, NULL);
    return status ? was_seen && is_lost(status) && ph_fs_exists(path)
                  : ph_hash_equal(&there.world.id, &self->marker->world.id);
}

/* Not if its play was made on another computer. One from before saves were remembered may be the original itself. */
static bool may_be_copy_of(const claiming *self, const sighting *other) {
    const ph_marker *marker = self->marker;
    ph_version base;
    if (marker->has_base && ph_history_get(self->store, &marker->base.id, &base, NULL))
        return false;
    return !marker->was_format_1 ||
           (other->had_format_1 && (strcmp(ph_path_name(self->save->path), marker->world.name) != 0 ||
                                    strcmp(ph_path_name(other->path), marker->world.name) == 0));
}

/* For a save whose world has been seen elsewhere: the place that it was moved from, or that it is a copy of. */
static void find_source(const claiming *self, const sightings *all, const sighting **moved, const sighting **original) {
    folder_id id = id_at(self->save->path);
    bool could_be_source = false;
    for (const sighting *each = all->at; each && each < all->at + all->count; each++) {
        if (same_folder(each->id, id) || same_folder(id_at(each->path), id)) {
            *moved = each;
            *original = NULL;
            return;
        }
        if (!still_holds(self, each->path, true)) {
            if (ph_hash_equal(&each->marker.base.id, &self->marker->base.id))
                *moved = each; /* to another disk */
        } else if (!could_be_source && may_be_copy_of(self, each)) {
            could_be_source = follows(self->store, &each->marker, self->marker);
            *original = each;
        }
    }
    *(could_be_source || !*moved ? moved : original) = NULL;
}

/* A store that has never seen the original, as after an upgrade, finds it under the world's name beside the copy. */
static char *unseen_original(const claiming *self) {
    char *parent = ph_path_parent(self->save->path), *path = ph_path_join(parent, self->marker->world.name);
    free(parent);
    sighting seen;
    if (ph_path_is_safe_name(ph_text_bytes(self->marker->world.name)) && !recall(self->store, path, &seen) &&
        still_holds(self, path, false) && !same_folder(id_at(path), id_at(self->save->path)))
        return path;
    free(path);
    return NULL;
}

static int place_newcomer(const claiming *self, ph_error *error) {
    sightings all = {0};
    const sighting *moved = NULL, *original = NULL;
    int status = ph_record_each(self->store, &self->marker->world.id, KIND, collect, &all, error);
    find_source(self, &all, &moved, &original);
    char *unseen = original || moved ? NULL : unseen_original(self);
    if (!status && !self->options->world && (original || unseen)) {
        ph_world copied = self->marker->world;
        tell(self, PH_CLAIM_COPY, &copied, original ? original->path : unseen);
        status = found_world(self, copied.files, error);
    } else if (!status && moved && !still_holds(self, moved->path, false)) {
        status = forget_path(self->store, moved->path, error);
    }
    for (size_t i = 0; i < all.count; i++)
        free(all.at[i].path);
    free(all.at);
    free(unseen);
    return status;
}

static int decide(const claiming *self, ph_error *error) {
    ph_marker *marker = self->marker;
    sighting last;
    bool was_seen = recall(self->store, self->save->path, &last);
    int status = ph_marker_read(self->save->path, marker, error);
    if (status)
        return is_lost(status) ? replace_marker(self, was_seen ? &last : NULL, status, error) : status;
    if (self->options->world && !ph_hash_equal(self->options->world, &marker->world.id))
        return ph_fail_because(error, PH_ERR_REFUSED, "other_world",
                               "%s now holds another world, %s, so it is not stored as this one. Put this world's save "
                               "back there, or stop and share the other.",
                               self->save->path, marker->world.name);
    if (was_seen && ph_hash_equal(&last.marker.world.id, &marker->world.id))
        return notice_backup(self, &last, error);
    return place_newcomer(self, error);
}

/* In one transaction: of two processes that find no marker, one founds the world and the other reads it. */
static int claim(const claiming *self, ph_error *error) {
    ph_marker *marker = self->marker;
    int status = ph_db_begin(self->store, error);
    if (!status && !(status = decide(self, error)))
        status = ph_store_add_world(self->store, &marker->world, error);
    if (!status && marker->has_base)
        status = ph_history_add(self->store, &marker->base, error);
    /* Format 1 did not say which version was the newest when an older one was chosen. */
    if (!status && marker->has_base && ph_hash_equal(&marker->restored, &marker->base.id) &&
        !(status = ph_history_newest(self->store, &marker->world.id, PH_HELD_HEAD, &marker->base, error))) {
        if (ph_hash_equal(&marker->restored, &marker->base.id))
            marker->restored = (ph_hash){0};
        status = ph_marker_write(self->save->path, marker, error);
    }
    if (!status)
        status = ph_claim_remember(self->store, self->save->path, marker, error);
    return ph_db_finish(self->store, status, error);
}

static int finish_install(ph_store *store, const ph_save *save, ph_error *error) {
    int status = ph_save_folder_lock(store, save->path, NULL, error);
    if (status)
        return status;
    status = ph_install_recover(save, error);
    ph_save_folder_unlock(store, save->path);
    return status;
}

int ph_save_claim(ph_store *store, const ph_claim_options *options, ph_marker *marker, ph_claim_news *news,
                  ph_error *error) {
    ph_claim_news unheard;
    ph_save save;
    char *real_path, *resolved = NULL;
    *(news = news ? news : &unheard) = (ph_claim_news){0};
    int status = ph_save_real_path(options->path, &real_path, error);
    if (status)
        return status;
    /* First, since a save that is a file may have been moved out of its place. */
    ph_save_init_as_found(&save, real_path);
    if (ph_install_is_unfinished(&save))
        status = finish_install(store, &save, error);
    if (!status && !(status = ph_save_resolve(store, options->path, &resolved, error)))
        status = claim(&(claiming){store, options, &save, marker, news}, error);
    ph_save_free(&save);
    free(resolved);
    free(real_path);
    return status;
}

static void keep_existing(void *context, const ph_hash *world PH_UNUSED, ph_bytes path, ph_bytes value PH_UNUSED) {
    char **last = context, *seen = ph_memdup(path.data, path.len);
    bool exists = ph_fs_exists(seen);
    free(exists ? *last : seen);
    if (exists)
        *last = seen;
}

char *ph_claim_last_path(ph_store *store, const ph_hash *world) {
    char *last = NULL;
    ph_record_each(store, world, KIND, keep_existing, &last, NULL);
    return last;
}
