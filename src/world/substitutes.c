#include "world/substitutes.h"

#include "base/text.h"
#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"

#include <strings.h>

static const char MAGIC[] = "porthole names\n";

enum { FORMAT = 1, MAX_LIST_BYTES = 256 << 20, SHOWN_BYTES = 100 };

bool ph_name_is_usable(const char *name, bool at_top) {
    bool is_ours = strncasecmp(name, PH_MARKER_NAME, strlen(PH_MARKER_NAME)) == 0 &&
                   (at_top || ph_path_matches("*" PH_OWN_MOVING, name));
    return !is_ours && ph_path_is_safe_name(ph_text_bytes(name));
}

char *ph_substitute_for(const char *name) {
    ph_hash hash = ph_hash_of(ph_text_bytes(name));
    char tag[9], shown[SHOWN_BYTES];
    for (char *each = ph_text_clean(shown, sizeof shown, ph_text_bytes(name)); *each; each++)
        if (strchr("\\:*?\"<>|", *each) || (!each[1] && strchr(". ", *each)))
            *each = '_';
    return ph_format("%s~%s", ph_hex(tag, &hash, sizeof tag / 2), shown);
}

void ph_substitutes_put(ph_buf *list, const char *disk_path, const char *true_name) {
    if (!list->len) {
        ph_buf_put(list, MAGIC, strlen(MAGIC));
        ph_buf_put_be(list, 1, FORMAT);
    }
    ph_buf_put_sized(list, 2, ph_text_bytes(disk_path));
    ph_buf_put_sized(list, 2, ph_text_bytes(true_name));
}

static int decode(ph_bytes content, const char *path, ph_path_map *true_names, ph_error *error) {
    ph_reader reader = ph_reader_of(content.data, content.len);
    bool sound = ph_bytes_equal(ph_read_bytes(&reader, strlen(MAGIC)), ph_text_bytes(MAGIC));
    if (sound && ph_read_be(&reader, 1) > FORMAT)
        return ph_fail(error, PH_ERR_TOO_NEW, "%s was written by a newer Porthole. Update this one.", path);
    while (sound && reader.len) {
        ph_bytes disk_path = ph_read_sized(&reader, 2), name = ph_read_sized(&reader, 2);
        if (!(sound = !reader.failed && name.len && !memchr(name.data, '/', name.len)))
            break;
        char *key = ph_memdup(disk_path.data, disk_path.len), *value = ph_memdup(name.data, name.len);
        ph_path_map_add(true_names, key, value);
        free(key);
        free(value);
    }
    return sound && !reader.failed
               ? 0
               : ph_fail(error, PH_ERR_DAMAGED,
                         "%s is damaged. It holds the true names of files that this disk cannot name. Delete it to "
                         "keep the names that they have now.",
                         path);
}

int ph_substitutes_load(const ph_save *save, ph_path_map *true_names, ph_error *error) {
    char *path = ph_save_own_path(save, PH_OWN_NAMES);
    ph_buf content = {0};
    int status = 0;
    if (ph_fs_exists(path) && !(status = ph_file_read(path, MAX_LIST_BYTES, &content, error)))
        status = decode(ph_buf_bytes(&content), path, true_names, error);
    ph_buf_free(&content);
    free(path);
    return status;
}
