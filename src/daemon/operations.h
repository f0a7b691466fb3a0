/* What can be asked of a daemon, by the dashboard and by the command line alike. docs/dashboard.md lists them. */
#pragma once

#include "daemon/daemon.h"

/* The caller owns it, and keeps it until `done`. */
typedef struct ph_call ph_call;
struct ph_call {
    ph_daemon *daemon;
    json_t *args; /* an object */
    ph_events events;
    /* Exactly once, perhaps at once, and even after the daemon has stopped. `error` is NULL after success. */
    void (*done)(ph_call *call, const ph_error *error);

    /* The operation's own. */
    ph_worker *worker;
    ph_hash world;
};

void ph_operation_run(const char *name, ph_call *call);

/* For the files that define operations. One that returns 0 sees to it that `done` is called. */
typedef struct {
    const char *name;
    int (*run)(ph_call *call, ph_error *error);
} ph_operation;

/* Ends with a NULL name. */
extern const ph_operation ph_public_operations[];

/* NULL if it is missing or empty. */
const char *ph_call_text(const ph_call *call, const char *key);
