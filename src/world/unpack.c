#include "world/unpack.h"

#include "base/text.h"
#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "world/archive.h"
#include "world/extras.h"
#include "world/install.h"
#include "world/new_save.h"
#include "world/save_use.h"
#include "world/substitutes.h"

enum {
    WRITE_BYTES = 512 << 10,
    MAX_CLASHES = 1024, /* names that this disk takes for another's; each costs a listing */
};

struct ph_unpacker {
    ph_save save;
    char *staging;
    char *made; /* the highest of the folders that were made for the staging folder, or NULL */
    bool has_staging, installed, replaced_current;
    ph_archive_reader *reader;
    ph_extras extras;
    ph_path_map folders; /* each one's path on the disk */
    ph_buf files;        /* each one's path, and its path on the disk, with their NULs */
    ph_buf substitutes;
    size_t clashes;
    ph_unpacked findings;
    uv_file file;
    ph_buf unwritten;
};

int ph_unpack_inspect(const char *target, bool *empty, ph_error *error) {
    ph_save save;
    ph_save_init(&save, target, "");
    int status = ph_save_inspect(&(ph_scan_rules){.save = &save, .top_only = true}, empty, error);
    ph_save_free(&save);
    return status;
}

static int check(const ph_unpacker *self, int cause, ph_error *error) {
    return cause ? ph_fs_fail(error, cause, "write", self->save.path) : 0;
}

static int create(ph_unpacker *self, const char *disk_path, bool is_folder) {
    char *path = ph_path_join(self->staging, disk_path);
    int result = is_folder ? ph_fs_make_folder(path, false) : (self->file = ph_fs_open(path, PH_FS_CREATE));
    free(path);
    return PH_MIN(result, 0);
}

static bool holds_exactly(const ph_unpacker *self, const char *disk_folder, const char *name) {
    char *path = ph_path_join(self->staging, disk_folder);
    ph_fs_listing listing;
    bool found = false;
    ph_fs_list(path, &listing);
    for (size_t i = 0; i < listing.count; i++)
        found |= strcmp(listing.names[i], name) == 0;
    ph_fs_listing_free(&listing);
    free(path);
    return found;
}

/* Creates `name`, or else its substitute, and gives the path that it got. The staging folder has no links, and every
 * name that reaches the system is safe, so nothing is created outside it. */
static int create_named(ph_unpacker *self, const char *disk_folder, const char *name, bool is_folder, char **disk_path,
                        ph_error *error) {
    *disk_path = ph_path_join(disk_folder, name);
    int cause = ph_name_is_usable(name, !*disk_folder) ? create(self, *disk_path, is_folder) : UV_EINVAL;
    if (cause == UV_EEXIST && ++self->clashes > MAX_CLASHES)
        return ph_fail(error, PH_ERR_TOO_LARGE,
                       "This version holds more than %d names that this disk cannot tell from others, so it was not "
                       "written.",
                       MAX_CLASHES);
    if (cause == UV_EINVAL || cause == UV_ENAMETOOLONG || cause == UV_EILSEQ ||
        (cause == UV_EEXIST && !holds_exactly(self, disk_folder, name))) {
        char *substitute = ph_substitute_for(name);
        free(*disk_path);
        cause = create(self, *disk_path = ph_path_join(disk_folder, substitute), is_folder);
        ph_substitutes_put(&self->substitutes, *disk_path, name);
        if (!self->findings.substitutes++)
            ph_text_clean(self->findings.first_substituted, sizeof self->findings.first_substituted,
                          ph_text_bytes(name));
        free(substitute);
    }
    if (cause == UV_EEXIST)
        return ph_fail(error, PH_ERR_REFUSED, "This version holds the same name twice, so it was not written.");
    return check(self, cause, error);
}

/* Makes the folders that `path` names before its last slash, and gives the last one's path on the disk. */
static int make_parents(ph_unpacker *self, const char *path, const char **disk_folder, ph_error *error) {
    char *partial = ph_strdup(path), *name = partial;
    int status = 0;
    *disk_folder = "";
    for (char *slash; !status && (slash = strchr(name, '/')); name = slash + 1) {
        char *made = NULL;
        *slash = 0;
        if (!ph_path_map_get(&self->folders, partial)) {
            status = self->folders.map.count < PH_ARCHIVE_MAX_FILES
                         ? create_named(self, *disk_folder, name, true, &made, error)
                         : ph_fail(error, PH_ERR_TOO_LARGE, "This version holds over a million folders.");
            if (!status)
                ph_path_map_add(&self->folders, partial, made);
        }
        if (!status)
            *disk_folder = ph_path_map_get(&self->folders, partial);
        *slash = '/';
        free(made);
    }
    free(partial);
    return status;
}

