#include "world/unpack.h"

#include "base/text.h"
#include "os/disk.h"
#include "os/file.h"
#include "world/archive.h"
#include "world/hash.h"
#include "world/scan.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITE_BYTES = 512 << 10 };

struct ph_unpacker {
    char *target, *parent, *staging;
    int staging_fd, target_fd, file_fd;
    ph_archive_reader *reader;
    ph_buf unwritten;
};

int ph_unpack_target(const char *folder, char **target, ph_error *error) {
    if ((*target = realpath(folder, NULL)))
        return 0;
    if (errno != ENOENT || !*folder)
        return ph_file_fail(error, "open", folder);
    char *above = ph_strdup(folder), *below = ph_strdup(folder), *parent = dirname(above), *real_parent = NULL;
    int status = ph_folder_make(parent, error);
    if (!status && !(real_parent = realpath(parent, NULL)))
        status = ph_file_fail(error, "open", parent);
    if (real_parent)
        *target = ph_format("%s/%s", real_parent[1] ? real_parent : "", basename(below));
    free(real_parent);
    free(above);
    free(below);
    return status;
}

int ph_unpack_inspect(const char *target, bool *empty, ph_error *error) {
    DIR *folder = opendir(target);
    *empty = true;
    if (!folder && errno == ENOTDIR)
        return ph_fail(error, PH_ERR_NOT_EMPTY, "%s is a file. Give a new or empty folder.", target);
    if (!folder)
        return errno == ENOENT ? 0 : ph_file_fail(error, "read", target);
    int status = 0;
    for (struct dirent *item; !status && (item = readdir(folder));) {
        if (item->d_type == DT_DIR || !ph_is_lock_file(item->d_name)) {
            *empty &= strcmp(item->d_name, ".") == 0 || strcmp(item->d_name, "..") == 0;
            continue;
        }
        char *path = ph_format("%s/%s", target, item->d_name);
        if (ph_file_is_locked(path))
            status = ph_fail(error, PH_ERR_REFUSED, "A game has %s open: it holds %s. Quit the game and try again.",
                             target, item->d_name);
        free(path);
    }
    closedir(folder);
    return status;
}

static int write_failed(const ph_unpacker *self, ph_error *error) {
    if (errno == EEXIST || errno == ENOTDIR)
        return ph_fail(error, PH_ERR_REFUSED,
                       "This version holds two names that are the same on this disk, so it was not written.");
    return ph_file_fail(error, "write", self->target);
}

