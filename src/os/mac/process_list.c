#include "os/unix/process_list.h"

#include <limits.h>
#include <stdio.h>
#include <sys/proc.h>
#include <sys/sysctl.h>
#include <unistd.h>
#include <uv.h>

void ph_process_list(ph_buf *entries) {
    enum { SPARE = 64 }; /* for those that start between the two calls */
    int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_ALL};
    size_t bytes = 0;
    sysctl(name, PH_COUNT(name), NULL, &bytes, NULL, 0);
    struct kinfo_proc *all = ph_alloc(bytes += SPARE * sizeof *all);
    if (sysctl(name, PH_COUNT(name), all, &bytes, NULL, 0))
        bytes = 0;
    for (const struct kinfo_proc *each = all; each < all + bytes / sizeof *all; each++) {
        pid_t id = each->kp_proc.p_pid;
        ph_process_entry entry = {id, each->kp_eproc.e_ppid, each->kp_eproc.e_pgid, getsid(id), ""};
        snprintf(entry.name, sizeof entry.name, "%s", each->kp_proc.p_comm);
        if (id && each->kp_proc.p_stat != SZOMB)
            ph_buf_put(entries, &entry, sizeof entry);
    }
    free(all);
}

static bool describe(pid_t id, struct kinfo_proc *found) {
    int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PID, id};
    size_t bytes = sizeof *found;
    return sysctl(name, PH_COUNT(name), found, &bytes, NULL, 0) == 0 && bytes;
}

bool ph_process_is_still(pid_t id) {
    struct kinfo_proc found;
    return !describe(id, &found) || found.kp_proc.p_stat == SSTOP || found.kp_proc.p_stat == SZOMB;
}

bool ph_process_handles(pid_t id, int signal_number) {
    struct kinfo_proc found;
    return !describe(id, &found) || (found.kp_proc.p_sigcatch | found.kp_proc.p_sigignore) >> (signal_number - 1) & 1;
}

/* Orphans go to launchd whatever we do, and are then known only while they stay in the guardian's session. */
void ph_process_become_parent(const char *name PH_UNUSED) {}

char *ph_process_own_program(void) {
    char path[PATH_MAX] = "";
    uv_exepath(path, &(size_t){sizeof path});
    return ph_strdup(path);
}
