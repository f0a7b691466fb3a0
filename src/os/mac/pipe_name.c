#include "os/pipe_name.h"

#include "os/fs_path.h"

#include <stdio.h>
#include <unistd.h>

/* In the user's private temporary folder, whose path is short. */
int ph_pipe_name_open(ph_pipe_name *name, const char *path) {
    char folder[80];
    size_t bytes = confstr(_CS_DARWIN_USER_TEMP_DIR, folder, sizeof folder);
    if (!bytes || bytes > sizeof folder)
        return UV_ENAMETOOLONG;
    snprintf(name->text, sizeof name->text, "%sporthole-%.64s", folder, ph_path_name(path));
    return 0;
}

void ph_pipe_name_close(ph_pipe_name *name PH_UNUSED) {}
