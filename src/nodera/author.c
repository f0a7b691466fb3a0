#include "nodera/author.h"

#include "nodera/internal.h"
#include "nodera/ownership.h"
#include "nodera/worlds.h"
#include "os/file.h"
#include "os/fs_path.h"
#include "world/archive.h"
#include "world/blob.h"

enum { MAX_FILE_BYTES = 4096 };

static ph_author author_of(ph_bytes file, const ph_hash *world) {
    ph_world_identity identity;
    if (!ph_world_identity_open(&identity, file) || memcmp(identity.world, world, PH_HASH_BYTES) != 0)
        return (ph_author){0};
    ph_author author = {.is_known = true, .id = identity.author};
    memcpy(author.key, identity.author_key, PH_KEY_BYTES);
    return author;
}

typedef struct {
    bool is_inside;
    ph_buf file;
} extraction;

/* The entries are in order, so the large region files, which come later, are never read. */
static int on_entry(void *context, const char *path, ph_error *error PH_UNUSED) {
    int order = ph_archive_path_compare(path, PH_AUTHOR_FILE);
    ((extraction *)context)->is_inside = order == 0;
    return order > 0 ? PH_ERR_CANCELLED : 0;
}

static int on_content(void *context, ph_bytes part, ph_error *error PH_UNUSED) {
    extraction *found = context;
    if (found->is_inside && found->file.len + part.len <= MAX_FILE_BYTES)
        ph_buf_put(&found->file, part.data, part.len);
    return 0;
}

static int on_end(void *context, ph_error *error PH_UNUSED) {
    return ((extraction *)context)->is_inside ? PH_ERR_CANCELLED : 0;
}

static int on_empty_folder(void *context PH_UNUSED, const char *path PH_UNUSED, ph_error *error PH_UNUSED) {
    return 0;
}

static int feed(void *reader, ph_bytes part, ph_error *error) {
    return ph_archive_reader_feed(reader, part, error);
}

ph_author ph_author_of_archive(ph_store *store, const ph_hash *world, const ph_hash *root, ph_progress *progress) {
    static const ph_archive_visitor visitor = {
        .begin = on_entry, .content = on_content, .end = on_end, .empty_folder = on_empty_folder};
    ph_manifest manifest;
    if (ph_archives_get(store, world, root, &manifest, NULL))
        return (ph_author){0};
    extraction found = {0};
    ph_archive_reader *reader = ph_archive_reader_new(&visitor, &found);
    ph_blob_read(store, &manifest, NULL, feed, reader, progress, NULL);
    ph_author author = author_of(ph_buf_bytes(&found.file), world);
    ph_archive_reader_free(reader);
    ph_buf_free(&found.file);
    ph_piece_list_free(&manifest.pieces);
    return author;
}

ph_author ph_author_of_folder(const char *folder, const ph_hash *world) {
    char *path = ph_path_join(folder, PH_AUTHOR_FILE);
    ph_buf file = {0};
    ph_author author =
        ph_file_read(path, MAX_FILE_BYTES, &file, NULL) ? (ph_author){0} : author_of(ph_buf_bytes(&file), world);
    ph_buf_free(&file);
    free(path);
    return author;
}

void ph_author_adopt(ph_nodera_node *node, const ph_hash *id, const ph_author *author) {
    ph_public_world *world = ph_registry_find(&node->registry, id);
    if (author->is_known && ph_public_world_is_kept(world) &&
        !ph_public_world_is_owned_by(world, node->keypair.public_key) &&
        ph_ownership_take_author(world, &author->id, author->key))
        ph_worlds_save(node, world);
}

typedef struct {
    ph_nodera_node *node;
    ph_hash world, root;
    ph_author author;
} read_job;

static int read_author(void *data, ph_store *store, ph_progress *progress, ph_error *error PH_UNUSED) {
    read_job *job = data;
    job->author = ph_author_of_archive(store, &job->world, &job->root, progress);
    return 0;
}

static void on_read(void *data, const ph_error *error PH_UNUSED) {
    const read_job *job = data;
    ph_author_adopt(job->node, &job->world, &job->author);
}

void ph_authors_read(ph_nodera_node *node) {
    size_t cursor = 0;
    for (const ph_public_world *world; (world = ph_registry_next(&node->registry, &cursor));) {
        const ph_held_version *copy = ph_public_world_newest(world, PH_ARCHIVE_LANE, true);
        if (copy && !world->has_author && !world->seal.len)
            ph_worker_run(node->bulk_worker, &(ph_task){.work = read_author, .done = on_read},
                          &(read_job){.node = node, .world = world->id, .root = copy->row.root}, sizeof(read_job));
    }
}
