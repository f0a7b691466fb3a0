#include "os/mac/descriptors.h"

#include <unistd.h>

enum { SPARE_BYTES = 1024 }; /* for what comes between asking for a list's size and for the list */

static bool find_in(pid_t process, uint32_t type, bool (*visit)(void *context, pid_t process, int fd), void *context) {
    int bytes = proc_pidinfo(process, PROC_PIDLISTFDS, 0, NULL, 0) + SPARE_BYTES;
    struct proc_fdinfo *fds = ph_alloc((size_t)bytes);
    int count = proc_pidinfo(process, PROC_PIDLISTFDS, 0, fds, bytes) / (int)sizeof *fds;
    bool found = false;
    for (int i = 0; !found && i < count; i++)
        found = fds[i].proc_fdtype == type && visit(context, process, fds[i].proc_fd);
    free(fds);
    return found;
}

bool ph_descriptors_find(uint32_t type, bool (*visit)(void *context, pid_t process, int fd), void *context) {
    int bytes = proc_listpids(PROC_UID_ONLY, getuid(), NULL, 0) + SPARE_BYTES;
    pid_t *processes = ph_alloc((size_t)bytes);
    int count = proc_listpids(PROC_UID_ONLY, getuid(), processes, bytes) / (int)sizeof *processes;
    bool found = false;
    for (int i = 0; !found && i < count; i++)
        found = processes[i] && find_in(processes[i], type, visit, context);
    free(processes);
    return found;
}
