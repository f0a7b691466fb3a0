#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int ph_file_fail(ph_error *error, const char *action, const char *path) {
    int cause = errno;
    if (cause == ENOSPC || cause == EDQUOT)
        return ph_fail(error, PH_ERR_DISK_FULL, "Cannot %s %s: the disk is full. Free some space and try again.",
                       action, path);
    return ph_fail(error, cause == ENOENT ? PH_ERR_NOT_FOUND : PH_ERR_IO, "Cannot %s %s: %s.%s", action, path,
                   strerror(cause), cause == EACCES ? " Check its owner and permissions." : "");
}

int ph_file_read(const char *path, size_t max_bytes, ph_buf *out, ph_error *error) {
    enum { STEP_BYTES = 16384 };
    int fd = open(path, O_RDONLY | O_CLOEXEC), status = 0;
    if (fd < 0)
        return ph_file_fail(error, "read", path);
    size_t start = out->len;
    for (ssize_t got; !status && (got = read(fd, ph_buf_reserve(out, STEP_BYTES), STEP_BYTES));) {
        if (got < 0)
            status = errno == EINTR ? 0 : ph_file_fail(error, "read", path);
        else if ((out->len += (size_t)got) - start > max_bytes)
            status = ph_fail(error, PH_ERR_TOO_LARGE, "%s is larger than the limit of %zu bytes.", path, max_bytes);
    }
    *ph_buf_reserve(out, 1) = 0;
    close(fd);
    return status;
}

bool ph_fd_write(int fd, const void *bytes, size_t len) {
    for (size_t done = 0; done < len;) {
        ssize_t wrote = write(fd, (const char *)bytes + done, len - done);
        if (wrote < 0 && errno != EINTR)
            return false;
        done += (size_t)PH_MAX(wrote, 0);
    }
    return true;
}

int ph_folder_make(const char *path, ph_error *error) {
    char *partial = ph_format("%s/", path);
    int status = 0;
    for (char *slash = partial; !status && (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        if (mkdir(partial, 0700) && errno != EEXIST)
            status = ph_file_fail(error, "create the folder", partial);
        *slash = '/';
    }
    free(partial);
    return status;
}

int ph_folder_sync(const char *path, ph_error *error) {
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return ph_file_fail(error, "open", path);
    int status = fsync(fd) ? ph_file_fail(error, "write", path) : 0;
    close(fd);
    return status;
}

static int write_whole(const char *path, ph_bytes content, bool replace, ph_error *error) {
    char *copy = ph_strdup(path), *folder = dirname(copy), *temporary = ph_format("%s" PH_FILE_DRAFT "XXXXXX", path);
    int fd = -1, status = ph_folder_make(folder, error);
    if (status)
        goto done;
    fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0 || !ph_fd_write(fd, content.data, content.len) || fsync(fd) ||
        (replace ? rename(temporary, path) : link(temporary, path)))
        status = errno == EEXIST ? ph_fail(error, PH_ERR_NOT_EMPTY, "%s exists already.", path)
                                 : ph_file_fail(error, "write", path);
    if (fd >= 0 && (status || !replace))
        unlink(temporary);
    if (!status)
        status = ph_folder_sync(folder, error);
done:
    if (fd >= 0)
        close(fd);
    free(temporary);
    free(copy);
    return status;
}

int ph_file_replace(const char *path, ph_bytes content, ph_error *error) {
    return write_whole(path, content, true, error);
}

int ph_file_create(const char *path, ph_bytes content, ph_error *error) {
    return write_whole(path, content, false, error);
}
