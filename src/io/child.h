/* A shell command and everything that it starts, which never outlive this process: a small guardian process stops
 * them if this one is killed. They have a session of their own, so Ctrl-C at the terminal does not reach them. */
#pragma once

#include "base/error.h"

#include <uv.h>

typedef struct ph_child ph_child;

/* Large modded servers take a minute or more to save. After this a line on the console is followed by SIGTERM, and
 * after as long again anything that is left is killed. */
#define PH_CHILD_STOP_MS 120000

typedef struct {
    const char *command;
    const char *const *environment; /* "NAME=value", on top of this process's; ends with NULL */
    const char *console;            /* where to make the FIFO that is its standard input; or NULL */
    int output_fd;                  /* its standard output */
    /* What makes it save and end: a signal ("SIGINT") or else a line for its console ("stop"). NULL is SIGTERM. */
    const char *stop_with;
    int lock_fd; /* held open by the guardian, so that a lock on it lasts as long as the command does; or -1 */
    /* The shell is over but has left processes running. May be NULL. */
    void (*outlived)(void *context);
    /* Nothing of it runs any more, and the child is freed. `status` is the shell's, with 128 + n for signal n. */
    void (*ended)(void *context, int status);
    void *context;
} ph_child_config;

int ph_child_start(ph_child **out, uv_loop_t *loop, const ph_child_config *config, ph_error *error);
/* Types at its console. What does not fit there, because it is not reading, is dropped. */
void ph_child_type(ph_child *child, const void *bytes, size_t len);
/* Asks it to end, once. `ended` follows. */
void ph_child_stop(ph_child *child);
/* Ends it without saving. `ended` follows. */
void ph_child_kill(ph_child *child);

/* Names the processes for ph_group_pause, which unlike the child may be used from any thread. */
int ph_child_group(const ph_child *child);
