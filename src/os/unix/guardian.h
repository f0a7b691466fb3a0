/* The guardian is this program, started again as the parent of one command. Being the parent, it inherits whatever
 * detaches itself; being another process, it is still there to stop the command if its owner is killed. */
#pragma once

#include "os/process.h"

/* Its argv[0], and its name in a list of processes: without "porthole", so that killing by that name spares it. */
#define PH_GUARDIAN_NAME "game-guardian"
/* Set in its environment, and in no other. */
#define PH_GUARDIAN_VARIABLE "PORTHOLE_IS_GUARDIAN"

/* Its descriptors, after the standard three. */
enum { PH_GUARDIAN_CONTROL = 3, PH_GUARDIAN_COPY, PH_GUARDIAN_LOCK, PH_GUARDIAN_FDS };

/* The first thing on the control socket. Strings follow, each with its NUL: the console's path and the folder, which
 * may be empty, then the environment and the arguments. */
typedef struct {
    ph_stop_request stop_with;
    bool copies_output, leaves_daemons;
    size_t environment_count, argument_count, text_bytes;
} ph_guardian_plan;

/* All that follows, in either direction. The end of the owner's side counts as PH_GUARDIAN_STOP. */
typedef struct {
    enum { PH_GUARDIAN_STOP, PH_GUARDIAN_KILL, PH_GUARDIAN_OUTLIVED, PH_GUARDIAN_ENDED } kind;
    pid_t main_id;            /* of STOP */
    ph_process_ending ending; /* of ENDED, as is the next */
    int status;
} ph_guardian_message;

_Noreturn void ph_guardian_main(void);
