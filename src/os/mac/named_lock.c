/* A lock on an empty file in /tmp, which every user can open. The file stays: removing it would let two hold a name. */
#include "os/unix/named_lock.h"

#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_named(const char *name, int flags) {
    char *path = ph_format("/tmp/porthole-lock-%s", name);
    for (char *slash = path + strlen("/tmp/"); (slash = strchr(slash, '/'));)
        *slash = '+';
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | flags, 0444);
    free(path); /* which keeps errno */
    return fd;
}

ph_named_lock *ph_named_lock_acquire(const char *name) {
    ph_named_lock lock = {open_named(name, O_CREAT | O_EXLOCK)};
    if (lock.fd < 0)
        return NULL;
    fchmod(lock.fd, 0444); /* whatever the umask */
    return ph_memdup(&lock, sizeof lock);
}

bool ph_named_lock_is_held(const char *name) {
    int fd = open_named(name, O_SHLOCK);
    if (fd < 0)
        return errno == EWOULDBLOCK;
    close(fd);
    return false;
}
