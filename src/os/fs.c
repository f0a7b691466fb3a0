#include "os/fs.h"

#include "os/fs_native.h"
#include "os/fs_path.h"

#include <errno.h>
#include <unistd.h>

/* A virus scanner holds a new file for a moment; a game holds one for as long as it takes to save. */
enum { FIRST_RETRY_MS = 5, RETRY_FOR_MS = 3000 };
enum { MAX_STEP_BYTES = 1 << 30 }; /* of one read or write: libuv counts them in an int */

/* Left free for a running game's own saving; a tenth of a small disk. */
#define RESERVE_BYTES (512ULL << 20)

#ifndef EDQUOT
#define EDQUOT ENOSPC
#endif

ph_fs_faults ph_fs_injected;

int ph_fs_fail(ph_error *error, int cause, const char *action, const char *path) {
    if (cause == UV_ENOSPC || cause == -EDQUOT)
        return ph_fail(error, PH_ERR_DISK_FULL, "Cannot %s %s: the disk is full. Free some space and try again.",
                       action, path);
    if (cause == UV_EBUSY)
        return ph_fail(error, PH_ERR_IO, "Cannot %s %s: another program is using it.", action, path);
    char text[128];
    return ph_fail(error, cause == UV_ENOENT ? PH_ERR_NOT_FOUND : PH_ERR_IO, "Cannot %s %s: %s.%s", action, path,
                   uv_strerror_r(cause, text, sizeof text),
                   cause == UV_EACCES ? " Check its owner and permissions." : "");
}

/* One call to the system, with its attempts. */
typedef struct {
    ph_fs_call call;
    const char *path, *other; /* as the system wants them */
    char *owned[2];
    const char *given;
    uv_fs_t request;
    unsigned waited_ms;
    int result;
} attempt;

static attempt begin(ph_fs_call call, const char *path, const char *other) {
    attempt a = {.call = call, .given = path};
    a.owned[0] = path ? ph_native_path(path) : NULL;
    a.owned[1] = other ? ph_native_path(other) : NULL;
    a.path = a.owned[0] ? a.owned[0] : path;
    a.other = a.owned[1] ? a.owned[1] : other;
    return a;
}

static bool is_injected(attempt *a) {
    a->result = ph_fs_injected.before ? ph_fs_injected.before(a->call, a->given) : 0;
    return a->result;
}

/* Windows reports a file that is open elsewhere as busy, but as forbidden when it or its folder is to be moved. */
static bool waits_to_retry(attempt *a) {
    bool moves = a->call == PH_FS_CALL_RENAME || a->call == PH_FS_CALL_REMOVE;
    if ((a->result != UV_EBUSY && !(moves && a->result == UV_EPERM)) || a->call == PH_FS_CALL_EXCHANGE ||
        a->waited_ms >= RETRY_FOR_MS)
        return false;
    unsigned step_ms = a->waited_ms / 2 + FIRST_RETRY_MS;
    uv_fs_req_cleanup(&a->request);
    uv_sleep(step_ms);
    a->waited_ms += step_ms;
    return true;
}

#define TRY(a, system_call)                                                                                            \
    do {                                                                                                               \
        if (!is_injected(&(a)))                                                                                        \
            (a).result = (system_call);                                                                                \
    } while (waits_to_retry(&(a)))

static int end(attempt *a) {
    uv_fs_req_cleanup(&a->request);
    free(a->owned[0]);
    free(a->owned[1]);
    return a->result;
}

