#include "world/archive.h"

#include "base/text.h"

static const uint8_t MAGIC[8] = {'N', 'A', 'R', 'C', 'H', 'I', 'V', '1'};

enum { HEADER_BYTES = sizeof MAGIC + 4 };

typedef enum { AT_HEADER, AT_PATH_LENGTH, AT_PATH, AT_CONTENT, AT_EXTRAS, AT_END } stage;

struct ph_archive_reader {
    const ph_archive_visitor *visitor;
    void *context;
    stage stage;
    size_t wanted; /* bytes until the stage ends */
    uint32_t entries_left;
    ph_buf field; /* what the stage has gathered; content is passed on instead */
};

/* UTF-16 puts U+E000 to U+FFFF, whose UTF-8 starts with EE or EF, after the characters above them. */
static int byte_rank(uint8_t byte) {
    return byte == 0xee || byte == 0xef ? byte + 0x100 : byte;
}

int ph_archive_path_compare(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    return byte_rank((uint8_t)*a) - byte_rank((uint8_t)*b);
}

bool ph_archive_path_safe(ph_bytes path) {
    if (!path.len || path.len > PH_ARCHIVE_MAX_PATH_BYTES || memchr(path.data, 0, path.len) || !ph_utf8_valid(path))
        return false;
    for (size_t start = 0, end = 0; end <= path.len; end++) {
        if (end < path.len && path.data[end] != '/')
            continue;
        if (end - start <= 2 && memcmp(path.data + start, "..", end - start) == 0)
            return false; /* "", "." or ".." */
        start = end + 1;
    }
    return true;
}

void ph_archive_put_header(ph_buf *out, uint32_t entries) {
    ph_buf_put(out, MAGIC, sizeof MAGIC);
    ph_buf_put_be(out, 4, entries);
}

void ph_archive_put_entry(ph_buf *out, const char *path, uint32_t content_bytes) {
    ph_buf_put_sized(out, 4, ph_text_bytes(path));
    ph_buf_put_be(out, 4, content_bytes);
}

ph_archive_reader *ph_archive_reader_new(const ph_archive_visitor *visitor, void *context) {
    ph_archive_reader *reader = ph_alloc(sizeof *reader);
    *reader = (ph_archive_reader){.visitor = visitor, .context = context, .wanted = HEADER_BYTES};
    return reader;
}

void ph_archive_reader_free(ph_archive_reader *reader) {
    if (reader)
        ph_buf_free(&reader->field);
    free(reader);
}

static int malformed(ph_error *error, const char *fault) {
    return ph_fail(error, PH_ERR_MALFORMED, "This is not a sound world archive: %s.", fault);
}

static int copy_path(char out[PH_ARCHIVE_MAX_PATH_BYTES + 1], ph_bytes path, ph_error *error) {
    if (!ph_archive_path_safe(path))
        return ph_fail(error, PH_ERR_REFUSED,
                       "This version holds the unsafe name \"%s\", so it was not written. Take another version.",
                       ph_text_clean(out, 200, path));
    memcpy(out, path.data, path.len);
    out[path.len] = 0;
    return 0;
}

static int enter(ph_archive_reader *reader, stage next, size_t wanted) {
    reader->stage = next;
    reader->wanted = wanted;
    reader->field.len = 0;
    return 0;
}

static int next_entry(ph_archive_reader *reader) {
    return reader->entries_left-- ? enter(reader, AT_PATH_LENGTH, 4) : enter(reader, AT_END, 0);
}

static int begin_entry(ph_archive_reader *reader, ph_reader *field, ph_error *error) {
    char path[PH_ARCHIVE_MAX_PATH_BYTES + 1];
    int status = copy_path(path, ph_read_bytes(field, field->len - 4), error);
    if (status)
        return status;
    size_t content_bytes = ph_read_be(field, 4);
    if (strcmp(path, PH_ARCHIVE_EXTRAS) == 0)
        return content_bytes > PH_ARCHIVE_MAX_EXTRAS_BYTES ? malformed(error, "it lists too many folders")
                                                           : enter(reader, AT_EXTRAS, content_bytes);
    enter(reader, AT_CONTENT, content_bytes);
    return reader->visitor->begin(reader->context, path, error);
}

static int read_extras(ph_archive_reader *reader, ph_reader *field, ph_error *error) {
    int status = 0;
    while (!status && field->len) {
        char path[PH_ARCHIVE_MAX_PATH_BYTES + 1];
        uint64_t kind = ph_read_be(field, 1);
        ph_bytes value = ph_read_sized(field, 4);
        if (field->failed)
            return malformed(error, "its list of folders is cut short");
        if (kind == PH_EXTRA_EMPTY_FOLDER && !(status = copy_path(path, value, error)))
            status = reader->visitor->empty_folder(reader->context, path, error);
        if (kind != PH_EXTRA_EMPTY_FOLDER && reader->visitor->extra)
            reader->visitor->extra(reader->context, (unsigned)kind, value);
    }
    return status;
}

static int end_stage(ph_archive_reader *reader, ph_error *error) {
    ph_reader field = ph_reader_of(reader->field.data, reader->field.len);
    switch (reader->stage) {
    case AT_HEADER:
        if (!ph_bytes_equal(ph_read_bytes(&field, sizeof MAGIC), (ph_bytes){MAGIC, sizeof MAGIC}))
            return malformed(error, "it does not start like one");
        reader->entries_left = ph_read_be(&field, 4);
        return reader->entries_left > PH_ARCHIVE_MAX_FILES + 1 ? malformed(error, "it has over a million files")
                                                               : next_entry(reader);
    case AT_PATH_LENGTH: {
        size_t path_bytes = ph_read_be(&field, 4);
        return path_bytes > PH_ARCHIVE_MAX_PATH_BYTES ? malformed(error, "a name is too long")
                                                      : enter(reader, AT_PATH, path_bytes + 4);
    }
    case AT_PATH:
        return begin_entry(reader, &field, error);
    default: {
        int status = reader->stage == AT_EXTRAS ? read_extras(reader, &field, error)
                                                : reader->visitor->end(reader->context, error);
        return status ? status : next_entry(reader);
    }
    }
}

int ph_archive_reader_feed(ph_archive_reader *reader, ph_bytes part, ph_error *error) {
    int status = 0;
    for (ph_reader rest = ph_reader_of(part.data, part.len); !status && rest.len;) {
        if (reader->stage == AT_END)
            return malformed(error, "something follows its last file");
        ph_bytes taken = ph_read_bytes(&rest, PH_MIN(rest.len, reader->wanted));
        reader->wanted -= taken.len;
        if (reader->stage == AT_CONTENT)
            status = reader->visitor->content(reader->context, taken, error);
        else
            ph_buf_put(&reader->field, taken.data, taken.len);
        while (!status && !reader->wanted && reader->stage != AT_END)
            status = end_stage(reader, error);
    }
    return status;
}

int ph_archive_reader_finish(const ph_archive_reader *reader, ph_error *error) {
    return reader->stage == AT_END ? 0 : malformed(error, "it is cut short");
}
