/* The operations that stand in for what a page cannot do by itself. */
#include "base/json.h"
#include "daemon/operation.h"
#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"

#include <qrencode.h>
#include <sodium.h>
#include <strings.h>

/* Games save a screenshot of their whole window. */
#define MAX_PICTURE_BYTES (8 << 20)
#define MAX_LISTED 2000

static const ph_option qr_text = {.name = "text", .type = PH_OPTION_TEXT};
static const ph_option path = {.name = "path", .type = PH_OPTION_PATH, .fallback = "~"};

/* Each row is a string of 0 and 1. There are none if the text does not fit a code. */
static int qr(ph_request *request, ph_error *error PH_UNUSED) {
    const char *text = ph_args_text(&request->args, &qr_text);
    json_t *rows = json_array();
    QRcode *code = QRcode_encodeString(text ? text : "", 0, QR_ECLEVEL_M, QR_MODE_8, 1);
    for (int y = 0; code && y < code->width; y++) {
        char *row = ph_alloc((size_t)code->width + 1);
        for (int x = 0; x < code->width; x++)
            row[x] = code->data[y * code->width + x] & 1 ? '1' : '0';
        json_array_append_new(rows, json_string(row));
        free(row);
    }
    QRcode_free(code);
    ph_emit(request->events, "qr", json_pack("{so}", "rows", rows), NULL);
    ph_request_finish(request, NULL, NULL);
    return 0;
}

typedef struct {
    ph_request *request;
    json_t *fields; /* of the event, which is named after the operation */
} looking;

static void on_looked(void *data, const ph_error *error) {
    const looking *l = data;
    if (l->fields)
        ph_emit(l->request->events, l->request->operation->name, l->fields, NULL);
    ph_request_finish(l->request, NULL, error);
}

static int look(ph_request *request, int (*work)(void *, ph_store *, ph_progress *, ph_error *)) {
    ph_worker_run(ph_request_worker(request), &(ph_task){.work = work, .done = on_looked}, &(looking){request, NULL},
                  sizeof(looking));
    return 0;
}

static const char *picture_type(ph_bytes file) {
    return file.len > 4 && memcmp(file.data, "\x89PNG", 4) == 0        ? "png"
           : file.len > 3 && memcmp(file.data, "\xff\xd8\xff", 3) == 0 ? "jpeg"
                                                                       : NULL;
}

static int read_picture(void *data, ph_store *store PH_UNUSED, ph_progress *progress PH_UNUSED, ph_error *error) {
    looking *l = data;
    const char *given = ph_args_text(&l->request->args, &path);
    ph_buf file = {0};
    int status = ph_fs_is(given, PH_FS_FILE) ? ph_file_read(given, MAX_PICTURE_BYTES, &file, error) : 0;
    const char *type = picture_type(ph_buf_bytes(&file));
    if (!status && !type)
        status = ph_fail(error, PH_ERR_MALFORMED, "%s is no PNG or JPEG picture.", given);
    if (!status) {
        size_t text_bytes = sodium_base64_encoded_len(file.len, sodium_base64_VARIANT_ORIGINAL);
        char *text =
            sodium_bin2base64(ph_alloc(text_bytes), text_bytes, file.data, file.len, sodium_base64_VARIANT_ORIGINAL);
        l->fields = json_pack("{so}", "url", json_sprintf("data:image/%s;base64,%s", type, text));
        free(text);
    }
    ph_buf_free(&file);
    return status;
}

static int picture(ph_request *request, ph_error *error PH_UNUSED) {
    return look(request, read_picture);
}

static int by_name(const void *a, const void *b) {
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

/* The nearest folder that exists, since the path may be one that is yet to be made. */
static char *nearest_folder(const char *given) {
    char *folder = ph_strdup(given);
    for (bool is_root = false; !is_root && !ph_fs_is(folder, PH_FS_FOLDER);) {
        char *parent = ph_path_parent(folder);
        is_root = strcmp(parent, folder) == 0;
        free(folder);
        folder = parent;
    }
    return folder;
}

static int list_folder(void *data, ph_store *store PH_UNUSED, ph_progress *progress PH_UNUSED, ph_error *error) {
    looking *l = data;
    char *folder = nearest_folder(ph_args_text(&l->request->args, &path)), *parent = ph_path_parent(folder);
    ph_fs_listing listing;
    int cause = ph_fs_list(folder, &listing), status = cause ? ph_fs_fail(error, cause, "read", folder) : 0;
    if (listing.count)
        qsort(listing.names, listing.count, sizeof *listing.names, by_name);
    json_t *entries = json_array();
    for (size_t i = 0; i < PH_MIN(listing.count, MAX_LISTED); i++) {
        char *inside = ph_path_join(folder, listing.names[i]);
        json_array_append_new(entries, json_pack("{so so sb}", "name", ph_json_text(listing.names[i]), "path",
                                                 ph_json_text(inside), "folder", ph_fs_is(inside, PH_FS_FOLDER)));
        free(inside);
    }
    l->fields = json_pack("{so so? so sb}", "path", ph_json_text(folder), "parent",
                          strcmp(parent, folder) != 0 ? ph_json_text(parent) : NULL, "entries", entries, "more",
                          listing.count > MAX_LISTED);
    ph_fs_listing_free(&listing);
    free(parent);
    free(folder);
    return status;
}

static int browse(ph_request *request, ph_error *error PH_UNUSED) {
    return look(request, list_folder);
}

const ph_operation ph_page_operations[] = {
    {.name = "qr", .arguments = PH_ARGUMENTS(&qr_text), .run = qr},
    {.name = "picture", .arguments = PH_ARGUMENTS(&path), .run = picture},
    {.name = "browse", .arguments = PH_ARGUMENTS(&path), .run = browse},
    {0},
};
