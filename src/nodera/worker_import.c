#include "nodera/worker_import.h"

#include "base/log.h"
#include "base/text.h"
#include "nodera/internal.h"
#include "nodera/nodera_home.h"
#include "nodera/ownership.h"
#include "nodera/registry_store.h"
#include "nodera/worlds.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "wire/nodera_files.h"

#include <sodium.h>

#define IMPORTED_RECORD_KIND "nodera-archives" /* its value is its format, 1 */

enum { MAX_OBJECT_BYTES = 4096, MAX_WORLDS_FILE_BYTES = 4 << 20, MAX_MANIFEST_BYTES = 16 << 20 };

int ph_worker_import_identity(ph_node_id *id, ph_keypair *keypair, ph_error *error) {
    ph_buf file = {0};
    int status = PH_ERR_NOT_FOUND;
    for (int in_state_folder = 0; status == PH_ERR_NOT_FOUND && in_state_folder < 2; in_state_folder++) {
        char *path = ph_nodera_path("IDENTITY_FILE", in_state_folder, "worker-identity.bin");
        status = ph_file_read(path, MAX_OBJECT_BYTES, &file, error);
        if (!status && !ph_node_key_decode(id, keypair, ph_buf_bytes(&file)))
            status = ph_fail(error, PH_ERR_DAMAGED, "%s is damaged. Restore it from a backup, or move it aside.", path);
        free(path);
    }
    if (file.data)
        sodium_memzero(file.data, file.len);
    ph_buf_free(&file);
    return status == PH_ERR_NOT_FOUND ? 0 : status;
}

static void import_row(ph_nodera_node *node, const ph_worlds_file_row *row) {
    ph_hash id = ph_hash_from(row->world);
    char hex[PH_HASH_TEXT_BYTES];
    bool is_named = !ph_bytes_equal(row->name, ph_text_bytes(ph_hex(hex, &id, sizeof id)));
    ph_public_world *world;
    if (!ph_hash_is_set(&id) || ph_registry_find(&node->registry, &id) ||
        ph_registry_enter(&node->registry, &id, row->supporting ? PH_WORLD_JOINED : PH_WORLD_HOSTED,
                          is_named ? row->name : (ph_bytes){0}, (uint64_t)PH_MAX(row->added_at, 1), &world, NULL))
        return;
    world->updated_at = (uint64_t)PH_MAX(row->updated_at, 1);
    ph_ownership_take_claim(world, row->claim);
    ph_worlds_save(node, world);
}

static void import_rows(ph_nodera_node *node) {
    char *path = ph_nodera_path("WORLDS_FILE", true, "worlds.dat");
    ph_buf file = {0};
    ph_arena arena = {0};
    ph_worlds_file worlds;
    if (!ph_file_read(path, MAX_WORLDS_FILE_BYTES, &file, NULL) &&
        ph_canonical_decode(ph_worlds_file_schema(), &worlds, ph_buf_bytes(&file), &arena))
        for (size_t i = 0; i < worlds.rows.count; i++)
            import_row(node, &worlds.rows.items[i]);
    ph_arena_free(&arena);
    ph_buf_free(&file);
    free(path);
}

static bool read_in(const char *folder, const char *name, size_t max_bytes, ph_buf *out) {
    char *path = ph_path_join(folder, name);
    out->len = 0;
    int status = ph_file_read(path, max_bytes, out, NULL);
    free(path);
    return !status;
}

