#include "os/pipe_name.h"

#include "os/fs_path.h"

#include <stdio.h>

/* A pipe's default rights let only its maker and administrators write to it, and nothing is said before a request. */
int ph_pipe_name_open(ph_pipe_name *name, const char *path) {
    snprintf(name->text, sizeof name->text, "\\\\.\\pipe\\porthole-%.64s", ph_path_name(path));
    return 0;
}

void ph_pipe_name_close(ph_pipe_name *name PH_UNUSED) {}
