#include "os/unix/named_lock.h"

#include <stdlib.h>
#include <unistd.h>

void ph_named_lock_release(ph_named_lock *lock) {
    if (lock)
        close(lock->fd);
    free(lock);
}
