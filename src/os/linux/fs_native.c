#include "os/fs_native.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { EXCHANGE = 2 }; /* RENAME_EXCHANGE, which musl does not declare */

char *ph_native_path(const char *path PH_UNUSED) {
    return NULL;
}

void ph_native_make_private(const char *path PH_UNUSED) {}

int ph_native_exchange(const char *a, const char *b) {
    return syscall(SYS_renameat2, AT_FDCWD, a, AT_FDCWD, b, EXCHANGE) ? -errno : 0;
}

int ph_native_sync_file_system(const char *folder) {
    int fd = open(folder, O_RDONLY | O_CLOEXEC), cause = fd < 0 || syncfs(fd) ? -errno : 0;
    if (fd >= 0)
        close(fd);
    return cause;
}

void ph_fs_start_flush(uv_file file) {
    sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
}

/* A write through a memory map sets the times only when it dirties a clean page, so every page is cleaned. That works
 * on file systems that write their own pages back; tmpfs has nowhere to write them, and overlayfs and FUSE have them
 * elsewhere. */
bool ph_fs_arm_times(uv_file file, const char *path PH_UNUSED) {
    static const uint32_t writing_back[] = {
        0xef53 /* ext */,      0x58465342 /* XFS */,      0x9123683e /* Btrfs */,
        0xf2f52010 /* F2FS */, 0xca451a4e /* bcachefs */,
    };
    struct statfs disk;
    bool known = false;
    if (fstatfs(file, &disk))
        return false;
    for (size_t i = 0; i < PH_COUNT(writing_back); i++)
        known |= (uint32_t)disk.f_type == writing_back[i];
    return known && sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE) == 0;
}

bool ph_fs_times_may_lag(const char *path PH_UNUSED) {
    return false;
}
