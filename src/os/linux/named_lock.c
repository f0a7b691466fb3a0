#include "os/unix/named_lock.h"

#include "base/util.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* An abstract socket belongs to a network namespace, just as ports and a router's view of the machine do. */
static int open_named(const char *name, bool own) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "porthole/%s", name);
    const struct sockaddr *any = (const struct sockaddr *)&address;
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || (own ? bind(fd, any, sizeof address) : connect(fd, any, sizeof address)) == 0)
        return fd;
    close(fd);
    return -1;
}

ph_named_lock *ph_named_lock_acquire(const char *name) {
    ph_named_lock lock = {open_named(name, true)};
    return lock.fd < 0 ? NULL : ph_memdup(&lock, sizeof lock);
}

bool ph_named_lock_is_held(const char *name) {
    int fd = open_named(name, false);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}