static int on_begin(void *context, const char *path, ph_error *error) {
    ph_unpacker *self = context;
    if (*self->save.files && !ph_save_has_file(&self->save, path))
        return ph_fail(error, PH_ERR_REFUSED,
                       "This version holds more than the save's own file, so it was not written. It was made by an "
                       "older Porthole; ask its author to upgrade.");
    const char *slash = strrchr(path, '/'), *disk_folder;
    char *disk_path = NULL;
    int status = make_parents(self, path, &disk_folder, error);
    if (!status && !(status = create_named(self, disk_folder, slash ? slash + 1 : path, false, &disk_path, error))) {
        ph_buf_put(&self->files, path, strlen(path) + 1);
        ph_buf_put(&self->files, disk_path, strlen(disk_path) + 1);
    }
    free(disk_path);
    return status;
}

static int write_out(ph_unpacker *self) {
    int cause = ph_fs_write(self->file, ph_buf_bytes(&self->unwritten));
    if (!cause && self->unwritten.len >= WRITE_BYTES)
        ph_fs_start_flush(self->file);
    self->unwritten.len = 0;
    return cause;
}

static int on_content(void *context, ph_bytes part, ph_error *error) {
    ph_unpacker *self = context;
    ph_buf_put(&self->unwritten, part.data, part.len);
    return self->unwritten.len >= WRITE_BYTES ? check(self, write_out(self), error) : 0;
}

static int on_end(void *context, ph_error *error) {
    ph_unpacker *self = context;
    int cause = write_out(self), closed = ph_fs_close(self->file);
    self->file = -1;
    return check(self, cause ? cause : closed, error);
}

static int on_empty_folder(void *context, const char *path, ph_error *error) {
    ph_unpacker *self = context;
    char *inside = ph_format("%s/", path);
    const char *disk_folder;
    int status = *self->save.files ? 0 : make_parents(self, inside, &disk_folder, error);
    free(inside);
    return status;
}

static void on_extra(void *context, unsigned kind, ph_bytes value) {
    ph_extras_take(&((ph_unpacker *)context)->extras, kind, value);
}

static int make_staging(ph_unpacker *self, char *path) {
    free(self->staging);
    self->staging = path;
    int cause = ph_fs_remove_tree(path);
    if (!cause)
        cause = ph_fs_make_folder(path, false);
    self->has_staging = !cause;
    return cause;
}

/* Beside the folder if possible, since only from there can it take the folder's place at one instant. */
static int place_staging(ph_unpacker *self, const char *parent, ph_error *error) {
    const ph_save *save = &self->save;
    ph_hash name = ph_hash_of(ph_text_bytes(ph_path_name(save->path)));
    char tag[9], *inside = ph_save_own_path(save, PH_OWN_UNPACKING);
    ph_fs_info above, old;
    bool exists = ph_fs_stat(save->folder, &old) == 0;
    int cause = UV_EXDEV;
    if (!*save->files && (!exists || (ph_fs_stat(parent, &above) == 0 && above.device == old.device))) {
        char *beside = ph_format(".porthole-restoring-%s", ph_hex(tag, &name, sizeof tag / 2));
        cause = make_staging(self, ph_path_join(parent, beside));
        free(beside);
    }
    if (!cause && exists) {
        ph_fs_remove_tree(inside);
        ph_fs_set_permissions(self->staging, old.permissions | 0700);
    } else if (exists) {
        cause = make_staging(self, ph_strdup(inside));
    }
    free(inside);
    return cause ? ph_fs_fail(error, cause, "write in", exists ? save->folder : parent) : 0;
}

int ph_unpacker_new_for(ph_unpacker **unpacker, const ph_save *save, ph_error *error) {
    static const ph_archive_visitor visitor = {on_begin, on_content, on_end, on_empty_folder, on_extra};
    ph_unpacker *self = *unpacker = ph_alloc(sizeof *self);
    ph_save_init(&self->save, save->path, save->files);
    self->file = -1;
    self->reader = ph_archive_reader_new(&visitor, self);
    self->findings.excludes = &self->extras.excludes;
    char *parent = ph_path_parent(save->path);
    int status = ph_install_recover(save, error);
    if (!status && !(status = ph_save_make(parent, &self->made, error)))
        status = place_staging(self, parent, error);
    free(parent);
    return status;
}

int ph_unpacker_new(ph_unpacker **unpacker, const char *target, ph_error *error) {
    ph_save save;
    ph_save_init(&save, target, "");
    int status = ph_unpacker_new_for(unpacker, &save, error);
    ph_save_free(&save);
    return status;
}

