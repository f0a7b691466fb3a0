#include "world/extras.h"

#include "world/archive.h"
#include "world/pages.h"

void ph_extras_take(ph_extras *extras, unsigned kind, ph_bytes value) {
    if (kind == PH_EXTRA_TIMES) {
        extras->has_attributes = true;
        extras->times.len = 0;
        ph_buf_put(&extras->times, value.data, value.len);
    } else if (kind == PH_EXTRA_EXECUTABLE && extras->executables.map.count < PH_ARCHIVE_MAX_FILES && value.len) {
        char *path = ph_memdup(value.data, value.len);
        ph_path_map_add(&extras->executables, path, "");
        free(path);
    } else if (kind == PH_EXTRA_EXCLUDE) {
        ph_excludes_add(&extras->excludes, value);
    }
}

/* Every entry starts a piece, so those before the reserved one are passed over after their first. */
static void read_reserved_entry(ph_store *store, const ph_piece_list *pieces, ph_buf *entry) {
    ph_buf content = {0};
    for (size_t i = 1; i < pieces->count && !ph_piece_read(store, &pieces->at[i].hash, &content, NULL);) {
        ph_reader reader = ph_reader_of(content.data, content.len);
        ph_bytes name = ph_read_sized(&reader, 4);
        uint64_t size = ph_read_be(&reader, 4), left = 8 + name.len + size;
        if (reader.failed)
            break;
        char *path = ph_memdup(name.data, name.len);
        int order = ph_archive_path_compare(path, PH_ARCHIVE_EXTRAS);
        free(path);
        if (order > 0 || (!order && size > PH_ARCHIVE_MAX_EXTRAS_BYTES))
            break;
        for (; left && i < pieces->count; left -= PH_MIN(left, pieces->at[i].len), i++) {
            if (!order && ph_piece_read(store, &pieces->at[i].hash, &content, NULL)) {
                entry->len = 0;
                break;
            }
            if (!order)
                ph_buf_put(entry, content.data, content.len);
        }
        if (!order)
            break;
    }
    ph_buf_free(&content);
}

void ph_extras_load(ph_store *store, const ph_head *head, ph_extras *extras) {
    ph_piece_list pieces = {0};
    ph_buf entry = {0};
    if (!ph_pages_read(store, head, &pieces, NULL))
        read_reserved_entry(store, &pieces, &entry);
    ph_reader reader = ph_reader_of(entry.data, entry.len);
    ph_read_sized(&reader, 4);
    ph_read_be(&reader, 4);
    while (reader.len && !reader.failed) {
        unsigned kind = (unsigned)ph_read_be(&reader, 1);
        ph_bytes value = ph_read_sized(&reader, 4);
        if (!reader.failed)
            ph_extras_take(extras, kind, value);
    }
    ph_buf_free(&entry);
    ph_piece_list_free(&pieces);
}

void ph_extras_free(ph_extras *extras) {
    ph_buf_free(&extras->times);
    ph_path_map_free(&extras->executables);
}
