/* The calls of os/fs.h that take a folder with all that is in it. */
#include "os/fs.h"
#include "os/fs_native.h"
#include "os/fs_path.h"

enum { COPY_BYTES = 1 << 20 };

typedef struct {
    char *path;
    ph_fs_info info;
} node;

typedef struct {
    node *at;
    size_t count;
} node_list;

/* Lists `root` and what is under it on the same file system, each folder before its content. */
static int list_tree(const char *root, node_list *nodes) {
    ph_buf found = {0};
    node first = {ph_strdup(root), {0}};
    int cause = ph_fs_lstat(root, &first.info);
    ph_buf_put(&found, &first, sizeof first);
    for (size_t i = 0; !cause && i < found.len / sizeof first; i++) {
        node parent = ((node *)found.data)[i];
        ph_fs_listing listing = {0};
        if (parent.info.kind == PH_FS_FOLDER && parent.info.device == first.info.device)
            cause = ph_fs_list(parent.path, &listing);
        for (size_t k = 0; !cause && k < listing.count; k++) {
            node child = {ph_path_join(parent.path, listing.names[k]), {0}};
            cause = ph_fs_lstat(child.path, &child.info);
            ph_buf_put(&found, &child, sizeof child);
        }
        ph_fs_listing_free(&listing);
    }
    *nodes = (node_list){(node *)found.data, found.len / sizeof first};
    return cause;
}

static void free_nodes(node_list *nodes) {
    for (size_t i = 0; i < nodes->count; i++)
        free(nodes->at[i].path);
    free(nodes->at);
}

int ph_fs_remove_tree(const char *path) {
    node_list nodes;
    int cause = list_tree(path, &nodes);
    for (size_t i = 0; !cause && i < nodes.count; i++)
        if (nodes.at[i].info.kind == PH_FS_FOLDER && !(nodes.at[i].info.permissions & 0200))
            ph_fs_set_permissions(nodes.at[i].path, 0700);
    for (size_t i = nodes.count; !cause && i-- > 0;)
        cause = ph_fs_remove(nodes.at[i].path);
    free_nodes(&nodes);
    return ph_fs_is_missing(cause) && !ph_fs_exists(path) ? 0 : cause;
}

static int copy_file(const node *from, const char *to) {
    uv_file source = ph_fs_open(from->path, PH_FS_READ), copy = source < 0 ? source : ph_fs_open(to, PH_FS_CREATE);
    uint8_t *part = ph_alloc(COPY_BYTES);
    int cause = PH_MIN(copy, 0);
    for (int64_t got; !cause && (got = ph_fs_read(source, part, COPY_BYTES, PH_FS_NEXT));)
        cause = got < 0 ? (int)got : ph_fs_write(copy, (ph_bytes){part, (size_t)got});
    free(part);
    ph_fs_close(source);
    int closed = ph_fs_close(copy);
    if (cause || closed)
        return cause ? cause : closed;
    /* Not every file system keeps these. */
    ph_fs_set_modified(to, from->info.modified_ns);
    ph_fs_set_permissions(to, from->info.permissions);
    return 0;
}

int ph_fs_copy_tree(const char *from, const char *to) {
    node_list nodes;
    int cause = list_tree(from, &nodes);
    for (const node *each = nodes.at; !cause && each < nodes.at + nodes.count; each++) {
        char *copy = ph_format("%s%s", to, each->path + strlen(from));
        cause = each->info.kind == PH_FS_FOLDER ? ph_fs_make_folder(copy, false)
                : each->info.kind == PH_FS_FILE ? copy_file(each, copy)
                                                : UV_ENOTSUP;
        free(copy);
    }
    free_nodes(&nodes);
    return cause;
}

static int sync_file(const char *path) {
    uv_file file = ph_fs_open(path, PH_FS_UPDATE);
    int cause = file < 0 ? file : ph_fs_sync(file);
    ph_fs_close(file);
    return cause;
}

int ph_fs_sync_tree(const char *path) {
    int cause = ph_native_sync_file_system(path);
    if (cause != UV_ENOSYS)
        return cause;
    node_list nodes;
    cause = list_tree(path, &nodes);
    for (const node *each = nodes.at; !cause && each < nodes.at + nodes.count; each++)
        if (each->info.kind == PH_FS_FOLDER)
            cause = ph_fs_sync_folder(each->path);
        else if (each->info.kind == PH_FS_FILE && each->info.permissions & 0200)
            cause = sync_file(each->path);
    free_nodes(&nodes);
    return cause;
}
