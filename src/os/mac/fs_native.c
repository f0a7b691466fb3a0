#include "os/fs_native.h"

#include "base/text.h"
#include "os/fs_path.h"
#include "os/mac/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

char *ph_native_path(const char *path PH_UNUSED) {
    return NULL;
}

void ph_native_make_private(const char *path PH_UNUSED) {}

int ph_native_exchange(const char *a, const char *b) {
    return renamex_np(a, b, RENAME_SWAP) ? -errno : 0;
}

int ph_native_sync_file_system(const char *folder PH_UNUSED) {
    return UV_ENOSYS;
}

void ph_fs_start_flush(uv_file file PH_UNUSED) {}

typedef struct {
    const char *real_path;
    pid_t writer;
} search;

static bool writes_there(void *context, pid_t process, int fd) {
    search *s = context;
    struct vnode_fdinfowithpath file;
    s->writer = process;
    return process != getpid() &&
           proc_pidfdinfo(process, fd, PROC_PIDFDVNODEPATHINFO, &file, sizeof file) == sizeof file &&
           file.pfi.fi_openflags & FWRITE && ph_path_is_inside(file.pvip.vip_path, s->real_path);
}

/* Nothing is known here of when a write through a memory map sets the times, so they are never trusted. */
bool ph_fs_arm_times(uv_file file PH_UNUSED, const char *path PH_UNUSED) {
    return false;
}

bool ph_fs_times_may_lag(const char *path PH_UNUSED) {
    return false;
}

/* Finds only a game that has one of the files open for writing. */
bool ph_fs_find_user(const char *real_path, const char *const *files PH_UNUSED, size_t count PH_UNUSED,
                     char name[PH_PROGRAM_NAME_BYTES]) {
    search s = {real_path, 0};
    char found[PH_PROGRAM_NAME_BYTES] = "";
    if (!ph_descriptors_find(PROX_FDTYPE_VNODE, writes_there, &s))
        return false;
    proc_name(s.writer, found, sizeof found);
    ph_text_clean(name, PH_PROGRAM_NAME_BYTES, ph_text_bytes(found));
    return true;
}
