#include "world/marker.h"

#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"

static const char MAGIC[] = "porthole marker\n";

enum { FORMAT = 2, FORMAT_1_CHOSEN = 1, MAX_BYTES = 65536 };

static void read_format_2(ph_reader *reader, ph_marker *marker) {
    ph_read_into(reader, &marker->restored, PH_HASH_BYTES);
    ph_read_into(reader, &marker->adapted, PH_HASH_BYTES);
    ph_bytes patterns = ph_read_sized(reader, 2);
    if (patterns.len)
        reader->failed |= !ph_excludes_add(&marker->excludes, (ph_bytes){patterns.data, patterns.len - 1});
}

int ph_marker_decode(ph_marker *marker, ph_bytes content, const char *path, ph_error *error) {
    *marker = (ph_marker){0};
    ph_reader reader = ph_reader_of(content.data, content.len);
    bool sound = ph_bytes_equal(ph_read_bytes(&reader, strlen(MAGIC)), ph_text_bytes(MAGIC));
    uint64_t format = ph_read_be(&reader, 1);
    if (sound && format > FORMAT)
        return ph_fail(error, PH_ERR_TOO_NEW, "%s was written by a newer Porthole. Update this one.", path);
    bool chosen = format == 1 && ph_read_be(&reader, 1) & FORMAT_1_CHOSEN;
    ph_bytes identity = ph_read_sized(&reader, 2), base = ph_read_sized(&reader, 2);
    marker->has_base = base.len;
    marker->was_format_1 = format == 1;
    if (format > 1)
        read_format_2(&reader, marker);
    if (sound && !reader.failed && ph_world_decode(&marker->world, identity) &&
        (!base.len || (ph_head_decode(&marker->base, base) && ph_hash_equal(&marker->base.world, &marker->world.id)))) {
        if (chosen)
            marker->restored = marker->base.id;
        return 0;
    }
    return ph_fail_because(error, PH_ERR_DAMAGED, "damaged_marker",
                           "%s is damaged. It says which world the folder is; the save itself is not affected. Delete "
                           "that file to go on as a new world.",
                           path);
}

void ph_marker_encode(ph_buf *out, const ph_marker *marker) {
    ph_buf_put(out, MAGIC, strlen(MAGIC));
    ph_buf_put_be(out, 1, FORMAT);
    ph_buf_put_sized(out, 2, ph_statement_bytes(&marker->world.identity));
    ph_buf_put_sized(out, 2, marker->has_base ? ph_statement_bytes(&marker->base.statement) : ph_text_bytes(""));
    ph_buf_put(out, &marker->restored, PH_HASH_BYTES);
    ph_buf_put(out, &marker->adapted, PH_HASH_BYTES);
    ph_buf_put_sized(out, 2, ph_excludes_bytes(&marker->excludes));
}

static char *marker_path(const char *path) {
    char *real_path;
    ph_save save;
    ph_save_real_path(path, &real_path, NULL);
    ph_save_init_as_found(&save, real_path ? real_path : path);
    char *found = ph_save_own_path(&save, "");
    ph_save_free(&save);
    free(real_path);
    return found;
}

int ph_marker_read(const char *path, ph_marker *marker, ph_error *error) {
    char *file = marker_path(path);
    ph_buf content = {0};
    int status = ph_file_read(file, MAX_BYTES, &content, error);
    if (!status)
        status = ph_marker_decode(marker, ph_buf_bytes(&content), file, error);
    ph_buf_free(&content);
    free(file);
    return status;
}

/* A kill in the middle of ph_file_replace leaves its draft, and this folder is the user's. */
static void remove_drafts(const char *file) {
    char *folder = ph_path_parent(file), *marker = ph_format("%s" PH_FILE_DRAFT "??????", ph_path_name(file));
    char *journal = ph_format("%s" PH_OWN_JOURNAL PH_FILE_DRAFT "??????", ph_path_name(file));
    ph_fs_listing listing;
    ph_fs_list(folder, &listing);
    for (size_t i = 0; i < listing.count; i++) {
        if (*listing.names[i] != '.' ||
            !(ph_path_matches(marker, listing.names[i]) || ph_path_matches(journal, listing.names[i])))
            continue;
        char *draft = ph_path_join(folder, listing.names[i]);
        ph_fs_remove(draft);
        free(draft);
    }
    ph_fs_listing_free(&listing);
    free(journal);
    free(marker);
    free(folder);
}

int ph_marker_write(const char *path, const ph_marker *marker, ph_error *error) {
    char *file = marker_path(path);
    ph_buf content = {0};
    ph_marker_encode(&content, marker);
    remove_drafts(file);
    int status = ph_file_replace(file, ph_buf_bytes(&content), error);
    ph_buf_free(&content);
    free(file);
    return status;
}
