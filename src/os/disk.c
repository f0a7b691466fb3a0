#include "os/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Left free for a running game's own saving; a tenth of a small disk. */
#define RESERVE_BYTES (512ULL << 20)

static bool set_slot(int fd, uint64_t slot, short type) {
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)(slot & INT64_MAX), .l_len = 1};
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

bool ph_slot_lock(int fd, uint64_t slot, bool exclusive) {
    return set_slot(fd, slot, exclusive ? F_WRLCK : F_RDLCK);
}

void ph_slot_unlock(int fd, uint64_t slot) {
    set_slot(fd, slot, F_UNLCK);
}

bool ph_file_is_locked(const char *path) {
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    bool locked = (fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) ||
                  (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK);
    close(fd);
    return locked;
}

void ph_file_start_flush(int fd) {
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

bool ph_disk_flush(int fd) {
    return syncfs(fd) == 0;
}

uint64_t ph_disk_spare_bytes(int fd) {
    struct statvfs disk;
    if (fstatvfs(fd, &disk) || !disk.f_blocks)
        return UINT64_MAX;
    uint64_t available = (uint64_t)disk.f_bavail * disk.f_frsize;
    uint64_t reserve = PH_MIN(RESERVE_BYTES, (uint64_t)disk.f_blocks * disk.f_frsize / 10);
    return available > reserve ? available - reserve : 0;
}

bool ph_folder_exchange(const char *a, const char *b) {
    return renameat2(AT_FDCWD, a, AT_FDCWD, b, RENAME_EXCHANGE) == 0;
}

static int remove_entry(const char *path, const struct stat *status PH_UNUSED, int kind PH_UNUSED,
                        struct FTW *position PH_UNUSED) {
    return remove(path);
}

bool ph_folder_remove(const char *path) {
    enum { OPEN_FOLDERS = 16 };
    return nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0 || errno == ENOENT;
}
