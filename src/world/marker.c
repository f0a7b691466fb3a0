#include "world/marker.h"

#include "os/clock.h"
#include "os/file.h"
#include "world/db.h"
#include "world/history.h"
#include "world/scan.h"

#include <dirent.h>
#include <fnmatch.h>
#include <unistd.h>

static const char MAGIC[] = "porthole marker\n";

enum { FORMAT = 2, FORMAT_1_CHOSEN = 1, MAX_BYTES = 65536 };

static int decode(ph_marker *marker, ph_bytes content, const char *path, ph_error *error) {
    *marker = (ph_marker){0};
    ph_reader reader = ph_reader_of(content.data, content.len);
    bool sound = ph_bytes_equal(ph_read_bytes(&reader, strlen(MAGIC)), ph_text_bytes(MAGIC));
    uint64_t format = ph_read_be(&reader, 1);
    if (sound && format > FORMAT)
        return ph_fail(error, PH_ERR_TOO_NEW, "%s was written by a newer Porthole. Update this one.", path);
    bool chosen = format == 1 && ph_read_be(&reader, 1) & FORMAT_1_CHOSEN;
    ph_bytes identity = ph_read_sized(&reader, 2), base = ph_read_sized(&reader, 2);
    marker->has_base = base.len;
    if (format > 1)
        ph_read_into(&reader, &marker->restored, PH_HASH_BYTES);
    if (sound && !reader.failed && ph_world_decode(&marker->world, identity) &&
        (!base.len || (ph_head_decode(&marker->base, base) && ph_hash_equal(&marker->base.world, &marker->world.id)))) {
        if (chosen)
            marker->restored = marker->base.id;
        return 0;
    }
    return ph_fail(
        error, PH_ERR_DAMAGED,
        "%s is damaged. It says which world the folder is; the save itself is not affected. Delete that file "
        "to go on as a new world, or get the old one back with `porthole world restore`.",
        path);
}

int ph_marker_read(const char *folder, ph_marker *marker, ph_error *error) {
    char *path = ph_format("%s/" PH_MARKER_NAME, folder);
    ph_buf content = {0};
    int status = ph_file_read(path, MAX_BYTES, &content, error);
    if (!status)
        status = decode(marker, ph_buf_bytes(&content), path, error);
    ph_buf_free(&content);
    free(path);
    return status;
}

/* A kill in the middle of ph_file_replace leaves its draft, and this folder is the user's. */
static void remove_drafts(const char *path) {
    DIR *folder = opendir(path);
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        if (fnmatch(PH_MARKER_NAME PH_FILE_DRAFT "??????", entry->d_name, 0) == 0)
            unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
}

int ph_marker_write(const char *folder, const ph_marker *marker, ph_error *error) {
    char *path = ph_format("%s/" PH_MARKER_NAME, folder);
    ph_buf content = {0};
    ph_buf_put(&content, MAGIC, strlen(MAGIC));
    ph_buf_put_be(&content, 1, FORMAT);
    ph_buf_put_sized(&content, 2, ph_statement_bytes(&marker->world.identity));
    ph_buf_put_sized(&content, 2, marker->has_base ? ph_statement_bytes(&marker->base.statement) : ph_text_bytes(""));
    ph_buf_put(&content, &marker->restored, PH_HASH_BYTES);
    remove_drafts(folder);
    int status = ph_file_replace(path, ph_buf_bytes(&content), error);
    ph_buf_free(&content);
    free(path);
    return status;
}

/* Of two processes that find no marker, one founds the world and the other reads it. */
static int read_or_found(ph_store *store, const char *real_path, const ph_keypair *owner, ph_marker *marker,
                         ph_error *error) {
    int status = ph_db_begin(store, error);
    if (!status && (status = ph_marker_read(real_path, marker, error)) == PH_ERR_NOT_FOUND) {
        *marker = (ph_marker){0};
        ph_world_found(&marker->world, strrchr(real_path, '/') + 1, owner, ph_unix_ms());
        status = ph_marker_write(real_path, marker, error);
    }
    if (!status)
        status = ph_store_add_world(store, &marker->world, error);
    if (!status && marker->has_base)
        status = ph_history_add(store, &marker->base, error);
    /* Format 1 did not say which version was the newest when an older one was chosen. */
    if (!status && marker->has_base && ph_hash_equal(&marker->restored, &marker->base.id))
        status = ph_history_newest(store, &marker->world.id, PH_HELD_HEAD, &marker->base, error);
    return ph_db_finish(store, status, error);
}

int ph_marker_claim(ph_store *store, const char *folder, const ph_keypair *owner, ph_marker *marker, ph_error *error) {
    char *real_path;
    int status = ph_save_folder_resolve(store, folder, &real_path, error);
    if (!status)
        status = read_or_found(store, real_path, owner, marker, error);
    free(real_path);
    return status;
}
