/* What libuv must be given to reach the local socket that a path stands for. A Unix socket's own path may have only
 * about a hundred bytes, and Windows keeps its pipes apart from files. */
#pragma once

#include <uv.h>

typedef struct {
    char text[256];
    uv_file folder; /* the system's own */
} ph_pipe_name;

/* The last name in `path` must be unique on this machine. Gives 0 or a cause, as in os/fs.h. The name is good until it
 * is closed, which it must be in either case. */
int ph_pipe_name_open(ph_pipe_name *name, const char *path);
void ph_pipe_name_close(ph_pipe_name *name);
