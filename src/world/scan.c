#include "world/scan.h"

#include "base/text.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "world/archive.h"
#include "world/substitutes.h"

void ph_entry_forget_pieces(ph_entry *entry) {
    ph_piece_list_free(&entry->pieces);
    ph_buf_free(&entry->fingerprints);
}

ph_entry *ph_tree_add(ph_tree *tree, char *path) {
    if (tree->count == tree->capacity)
        tree->at = ph_realloc(tree->at, tree->capacity = 2 * tree->capacity + 16, sizeof *tree->at);
    tree->at[tree->count] = (ph_entry){.path = path};
    return &tree->at[tree->count++];
}

static int by_path(const void *a, const void *b) {
    return ph_archive_path_compare(((const ph_entry *)a)->path, ((const ph_entry *)b)->path);
}

void ph_tree_sort(ph_tree *tree) {
    if (tree->count)
        qsort(tree->at, tree->count, sizeof *tree->at, by_path);
}

bool ph_entry_same_pieces(const ph_entry *a, const ph_entry *b) {
    return a->pieces.count && a->pieces.count == b->pieces.count &&
           memcmp(a->pieces.at, b->pieces.at, a->pieces.count * sizeof *a->pieces.at) == 0;
}

void ph_tree_take_fingerprints(ph_tree *tree, ph_tree *earlier) {
    for (size_t i = 0; earlier->count && i < tree->count; i++) {
        ph_entry *entry = &tree->at[i], *known = bsearch(entry, earlier->at, earlier->count, sizeof *entry, by_path);
        if (known && ph_entry_same_pieces(known, entry)) {
            entry->fingerprints = known->fingerprints;
            known->fingerprints = (ph_buf){0};
        }
    }
}

void ph_tree_free(ph_tree *tree) {
    for (size_t i = 0; i < tree->count; i++) {
        free(tree->at[i].path);
        free(tree->at[i].disk_path);
        ph_entry_forget_pieces(&tree->at[i]);
    }
    for (size_t i = 0; i < tree->left_out_count; i++)
        free(tree->left_out[i].disk_path);
    free(tree->at);
    free(tree->left_out);
    *tree = (ph_tree){0};
}

bool ph_scan_leaves_out(const ph_scan_rules *rules) {
    return *rules->save->files || (rules->excludes && rules->excludes->len);
}

typedef struct {
    ph_tree *tree;
    const ph_scan_rules *rules;
    ph_path_map true_names;
    ph_buf linked; /* the real paths of the folders that links have led to, each with its NUL */
} scan;

/* A name in a folder. */
typedef struct {
    size_t parent;
    uint64_t parent_device;
    const char *name;
    char *path, *disk_path, *whole_path;
} item;

static ph_stamp stamp_of(const ph_fs_info *info) {
    return (ph_stamp){info->inode, info->size, info->modified_ns, info->changed_ns};
}

static int leave_out(const scan *self, const item *it, ph_left_reason why) {
    ph_tree *tree = self->tree;
    if (tree->left_out_count == tree->left_out_capacity)
        tree->left_out = ph_realloc(tree->left_out, tree->left_out_capacity = 2 * tree->left_out_capacity + 16,
                                    sizeof *tree->left_out);
    tree->left_out[tree->left_out_count++] = (ph_left_out){ph_strdup(it->disk_path), why};
    /* A folder that is there only for excluded files is no part of the save either. */
    if (why == PH_LEFT_EXCLUDED)
        tree->at[it->parent].empty = false;
    return 0;
}

static int check_limits(const ph_tree *tree, const item *it, const char *root, ph_error *error) {
    const ph_entry *entry = &tree->at[tree->count - 1];
    if (tree->count > PH_ARCHIVE_MAX_FILES)
        return ph_fail(error, PH_ERR_TOO_LARGE,
                       "%s holds more than a million files, which is the limit. Is it the save's own folder?", root);
    if (!entry->folder && entry->stamp.size > PH_ARCHIVE_MAX_FILE_BYTES)
        return ph_fail(error, PH_ERR_TOO_LARGE,
                       "%s has 4 GiB or more, and each file of a world must be smaller. No version was made.",
                       it->whole_path);
    if (!ph_archive_path_safe(ph_text_bytes(entry->path)))
        return ph_fail(error, PH_ERR_IO, "A name must be UTF-8, and a path at most %d bytes long. Rename %s.",
                       PH_ARCHIVE_MAX_PATH_BYTES, it->whole_path);
    return 0;
}

static bool overlap(const char *a, const char *b) {
    return ph_path_is_inside(a, b) || ph_path_is_inside(b, a);
}

/* Not where that would take the same files twice, go in a circle, or give the user's key away. */
static bool follows_link(scan *self, const char *link) {
    char *real = NULL;
    bool follows = self->rules->store && ph_fs_real_path(link, &real) == 0 && !overlap(real, self->rules->save->path) &&
                   !ph_save_holds_store(self->rules->store, real);
    for (size_t at = 0; follows && at < self->linked.len; at += strlen((char *)self->linked.data + at) + 1)
        follows = !overlap(real, (char *)self->linked.data + at);
    if (follows)
        ph_buf_put(&self->linked, real, strlen(real) + 1);
    free(real);
    return follows;
}

/* Minecraft's, LevelDB's and Factorio's. */
static bool is_lock_file(const char *name) {
    return strcmp(name, "session.lock") == 0 || strcmp(name, "LOCK") == 0 || strcmp(name, ".lock") == 0;
}

