/* What POSIX does not tell about other processes. Linux and macOS each have their own code for it. */
#pragma once

#include "base/bytes.h"

#include <sys/types.h>

typedef struct {
    pid_t id, parent, group, session;
    char name[32];
} ph_process_entry;

/* Appends an entry for each living process. */
void ph_process_list(ph_buf *entries);
/* Whether none of its threads can write any more, after a SIGSTOP. */
bool ph_process_is_still(pid_t id);
/* False if the signal would end it on the spot. */
bool ph_process_handles(pid_t id, int signal_number);

/* Has the orphans among this process's descendants become its children, where the system can, and takes `name`. */
void ph_process_become_parent(const char *name);
/* A path by which this very program can be started again. The caller frees it. */
char *ph_process_own_program(void);
