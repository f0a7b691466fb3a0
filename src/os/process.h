/* A command and everything that it starts, which never outlive this process: they are stopped in good order even if
 * this one is killed. Ctrl-C at our terminal does not reach them. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "os/named_lock.h"
#include "os/stop_request.h"
#include "os/terminal.h"

#include <uv.h>

typedef struct ph_process ph_process;

/* Large modded servers take a minute or more to save. After this the request to stop is followed by the system's own
 * (SIGTERM), and after as long again anything that is left is killed. */
#define PH_PROCESS_STOP_MS 120000

typedef enum {
    PH_PROCESS_BY_ITSELF,  /* nobody asked it to */
    PH_PROCESS_ON_REQUEST, /* it was asked, and ended in its own way */
    PH_PROCESS_OF_SIGNAL,  /* it did not handle the signal that asked it, which therefore ended it on the spot */
    PH_PROCESS_KILLED,
} ph_process_ending;

/* Everything is copied. */
typedef struct {
    const char *command;            /* for the system's shell; or NULL, and then: */
    const char *const *arguments;   /* the program, which is sought in PATH, and its arguments; ends with NULL */
    const char *folder;             /* to run in, or NULL for ours */
    const char *const *environment; /* "NAME=value", on top of this process's; ends with NULL; may be NULL */
    /* Gives it a standard input that can be typed at, and that never ends. Its path is in PORTHOLE_CONSOLE. */
    bool has_console;
    bool leaves_daemons;        /* what detaches itself, as an ssh agent does, is no part of it */
    ph_standard_stream show_on; /* where its standard output goes; its errors go to ours; PH_STDIN for nowhere */
    ph_stop_request stop_with;
    const ph_named_lock *lock; /* stays held as long as it runs, even if this process is killed; may be NULL */

    /* None is called from within a ph_process_* function. Only `ended` is required. */
    void (*output)(void *context, ph_bytes bytes); /* a copy of both streams, all of it before `ended` */
    void (*outlived)(void *context);               /* the first process is over but has left others running */
    /* Nothing of it runs any more, and it is then freed. `status` is the first process's: 128 + n for signal n, and
     * 126 or 127 for a program that could not be run. */
    void (*ended)(void *context, ph_process_ending ending, int status);
    void *context;
} ph_process_config;

/* Blocks, and runs nothing of the command. PH_ERR_GAME_FAILED if it is plain that the shell could not run it: for its
 * syntax, or for want of its first program. `folder` is as in ph_process_config. */
int ph_process_check_command(const char *command, const char *folder, ph_error *error);

int ph_process_start(uv_loop_t *loop, const ph_process_config *config, ph_process **started, ph_error *error);
/* Types at its console. What does not fit there, because it is not reading, is dropped. */
void ph_process_type(ph_process *process, ph_bytes bytes);
/* Asks it to end, once. `ended` follows, and tells how `main_id` ended: the one that matters among wrappers and
 * helpers, as ph_socket_table_owner names it, or 0 if that is not known. */
void ph_process_stop(ph_process *process, int64_t main_id);
/* Ends it without saving. `ended` follows within seconds, even if something of it may not be killed by this user. */
void ph_process_kill(ph_process *process);

/* The path that other programs can write to in order to type at it; NULL without a console. */
const char *ph_process_console(const ph_process *process);
/* The names of its programs that still run, as in "java, tee". The caller frees it. */
char *ph_process_names(const ph_process *process);
/* What a program gets here in place of a console line, for messages: "SIGINT". */
const char *ph_process_signal_text(ph_stop_signal signal);
/* Names it for os/pause.h, which may be used from any thread. Never 0. */
int ph_process_group(const ph_process *process);
