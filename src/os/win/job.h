/* The programs in a job object, which holds a whole tree of them. */
#pragma once

#include "os/win/system.h"

#define PH_JOB_MAX_MEMBERS 256
/* The exit status of what Porthole has killed: a shell's for SIGKILL. */
#define PH_JOB_KILLED 137

/* Windows' console host, which serves them, is left out. */
typedef struct {
    size_t count;
    struct {
        DWORD pid;
        char name[PH_WIN_NAME_BYTES];
    } each[PH_JOB_MAX_MEMBERS];
} ph_job_members;

void ph_job_list(HANDLE job, ph_job_members *members);
void ph_job_resume(HANDLE job);

/* A batch file that waits for a key ("pause", "Terminate batch job?") after its game has ended would wait for ever.
 * Call this regularly, with a state that starts as all zero: it ends a job of nothing but idle shells. */
typedef struct {
    bool ran_program;
    uint64_t work, since_ms;
} ph_job_idleness;

void ph_job_end_idle_shells(HANDLE job, const ph_job_members *members, ph_job_idleness *state);