static void import_tombstones(ph_nodera_node *node) {
    char *folder = ph_nodera_path("TOMBSTONE_DIR", true, "deleted");
    ph_fs_listing listing;
    ph_buf file = {0};
    ph_fs_list(folder, &listing);
    for (size_t i = 0; i < listing.count; i++) {
        ph_deletion_record record;
        if (!ph_path_matches("*.tombstone", listing.names[i]) ||
            !read_in(folder, listing.names[i], MAX_OBJECT_BYTES, &file) ||
            ph_tombstone_has_expired(ph_buf_bytes(&file), ph_unix_ms()) ||
            !ph_deletion_record_open(&record, PH_TOMBSTONE, ph_buf_bytes(&file)))
            continue;
        ph_hash id = ph_hash_from((ph_bytes){record.world, PH_HASH_BYTES});
        ph_public_world *world = ph_registry_find(&node->registry, &id) ? NULL : ph_registry_get(&node->registry, &id);
        if (world && ph_ownership_take_claim(world, record.ownership.raw) &&
            ph_ownership_take_deletion(world, PH_TOMBSTONE, &record, ph_unix_ms()))
            world->added_at = (uint64_t)PH_MAX(record.issued_at, 1);
    }
    ph_fs_listing_free(&listing);
    ph_buf_free(&file);
    free(folder);
}

/* A manifest's file is WORLD__LANE__ROOT.manifest, each part in hex. */
static char *manifest_pattern(const ph_hash *world, bool only_archives) {
    char id[PH_HASH_TEXT_BYTES] = "*", lane[2 * sizeof PH_ARCHIVE_LANE] = "*";
    if (world)
        ph_hex(id, world, sizeof *world);
    if (only_archives)
        ph_hex(lane, PH_ARCHIVE_LANE, strlen(PH_ARCHIVE_LANE));
    return ph_format("%s__%s__*.manifest", id, lane);
}

typedef struct {
    ph_nodera_node *node;
    ph_hash world;
    char *folder;
    uint64_t encrypted_version; /* the newest, if that is encrypted; older ones may be in the clear, and stay out */
    ph_holdings holdings;
} archive_job;

static int import_version(const archive_job *job, ph_store *store, ph_bytes encoded, ph_progress *progress,
                          ph_error *error) {
    ph_manifest manifest;
    if (!ph_manifest_decode(&manifest, encoded))
        return 0;
    ph_piece_list_free(&manifest.pieces);
    if (manifest.version < job->encrypted_version && strcmp(manifest.lane, PH_ARCHIVE_LANE) == 0)
        return 0;
    char hash[PH_HASH_TEXT_BYTES];
    ph_hex(hash, &manifest.blob_hash, PH_HASH_BYTES);
    char *path = ph_format("%s/content/%.2s/%.2s/%s.bin", job->folder, hash, hash + 2, hash);
    uv_file file = ph_fs_open(path, PH_FS_READ);
    int status = file < 0 ? PH_ERR_DAMAGED : ph_registry_store_add(store, &job->world, encoded, file, progress, error);
    if (status == PH_ERR_DAMAGED)
        ph_log("public: %s is missing or damaged, and is left out", path);
    ph_fs_close(file);
    free(path);
    return status == PH_ERR_DAMAGED ? 0 : status;
}

static int import_versions(const archive_job *job, ph_store *store, ph_progress *progress, ph_error *error) {
    char *folder = ph_path_join(job->folder, "manifests"), *pattern = manifest_pattern(&job->world, false);
    ph_fs_listing listing;
    ph_buf file = {0};
    int status = 0;
    ph_fs_list(folder, &listing);
    for (size_t i = 0; !status && i < listing.count; i++)
        if (ph_path_matches(pattern, listing.names[i]) && read_in(folder, listing.names[i], MAX_MANIFEST_BYTES, &file))
            status = import_version(job, store, ph_buf_bytes(&file), progress, error);
    ph_fs_listing_free(&listing);
    ph_buf_free(&file);
    free(pattern);
    free(folder);
    return status;
}

/* The record is empty while an import is under way. A world that has versions here and no record was played on since
 * the worker left, under numbers that began again, and the worker's higher ones would pass for newer. */
