#include "os/file.h"

#include "os/fs.h"
#include "os/fs_path.h"

int ph_file_read(const char *path, size_t max_bytes, ph_buf *out, ph_error *error) {
    enum { STEP_BYTES = 16384 };
    uv_file file = ph_fs_open(path, PH_FS_READ_STREAM);
    if (file < 0)
        return ph_fs_fail(error, file, "read", path);
    size_t start = out->len;
    int status = 0;
    for (int64_t got = STEP_BYTES; !status && got == STEP_BYTES;) {
        if ((got = ph_fs_read(file, ph_buf_reserve(out, STEP_BYTES), STEP_BYTES, PH_FS_NEXT)) < 0)
            status = ph_fs_fail(error, (int)got, "read", path);
        else if ((out->len += (size_t)got) - start > max_bytes)
            status = ph_fail(error, PH_ERR_TOO_LARGE, "%s is larger than the limit of %zu bytes.", path, max_bytes);
    }
    *ph_buf_reserve(out, 1) = 0;
    ph_fs_close(file);
    return status;
}

int ph_folder_make(const char *path, ph_error *error) {
    int status = 0;
    while (!status && !ph_fs_is(path, PH_FS_FOLDER)) {
        char *highest = ph_strdup(path), *parent = ph_path_parent(path);
        while (strcmp(parent, highest) != 0 && !ph_fs_exists(parent)) {
            free(highest);
            parent = ph_path_parent(highest = parent);
        }
        int cause = ph_fs_make_folder(highest, true);
        if (cause && !ph_fs_is(highest, PH_FS_FOLDER))
            status = ph_fs_fail(error, cause, "create the folder", highest);
        bool is_last = strcmp(highest, path) == 0;
        free(highest);
        free(parent);
        if (is_last)
            break;
    }
    return status;
}

int ph_folder_sync(const char *path, ph_error *error) {
    int cause = ph_fs_sync_folder(path);
    return cause ? ph_fs_fail(error, cause, "write", path) : 0;
}

static int write_draft(uv_file file, ph_bytes content) {
    int cause = ph_fs_write(file, content);
    if (!cause)
        cause = ph_fs_sync(file);
    int closed = ph_fs_close(file);
    return cause ? cause : closed;
}

static int write_whole(const char *path, ph_bytes content, bool replace, ph_error *error) {
    char *folder = ph_path_parent(path), *start = ph_format("%s" PH_FILE_DRAFT, path), *draft = NULL;
    int status = ph_folder_make(folder, error);
    if (status)
        goto done;
    uv_file file = ph_fs_open_unique(start, &draft);
    int cause = file < 0 ? file : write_draft(file, content);
    if (!cause)
        cause = (replace ? ph_fs_rename : ph_fs_rename_new)(draft, path);
    if (cause && file >= 0)
        ph_fs_remove(draft);
    status = !cause               ? ph_folder_sync(folder, error)
             : cause == UV_EEXIST ? ph_fail(error, PH_ERR_NOT_EMPTY, "%s exists already.", path)
                                  : ph_fs_fail(error, cause, "write", path);
done:
    free(draft);
    free(start);
    free(folder);
    return status;
}

int ph_file_replace(const char *path, ph_bytes content, ph_error *error) {
    return write_whole(path, content, true, error);
}

int ph_file_create(const char *path, ph_bytes content, ph_error *error) {
    return write_whole(path, content, false, error);
}
