#include "world/archive.h"

#include <assert.h>

static int on_path(void *context PH_UNUSED, const char *path, ph_error *error PH_UNUSED) {
    char *framed = ph_format("/%s/", path);
    assert(*path && *path != '/' && !strstr(framed, "/../"));
    free(framed);
    return 0;
}

static int on_content(void *context PH_UNUSED, ph_bytes part PH_UNUSED, ph_error *error PH_UNUSED) {
    return 0;
}

static int on_end(void *context PH_UNUSED, ph_error *error PH_UNUSED) {
    return 0;
}

/* The verdict must not depend on how the bytes were cut. */
static int read_in_parts(ph_bytes body, size_t part_bytes) {
    static const ph_archive_visitor visitor = {on_path, on_content, on_end, on_path, NULL};
    ph_archive_reader *reader = ph_archive_reader_new(&visitor, NULL);
    int status = ph_archive_reader_feed(reader, (ph_bytes){(const uint8_t *)"NARCHIV1\0\0\0", 11}, NULL);
    for (size_t at = 0; !status && at < body.len; at += part_bytes)
        status = ph_archive_reader_feed(reader, (ph_bytes){body.data + at, PH_MIN(part_bytes, body.len - at)}, NULL);
    if (!status)
        status = ph_archive_reader_finish(reader, NULL);
    ph_archive_reader_free(reader);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    assert(read_in_parts((ph_bytes){data, size}, 3) == read_in_parts((ph_bytes){data, size}, size));
    return 0;
}