void ph_unpacker_free(ph_unpacker *unpacker) {
    if (!unpacker)
        return;
    ph_fs_close(unpacker->file);
    if (unpacker->has_staging)
        ph_fs_remove_tree(unpacker->staging);
    if (!unpacker->installed)
        ph_save_unmake(unpacker->save.path, unpacker->made);
    ph_archive_reader_free(unpacker->reader);
    ph_extras_free(&unpacker->extras);
    ph_path_map_free(&unpacker->folders);
    ph_buf_free(&unpacker->files);
    ph_buf_free(&unpacker->substitutes);
    ph_buf_free(&unpacker->unwritten);
    ph_save_free(&unpacker->save);
    free(unpacker->staging);
    free(unpacker->made);
    free(unpacker);
}

const char *ph_unpacker_folder(const ph_unpacker *unpacker) {
    return unpacker->staging;
}

const ph_unpacked *ph_unpacker_findings(const ph_unpacker *unpacker) {
    return &unpacker->findings;
}

int ph_unpacker_feed(ph_unpacker *unpacker, ph_bytes part, ph_error *error) {
    return ph_archive_reader_feed(unpacker->reader, part, error);
}

/* Not every disk keeps permissions, so a failure here is none of the restore's. */
static void set_permissions(const ph_unpacker *self, const char *path, const char *disk_path, const char *staged) {
    bool runs = ph_path_map_get(&self->extras.executables, path);
    char *replaced = ph_path_join(self->save.folder, disk_path);
    ph_fs_info info;
    if ((ph_fs_stat(replaced, &info) == 0 && info.kind == PH_FS_FILE) || (runs && ph_fs_stat(staged, &info) == 0)) {
        unsigned permissions = info.permissions & 0777;
        if (self->extras.has_attributes && runs != (bool)(permissions & 0100))
            permissions = runs ? permissions | 0100 | (permissions & 0044) >> 2 : permissions & 0666;
        ph_fs_set_permissions(staged, permissions);
    }
    free(replaced);
}

int ph_unpacker_finish(ph_unpacker *unpacker, ph_error *error) {
    int status = ph_archive_reader_finish(unpacker->reader, error);
    ph_reader times = ph_reader_of(unpacker->extras.times.data, unpacker->extras.times.len);
    for (size_t at = 0; !status && at < unpacker->files.len;) {
        const char *path = (const char *)unpacker->files.data + at, *disk_path = path + strlen(path) + 1;
        char *staged = ph_path_join(unpacker->staging, disk_path);
        uint64_t modified_ns = ph_read_be(&times, 8);
        if (!times.failed)
            ph_fs_set_modified(staged, PH_MIN(modified_ns, INT64_MAX));
        set_permissions(unpacker, path, disk_path, staged);
        at += strlen(path) + strlen(disk_path) + 2;
        free(staged);
    }
    char *list = ph_path_join(unpacker->staging, PH_MARKER_NAME PH_OWN_NAMES);
    if (!status && unpacker->substitutes.len)
        status = ph_file_replace(list, ph_buf_bytes(&unpacker->substitutes), error);
    free(list);
    return status;
}

int ph_unpacker_sync(ph_unpacker *unpacker, ph_error *error) {
    return check(unpacker, ph_fs_sync_tree(unpacker->staging), error);
}

int ph_unpacker_replace(ph_unpacker *unpacker, const ph_scan_rules *rules, ph_error *error) {
    const ph_save *save = &unpacker->save;
    ph_tree old = {0};
    ph_fs_info before = {0}, after;
    char *here;
    bool stands_in = ph_fs_real_path(".", &here) == 0 && ph_path_is_inside(here, save->path);
    if (stands_in)
        ph_fs_stat(here, &before);
    int status = ph_fs_exists(save->folder) ? ph_tree_scan(&old, rules, NULL, error) : 0;
    if (!status)
        unpacker->installed = !(status = ph_install(save, &old, unpacker->staging, error));
    unpacker->replaced_current = !status && stands_in && (ph_fs_stat(here, &after) || after.inode != before.inode);
    if (unpacker->replaced_current && uv_chdir(here))
        uv_chdir(save->path);
    ph_tree_free(&old);
    free(here);
    return status;
}

int ph_unpacker_install(ph_unpacker *unpacker, ph_error *error) {
    int status = ph_unpacker_sync(unpacker, error);
    return status ? status : ph_unpacker_replace(unpacker, &(ph_scan_rules){.save = &unpacker->save}, error);
}

bool ph_unpacker_replaced_current(const ph_unpacker *unpacker) {
    return unpacker->replaced_current;
}