static uint64_t nanoseconds(uv_timespec_t time) {
    return time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int end_stat(attempt *a, ph_fs_info *info) {
    const uv_stat_t *found = &a->request.statbuf;
    uint64_t type = found->st_mode & S_IFMT;
    *info = (ph_fs_info){0};
    if (a->result)
        return end(a);
    *info = (ph_fs_info){.kind = type == S_IFREG   ? PH_FS_FILE
                                 : type == S_IFDIR ? PH_FS_FOLDER
                                 : type == S_IFLNK ? PH_FS_LINK
                                                   : PH_FS_OTHER,
                         .permissions = found->st_mode & 07777,
                         .device = found->st_dev,
                         .inode = found->st_ino,
                         .size = found->st_size,
                         .modified_ns = nanoseconds(found->st_mtim),
                         .changed_ns = nanoseconds(found->st_ctim),
                         .created_ns = nanoseconds(found->st_birthtim)};
    if (ph_fs_injected.after_stat)
        ph_fs_injected.after_stat(info);
    return end(a);
}

int ph_fs_stat(const char *path, ph_fs_info *info) {
    attempt a = begin(PH_FS_CALL_STAT, path, NULL);
    TRY(a, uv_fs_stat(NULL, &a.request, a.path, NULL));
    return end_stat(&a, info);
}

int ph_fs_lstat(const char *path, ph_fs_info *info) {
    attempt a = begin(PH_FS_CALL_STAT, path, NULL);
    TRY(a, uv_fs_lstat(NULL, &a.request, a.path, NULL));
    return end_stat(&a, info);
}

int ph_fs_fstat(uv_file file, ph_fs_info *info) {
    attempt a = begin(PH_FS_CALL_STAT, NULL, NULL);
    TRY(a, uv_fs_fstat(NULL, &a.request, file, NULL));
    return end_stat(&a, info);
}

bool ph_fs_exists(const char *path) {
    ph_fs_info info;
    return ph_fs_lstat(path, &info) == 0;
}

bool ph_fs_is(const char *path, ph_fs_kind kind) {
    ph_fs_info info;
    return ph_fs_stat(path, &info) == 0 && info.kind == kind;
}

int ph_fs_real_path(const char *path, char **real) {
    attempt a = begin(PH_FS_CALL_STAT, path, NULL);
    TRY(a, uv_fs_realpath(NULL, &a.request, a.path, NULL));
    *real = a.result ? NULL : ph_path_with_slashes(ph_strdup(a.request.ptr));
    return end(&a);
}

uv_file ph_fs_open(const char *path, ph_fs_mode mode) {
    static const int flags[] = {
        [PH_FS_READ] = UV_FS_O_RDONLY | UV_FS_O_NONBLOCK,
        [PH_FS_READ_NO_LINK] = UV_FS_O_RDONLY | UV_FS_O_NONBLOCK | UV_FS_O_NOFOLLOW,
        [PH_FS_CREATE] = UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_EXCL,
        [PH_FS_CREATE_PRIVATE] = UV_FS_O_RDWR | UV_FS_O_CREAT | UV_FS_O_EXCL,
        [PH_FS_UPDATE] = UV_FS_O_RDWR,
        [PH_FS_READ_STREAM] = UV_FS_O_RDONLY,
    };
    ph_fs_info info;
    if (mode == PH_FS_READ_NO_LINK && !ph_fs_lstat(path, &info) && info.kind == PH_FS_LINK)
        return UV_ELOOP; /* Windows has no such flag */
    attempt a = begin(flags[mode] & UV_FS_O_CREAT ? PH_FS_CALL_CREATE : PH_FS_CALL_OPEN, path, NULL);
    TRY(a, uv_fs_open(NULL, &a.request, a.path, flags[mode], mode == PH_FS_CREATE ? 0666 : 0600, NULL));
    if (a.result >= 0 && mode == PH_FS_CREATE_PRIVATE)
        ph_native_make_private(a.path);
    return end(&a);
}

uv_file ph_fs_open_unique(const char *start, char **path) {
    uv_file file = UV_EEXIST;
    for (*path = NULL; file == UV_EEXIST;) {
        uint8_t random[3];
        uv_random(NULL, NULL, random, sizeof random, 0, NULL);
        free(*path);
        *path = ph_format("%s%02x%02x%02x", start, random[0], random[1], random[2]);
        file = ph_fs_open(*path, PH_FS_CREATE_PRIVATE);
    }
    return file;
}

/* libuv opens files so that Windows too lets them be removed while they are open. */
uv_file ph_fs_open_temporary(const char *folder) {
    char *start = ph_path_join(folder, "temporary-"), *path;
    uv_file file = ph_fs_open_unique(start, &path);
    if (file >= 0)
        ph_fs_remove(path);
    free(start);
    free(path);
    return file;
}

int ph_fs_close(uv_file file) {
    attempt a = {0};
    if (file >= 0)
        a.result = uv_fs_close(NULL, &a.request, file, NULL);
    return end(&a);
}

int64_t ph_fs_read(uv_file file, void *out, size_t len, int64_t offset) {
    size_t done = 0;
    while (done < len) {
        uv_buf_t part = uv_buf_init((char *)out + done, (unsigned)PH_MIN(len - done, MAX_STEP_BYTES));
        attempt a = begin(PH_FS_CALL_READ, NULL, NULL);
        TRY(a, uv_fs_read(NULL, &a.request, file, &part, 1, offset < 0 ? offset : offset + (int64_t)done, NULL));
        int got = end(&a);
        if (got < 0 && got != UV_EINTR)
            return got;
        if (!got)
            break;
        done += (size_t)PH_MAX(got, 0);
    }
    return (int64_t)done;
}

int ph_fs_write(uv_file file, ph_bytes bytes) {
    for (size_t done = 0; done < bytes.len;) {
        uv_buf_t part = uv_buf_init((char *)bytes.data + done, (unsigned)PH_MIN(bytes.len - done, MAX_STEP_BYTES));
        attempt a = begin(PH_FS_CALL_WRITE, NULL, NULL);
        TRY(a, uv_fs_write(NULL, &a.request, file, &part, 1, -1, NULL));
        int wrote = end(&a);
        if (wrote <= 0)
            return wrote ? wrote : UV_EIO;
        done += (size_t)wrote;
    }
    return 0;
}

int ph_fs_sync(uv_file file) {
    attempt a = begin(PH_FS_CALL_SYNC, NULL, NULL);
    TRY(a, uv_fs_fdatasync(NULL, &a.request, file, NULL));
    return end(&a);
}

int ph_fs_make_folder(const char *path, bool is_private) {
    attempt a = begin(PH_FS_CALL_CREATE, path, NULL);
    TRY(a, uv_fs_mkdir(NULL, &a.request, a.path, is_private ? 0700 : 0777, NULL));
    if (!a.result && is_private)
        ph_native_make_private(a.path);
    return end(&a);
}

int ph_fs_sync_folder(const char *path) {
    uv_file folder = ph_fs_open(path, PH_FS_READ);
    if (folder < 0)
        return folder == UV_EISDIR || folder == UV_EACCES || folder == UV_EPERM ? 0 : folder;
    attempt a = begin(PH_FS_CALL_SYNC_FOLDER, NULL, NULL);
    TRY(a, uv_fs_fsync(NULL, &a.request, folder, NULL));
    int cause = end(&a);
    ph_fs_close(folder);
    /* Windows, and many network and FUSE file systems, have no such call. Each says so in its own way. */
    return cause == UV_EIO || cause == UV_ENOSPC || cause == -EDQUOT ? cause : 0;
}

int ph_fs_list(const char *folder, ph_fs_listing *listing) {
    attempt a = begin(PH_FS_CALL_LIST, folder, NULL);
    TRY(a, uv_fs_scandir(NULL, &a.request, a.path, 0, NULL));
    *listing = (ph_fs_listing){ph_alloc(((size_t)PH_MAX(a.result, 0) + 1) * sizeof(char *)), 0};
    for (uv_dirent_t entry; a.result > 0 && uv_fs_scandir_next(&a.request, &entry) == 0;)
        listing->names[listing->count++] = ph_strdup(entry.name);
    int result = end(&a);
    return PH_MIN(result, 0);
}

void ph_fs_listing_free(ph_fs_listing *listing) {
    for (size_t i = 0; i < listing->count; i++)
        free(listing->names[i]);
    free(listing->names);
    *listing = (ph_fs_listing){0};
}

int ph_fs_rename(const char *from, const char *to) {
    attempt a = begin(PH_FS_CALL_RENAME, from, to);
    TRY(a, uv_fs_rename(NULL, &a.request, a.path, a.other, NULL));
    return end(&a);
}

int ph_fs_rename_new(const char *from, const char *to) {
    attempt a = begin(PH_FS_CALL_CREATE, to, from);
    TRY(a, uv_fs_link(NULL, &a.request, a.other, a.path, NULL));
    int cause = end(&a);
    if (!cause)
        ph_fs_remove(from);
    /* FAT has no links, and no other way to refuse a taken name at one instant. */
    return !cause ? 0 : ph_fs_exists(to) ? UV_EEXIST : ph_fs_rename(from, to);
}

int ph_fs_exchange(const char *one, const char *other) {
    attempt a = begin(PH_FS_CALL_EXCHANGE, one, other);
    TRY(a, ph_native_exchange(a.path, a.other));
    return end(&a);
}

int ph_fs_remove(const char *path) {
    ph_fs_info info;
    int cause = ph_fs_lstat(path, &info);
    if (cause)
        return cause;
    attempt a = begin(PH_FS_CALL_REMOVE, path, NULL);
    TRY(a, (info.kind == PH_FS_FOLDER ? uv_fs_rmdir : uv_fs_unlink)(NULL, &a.request, a.path, NULL));
    return end(&a);
}

/* libuv takes a double, which holds a date to the microsecond. */
static int set_times(uv_fs_t *request PH_UNUSED, const char *path, uint64_t ns) {
#ifdef _WIN32
    double seconds = (double)ns / 1e9;
    return uv_fs_utime(NULL, request, path, seconds, seconds, NULL);
#else
    struct timespec time = {.tv_sec = (time_t)(ns / 1000000000), .tv_nsec = (long)(ns % 1000000000)};
    return utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, 0) ? -errno : 0;
#endif
}

