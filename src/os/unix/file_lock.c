#include "os/file_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <uv.h>

struct ph_file_lock {
    int fd;
};

int ph_file_lock_open(ph_file_lock **lock, const char *path, bool create) {
    int fd = open(path, O_RDWR | O_CLOEXEC | (create ? O_CREAT : 0), 0600), cause = fd < 0 ? -errno : 0;
    *lock = cause ? NULL : ph_memdup(&(ph_file_lock){fd}, sizeof(ph_file_lock));
    return cause;
}

void ph_file_lock_close(ph_file_lock *lock) {
    if (lock)
        close(lock->fd);
    free(lock);
}

/* These belong to the descriptor, not the process, so they keep other threads out too. */
static int set_slot(const ph_file_lock *lock, uint64_t slot, short type) {
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)slot, .l_len = 1};
    return fcntl(lock->fd, F_OFD_SETLK, &range) == 0 ? 0 : errno == EACCES ? UV_EAGAIN : -errno;
}

int ph_file_lock_take(ph_file_lock *lock, uint64_t slot, bool exclusive) {
    return set_slot(lock, slot, exclusive ? F_WRLCK : F_RDLCK);
}

void ph_file_lock_release(ph_file_lock *lock, uint64_t slot) {
    set_slot(lock, slot, F_UNLCK);
}

bool ph_file_is_locked(const char *path) {
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    bool locked = (fcntl(fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK) ||
                  (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK);
    close(fd);
    return locked;
}