static int import_archives(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    archive_job *job = data;
    const ph_hash *none = &(ph_hash){0};
    ph_bytes key = ph_hash_bytes(&job->world);
    ph_buf record = {0};
    bool was_begun = ph_record_get(store, none, IMPORTED_RECORD_KIND, key, &record, NULL) == 0, is_done = record.len;
    ph_buf_free(&record);
    int status = ph_holdings_read(store, &job->world, &job->holdings, error);
    if (status || is_done)
        return status;
    if ((was_begun || !job->holdings.count) &&
        !(status = ph_record_put(store, none, IMPORTED_RECORD_KIND, key, ph_text_bytes(""), error)))
        status = import_versions(job, store, progress, error);
    if (!status)
        status = ph_record_put(store, none, IMPORTED_RECORD_KIND, key, ph_text_bytes("\1"), error);
    return status ? status : ph_holdings_read(store, &job->world, &job->holdings, error);
}

static void on_imported(void *data, const ph_error *error) {
    archive_job *job = data;
    if (error)
        ph_emit_notice_because(job->node->config.events, "import_failed", error->cause,
                               "Nodera's copy of a world could not be taken in. %s", error->message);
    else
        ph_worlds_take_holdings(job->node, &job->world, &job->holdings);
}

static void release(void *data) {
    archive_job *job = data;
    ph_holdings_free(&job->holdings);
    free(job->folder);
}

typedef struct {
    ph_hash world;
    uint64_t version;
    bool is_encrypted;
} newest_version;

static void note_version(ph_map *newest, const char *name, ph_bytes encoded) {
    char hex[PH_HASH_TEXT_BYTES];
    ph_hash id;
    ph_manifest manifest;
    if (!ph_unhex(&id, sizeof id, ph_text_clean(hex, sizeof hex, ph_text_bytes(name))) ||
        !ph_manifest_decode(&manifest, encoded))
        return;
    ph_piece_list_free(&manifest.pieces);
    newest_version *known = ph_map_get(newest, &id);
    if (!known)
        ph_map_add(newest, known = ph_memdup(&(newest_version){.world = id}, sizeof *known));
    if (manifest.version > known->version)
        *known = (newest_version){id, manifest.version, manifest.encrypted};
}

/* The number counts even where the bytes are gone: replicas that hold it take only a higher one. */
static void import_world(ph_nodera_node *node, const char *folder, const newest_version *newest) {
    ph_public_world *world = ph_registry_get(&node->registry, &newest->world);
    if (world && newest->version > world->last_version) {
        world->last_version = newest->version;
        world->locked |= newest->is_encrypted && !world->holdings.count && !ph_public_world_is_deleted(world);
        ph_worlds_save(node, world);
    }
    if (!world || ph_public_world_is_deleted(world) || node->config.passing)
        return;
    archive_job job = {.node = node,
                       .world = world->id,
                       .folder = ph_strdup(folder),
                       .encrypted_version = newest->is_encrypted ? newest->version : 0};
    ph_worker_run(node->bulk_worker, &(ph_task){.work = import_archives, .done = on_imported, .release = release}, &job,
                  sizeof job);
}

static void import_archive_folder(ph_nodera_node *node) {
    char *folder = ph_nodera_path("ARCHIVE_DIR", false, "archive"), *manifests = ph_path_join(folder, "manifests");
    char *pattern = manifest_pattern(NULL, true);
    ph_map newest = PH_MAP(newest_version, world);
    ph_fs_listing listing;
    ph_buf file = {0};
    ph_fs_list(manifests, &listing);
    for (size_t i = 0; i < listing.count; i++)
        if (ph_path_matches(pattern, listing.names[i]) &&
            read_in(manifests, listing.names[i], MAX_MANIFEST_BYTES, &file))
            note_version(&newest, listing.names[i], ph_buf_bytes(&file));
    size_t cursor = 0;
    for (const newest_version *each; (each = ph_map_next(&newest, &cursor));)
        import_world(node, folder, each);
    ph_map_free_all(&newest);
    ph_fs_listing_free(&listing);
    ph_buf_free(&file);
    free(pattern);
    free(manifests);
    free(folder);
}

void ph_worker_import_worlds(ph_nodera_node *node) {
    import_rows(node);
    import_tombstones(node);
    import_archive_folder(node);
}
