/* What os/fs.c needs of each system, beside the four in os/fs.h. For os/ alone. */
#pragma once

#include "os/fs.h"

/* The path as the system must be given it, which the caller frees; or NULL if that is `path` itself. */
char *ph_native_path(const char *path);

/* For a file or folder that has just been made with private permissions, where those alone mean nothing. */
void ph_native_make_private(const char *path);

/* Each gives 0 or a cause, which is UV_ENOSYS where the system has no such call. */
int ph_native_exchange(const char *a, const char *b);
/* Makes durable everything on the file system that holds `folder`: quicker than syncing thousands of files. */
int ph_native_sync_file_system(const char *folder);
