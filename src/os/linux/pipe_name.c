#include "os/pipe_name.h"

#include "os/fs.h"
#include "os/fs_path.h"

#include <stdio.h>

int ph_pipe_name_open(ph_pipe_name *name, const char *path) {
    char *folder = ph_path_parent(path);
    name->folder = ph_fs_open(folder, PH_FS_READ);
    free(folder);
    snprintf(name->text, sizeof name->text, "/proc/self/fd/%d/%.64s", name->folder, ph_path_name(path));
    return PH_MIN(name->folder, 0);
}

void ph_pipe_name_close(ph_pipe_name *name) {
    ph_fs_close(name->folder);
    name->folder = UV_EBADF;
}