int ph_fs_set_modified(const char *path, uint64_t modified_ns) {
    attempt a = begin(PH_FS_CALL_SET_ATTRIBUTE, path, NULL);
    TRY(a, set_times(&a.request, a.owned[0] ? a.owned[0] : path, modified_ns));
    return end(&a);
}

int ph_fs_set_permissions(const char *path, unsigned permissions) {
    attempt a = begin(PH_FS_CALL_SET_ATTRIBUTE, path, NULL);
    TRY(a, uv_fs_chmod(NULL, &a.request, a.path, (int)permissions, NULL));
    return end(&a);
}

static uv_statfs_t disk_of(const char *path) {
    attempt a = begin(PH_FS_CALL_STAT, path, NULL);
    TRY(a, uv_fs_statfs(NULL, &a.request, a.path, NULL));
    uv_statfs_t disk = a.result ? (uv_statfs_t){0} : *(const uv_statfs_t *)a.request.ptr;
    end(&a);
    return disk;
}

bool ph_fs_folders_may_stick(const char *path) {
    enum { OVERLAYFS = 0x794c7630 };
    return disk_of(path).f_type == OVERLAYFS;
}

uint64_t ph_fs_spare_bytes(const char *path) {
    uv_statfs_t disk = disk_of(path);
    if (!disk.f_blocks)
        return UINT64_MAX;
    uint64_t available = disk.f_bavail * disk.f_bsize;
    uint64_t reserve = PH_MIN(RESERVE_BYTES, disk.f_blocks * disk.f_bsize / 10);
    return available > reserve ? available - reserve : 0;
}
