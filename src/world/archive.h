/* Nodera's archive: a count, then each file's path and content. It is written and read as a stream. No I/O. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#define PH_ARCHIVE_MAX_FILES 1000000
#define PH_ARCHIVE_MAX_FILE_BYTES UINT32_MAX
#define PH_ARCHIVE_MAX_PATH_BYTES 2048

/* The entry that holds what the format cannot. It has the name of the marker, which no archive holds. Its content is
 * records of a kind byte and a value with a 4-byte length; unknown kinds are skipped. */
#define PH_ARCHIVE_EXTRAS ".porthole-world"
#define PH_ARCHIVE_MAX_EXTRAS_BYTES (32 << 20)
enum {
    PH_EXTRA_EMPTY_FOLDER = 1, /* its path */
    PH_EXTRA_TIMES,            /* for each file in turn, when it was last written: nanoseconds since 1970, in 8 bytes */
    PH_EXTRA_EXECUTABLE,       /* the path of a file that can be run */
    PH_EXTRA_EXCLUDE,          /* a pattern of what was left out */
};

/* The order of entries, which is by UTF-16 code unit. */
int ph_archive_path_compare(const char *a, const char *b);
/* True if it is UTF-8 and can only name something inside the folder. */
bool ph_archive_path_safe(ph_bytes path);

void ph_archive_put_header(ph_buf *out, uint32_t entries);
/* The content follows it. */
void ph_archive_put_entry(ph_buf *out, const char *path, uint32_t content_bytes);

/* An error from any of these ends the reading. Paths are safe, but may repeat. */
typedef struct {
    int (*begin)(void *context, const char *path, ph_error *error);
    int (*content)(void *context, ph_bytes part, ph_error *error);
    int (*end)(void *context, ph_error *error);
    int (*empty_folder)(void *context, const char *path, ph_error *error);
    void (*extra)(void *context, unsigned kind, ph_bytes value); /* any other kind; may be NULL */
} ph_archive_visitor;

typedef struct ph_archive_reader ph_archive_reader;

ph_archive_reader *ph_archive_reader_new(const ph_archive_visitor *visitor, void *context);
void ph_archive_reader_free(ph_archive_reader *reader);
/* PH_ERR_REFUSED for an unsafe path, PH_ERR_MALFORMED for anything else that is wrong. */
int ph_archive_reader_feed(ph_archive_reader *reader, ph_bytes part, ph_error *error);
/* PH_ERR_MALFORMED unless the archive has ended. */
int ph_archive_reader_finish(const ph_archive_reader *reader, ph_error *error);
