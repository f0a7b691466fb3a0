/* Starting a program with exactly the handles that it is meant to have. */
#pragma once

#include "os/win/system.h"

typedef struct {
    const wchar_t *program; /* or NULL for the command line's first word */
    const char *command_line;
    const char *folder;             /* or NULL */
    const char *const *environment; /* "NAME=value", on top of this process's; ends with NULL; may be NULL */
    DWORD flags;
    HANDLE *handles; /* what it inherits, under the same numbers */
    size_t handle_count;
    bool redirects; /* the first three handles are its standard streams */
} ph_spawn_config;

/* 0 or a cause. The caller closes both handles in *started. */
int ph_spawn(const ph_spawn_config *config, PROCESS_INFORMATION *started);
/* The command line from which a C program gets these arguments, which end with NULL. The caller frees it. */
char *ph_spawn_command_line(const char *const *arguments);