/* Porthole's own files, other saves beside one that is a file, and what systems keep at the top of a disk. */
static bool is_foreign(const scan *self, const item *it) {
    const ph_save *save = self->rules->save;
    bool is_ours = strncmp(it->name, PH_MARKER_NAME, strlen(PH_MARKER_NAME)) == 0;
    if (it->parent)
        return is_ours && ph_path_matches("*" PH_OWN_MOVING, it->name);
    if (*save->files)
        return !ph_save_has_file(save, it->path);
    return is_ours || strcmp(it->name, "lost+found") == 0 || strcmp(it->name, "System Volume Information") == 0 ||
           strcmp(it->name, "$RECYCLE.BIN") == 0;
}

static int add_item(scan *self, const item *it, ph_error *error) {
    const ph_excludes *excludes = self->rules->excludes;
    if (is_foreign(self, it))
        return leave_out(self, it, PH_LEFT_EXCLUDED);
    ph_fs_info info;
    int cause = ph_fs_lstat(it->whole_path, &info);
    bool is_link = info.kind == PH_FS_LINK;
    if (is_link)
        ph_fs_stat(it->whole_path, &info);
    bool is_folder = info.kind == PH_FS_FOLDER;
    if (!is_folder && is_lock_file(it->name))
        return leave_out(self, it, PH_LEFT_LOCK);
    if (excludes && ph_excludes_fit(excludes, it->path, is_folder))
        return leave_out(self, it, PH_LEFT_EXCLUDED);
    if (cause)
        return ph_fs_is_missing(cause) ? 0 : ph_fs_fail(error, cause, "read", it->whole_path);
    if (info.kind == PH_FS_OTHER || (is_link && is_folder && !follows_link(self, it->whole_path)))
        return leave_out(self, it, PH_LEFT_SKIPPED);
    self->tree->at[it->parent].empty = false;
    ph_entry *entry = ph_tree_add(self->tree, ph_strdup(it->path));
    entry->disk_path = strcmp(it->path, it->disk_path) != 0 ? ph_strdup(it->disk_path) : NULL;
    entry->folder = entry->empty = is_folder;
    entry->executable = !is_folder && info.permissions & 0100;
    entry->stamp = stamp_of(&info);
    if (is_folder)
        entry->anchor = is_link ? PH_ANCHOR_LINK : info.device != it->parent_device ? PH_ANCHOR_MOUNT : PH_ANCHOR_NONE;
    return check_limits(self->tree, it, self->rules->save->path, error);
}

static int add_name(scan *self, item it, const char *folder, ph_error *error) {
    const ph_entry *parent = &self->tree->at[it.parent];
    it.disk_path = ph_path_join(ph_entry_disk_path(parent), it.name);
    const char *true_name = ph_path_map_get(&self->true_names, it.disk_path);
    it.path = ph_format("%s%s%s", parent->path, it.parent ? "/" : "", true_name ? true_name : it.name);
    it.whole_path = ph_path_join(folder, it.name);
    int status = add_item(self, &it, error);
    free(it.disk_path);
    free(it.path);
    free(it.whole_path);
    return status;
}

static int list_folder(scan *self, size_t index, ph_error *error) {
    char *path = ph_path_join(self->rules->save->folder, ph_entry_disk_path(&self->tree->at[index]));
    ph_fs_listing listing;
    ph_fs_info info = {0};
    int cause = ph_fs_list(path, &listing), status = 0;
    /* Taken after the listing, so that a rename during it shows. */
    if (!cause)
        cause = ph_fs_stat(path, &info);
    if (cause && (!index || !ph_fs_is_missing(cause)))
        status = ph_fs_fail(error, cause, "read", path);
    self->tree->at[index].stamp = stamp_of(&info);
    for (size_t i = 0; !status && i < listing.count; i++)
        status = add_name(self, (item){.parent = index, .parent_device = info.device, .name = listing.names[i]}, path,
                          error);
    ph_fs_listing_free(&listing);
    free(path);
    return status;
}

/* A substitute stands for a name that has since been given to another file. */
static int check_unique(const scan *self, ph_error *error) {
    for (const ph_entry *each = self->tree->at + 1; each < self->tree->at + self->tree->count; each++)
        if (strcmp(each[-1].path, each->path) == 0)
            return ph_fail(error, PH_ERR_IO, "In %s, both %s and %s stand for the name %s. Rename one of them.",
                           self->rules->save->folder, ph_entry_disk_path(each - 1), ph_entry_disk_path(each),
                           each->path);
    return 0;
}

int ph_tree_scan(ph_tree *tree, const ph_scan_rules *rules, ph_progress *progress, ph_error *error) {
    scan self = {.tree = tree, .rules = rules};
    ph_tree_add(tree, ph_strdup(""))->folder = true;
    int status = ph_substitutes_load(rules->save, &self.true_names, error);
    for (size_t i = 0; !status && i < (rules->top_only ? 1 : tree->count); i++)
        if (tree->at[i].folder && !(status = ph_progress_advance(progress, 0, error)))
            status = list_folder(&self, i, error);
    ph_tree_sort(tree);
    if (!status)
        status = check_unique(&self, error);
    ph_path_map_free(&self.true_names);
    ph_buf_free(&self.linked);
    return status;
}