/* No link is ever made in the staging folder, so a safe path stays inside it. */
static bool make_parents(const ph_unpacker *self, const char *path) {
    char *partial = ph_strdup(path);
    bool made = true;
    for (char *slash = partial; made && (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        made = mkdirat(self->staging_fd, partial, 0777) == 0 || errno == EEXIST;
        *slash = '/';
    }
    free(partial);
    return made;
}

static int on_begin(void *context, const char *path, ph_error *error) {
    ph_unpacker *self = context;
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    self->file_fd = openat(self->staging_fd, path, flags, 0666);
    if (self->file_fd < 0 && errno == ENOENT && make_parents(self, path))
        self->file_fd = openat(self->staging_fd, path, flags, 0666);
    if (self->file_fd < 0)
        return write_failed(self, error);
    /* Versions keep no permissions, and a start script must stay runnable. */
    struct stat old;
    if (self->target_fd >= 0 && fstatat(self->target_fd, path, &old, 0) == 0 && S_ISREG(old.st_mode))
        fchmod(self->file_fd, old.st_mode & 0777);
    return 0;
}

static int write_out(ph_unpacker *self, ph_error *error) {
    size_t len = self->unwritten.len;
    self->unwritten.len = 0;
    if (!ph_fd_write(self->file_fd, self->unwritten.data, len))
        return write_failed(self, error);
    if (len >= WRITE_BYTES)
        ph_file_start_flush(self->file_fd);
    return 0;
}

static int on_content(void *context, ph_bytes part, ph_error *error) {
    ph_unpacker *self = context;
    ph_buf_put(&self->unwritten, part.data, part.len);
    return self->unwritten.len >= WRITE_BYTES ? write_out(self, error) : 0;
}

static int on_end(void *context, ph_error *error) {
    ph_unpacker *self = context;
    int status = write_out(self, error);
    if (close(self->file_fd) && !status)
        status = write_failed(self, error);
    self->file_fd = -1;
    return status;
}

static int on_empty_folder(void *context, const char *path, ph_error *error) {
    char *inside = ph_format("%s/", path);
    int status = make_parents(context, inside) ? 0 : write_failed(context, error);
    free(inside);
    return status;
}

int ph_unpacker_new(ph_unpacker **unpacker, const char *target, ph_error *error) {
    static const ph_archive_visitor visitor = {on_begin, on_content, on_end, on_empty_folder};
    ph_unpacker *self = *unpacker = ph_alloc(sizeof *self);
    const char *slash = strrchr(target, '/');
    ph_hash name = ph_hash_of(ph_text_bytes(slash));
    char tag[9];
    self->target = ph_strdup(target);
    self->parent = ph_memdup(target, slash - target + 1);
    self->staging = ph_format("%s.porthole-restoring-%s", self->parent, ph_hex(tag, &name, sizeof tag / 2));
    self->file_fd = self->staging_fd = -1;
    self->target_fd = open(target, O_PATH | O_DIRECTORY | O_CLOEXEC);
    self->reader = ph_archive_reader_new(&visitor, self);
    struct stat above, old;
    bool exists = stat(target, &old) == 0;
    if (exists && stat(self->parent, &above) == 0 && above.st_dev != old.st_dev)
        return ph_fail(error, PH_ERR_REFUSED,
                       "%s is the top of a disk or volume, which cannot be replaced at one instant. Give a folder "
                       "inside it, such as %s/world.",
                       target, target);
    if (!ph_folder_remove(self->staging) || mkdir(self->staging, 0777) ||
        (self->staging_fd = open(self->staging, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return ph_file_fail(error, "write in", self->parent);
    if (exists)
        fchmod(self->staging_fd, (old.st_mode & 07777) | S_IRWXU);
    return 0;
}

void ph_unpacker_free(ph_unpacker *unpacker) {
    if (!unpacker)
        return;
    if (unpacker->file_fd >= 0)
        close(unpacker->file_fd);
    if (unpacker->target_fd >= 0)
        close(unpacker->target_fd);
    if (unpacker->staging_fd >= 0) {
        close(unpacker->staging_fd);
        ph_folder_remove(unpacker->staging);
    }
    ph_archive_reader_free(unpacker->reader);
    ph_buf_free(&unpacker->unwritten);
    free(unpacker->target);
    free(unpacker->parent);
    free(unpacker->staging);
    free(unpacker);
}

const char *ph_unpacker_folder(const ph_unpacker *unpacker) {
    return unpacker->staging;
}

int ph_unpacker_feed(ph_unpacker *unpacker, ph_bytes part, ph_error *error) {
    return ph_archive_reader_feed(unpacker->reader, part, error);
}

int ph_unpacker_finish(ph_unpacker *unpacker, ph_error *error) {
    int status = ph_archive_reader_finish(unpacker->reader, error);
    return status || ph_disk_flush(unpacker->staging_fd) ? status : write_failed(unpacker, error);
}

/* Leaves the current folder in `here`. */
static bool stands_in(const char *target, char here[PATH_MAX]) {
    size_t len = strlen(target);
    return getcwd(here, PATH_MAX) && strncmp(here, target, len) == 0 && (!here[len] || here[len] == '/');
}

bool ph_unpack_is_current(const char *target) {
    char here[PATH_MAX];
    return stands_in(target, here);
}

int ph_unpacker_install(ph_unpacker *unpacker, ph_error *error) {
    char here[PATH_MAX];
    bool moves = stands_in(unpacker->target, here);
    if (rename(unpacker->staging, unpacker->target) &&
        ((errno != ENOTEMPTY && errno != EEXIST) || !ph_folder_exchange(unpacker->staging, unpacker->target)))
        return errno == EINVAL ? ph_fail(error, PH_ERR_REFUSED,
                                         "This kind of disk cannot replace %s at one instant. Move that folder aside "
                                         "and try again.",
                                         unpacker->target)
                               : ph_file_fail(error, "replace", unpacker->target);
    if (moves && chdir(here) && chdir(unpacker->target))
        return ph_file_fail(error, "enter", unpacker->target);
    return ph_folder_sync(unpacker->parent, error);
}
